package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/nn"
)

var embedderTask = transformerTask{name: "feature-extraction", output: "token_embeddings", modelOutput: "last_hidden_state"}

// An embedderPipeline is all that an embedder has besides its transformer.
type embedderPipeline struct {
	inner   transformerSettings
	outer   pipelineSettings
	pooling pooling
	steps   []pipelineModule // after the pooling
}

// load reads the small files first, so that a model which can't run is refused before its weights are downloaded.
func (e *Embedder) load(ctx context.Context, enc *encoder, source *checkpoint.Source, c encoderConfig, o Options) (err error) {
	e.encoder = enc
	var p embedderPipeline
	if source.GGUF != nil {
		p, err = ggufPipeline(source.Name, c, o)
	} else {
		p, err = readEmbedderPipeline(ctx, source.Files, c, o)
	}
	if err != nil {
		return err
	}
	if err := enc.loadTokenizer(ctx, source, c, p.inner); err != nil {
		return err
	}
	if e.query, err = e.newTask(p.outer.Prompts["query"], c.tokenLimit(p.inner.QueryTokens, enc.maxTokens), p.pooling); err != nil {
		return err
	}
	documentTokens := c.tokenLimit(p.inner.DocumentTokens, enc.maxTokens)
	if e.document, err = e.newTask(p.outer.Prompts["document"], documentTokens, p.pooling); err != nil {
		return err
	}
	warnOfUnusedPrompts(source.Name, p.outer, o)

	load, err := enc.loadWeights(ctx, source, c, o)
	if err != nil {
		return err
	}
	if err := load.Finish(c.spare); err != nil {
		return err
	}
	return e.loadHead(ctx, source.Files, load, p.pooling, p.steps, p.outer)
}

func readEmbedderPipeline(ctx context.Context, files *hub.Model, c encoderConfig, o Options) (p embedderPipeline, err error) {
	modules, listed, err := readModules(ctx, files)
	if err != nil {
		return p, err
	}
	if p.outer, err = readPipelineSettings(ctx, files); err != nil {
		return p, err
	}
	if p.outer.Kind == "CrossEncoder" || c.isClassifier() && len(modules) == 0 {
		return p, givesNoVectors(files.Name)
	}
	if p.pooling, p.steps, err = readEmbedderModules(ctx, files, modules, listed, o); err != nil {
		return p, err
	}
	p.inner, err = readTransformerSettings(ctx, files, embedderTask)
	return p, err
}

// ggufPipeline ends in Normalize, as llama.cpp's programs do. The file records only the pooling.
func ggufPipeline(name string, c encoderConfig, o Options) (embedderPipeline, error) {
	p := embedderPipeline{pooling: meanPooling(), steps: []pipelineModule{{Type: "sentence_transformers.models.Normalize"}}}
	switch {
	case c.filePooling != "":
		p.pooling.modes = []string{c.filePooling}
	case c.isClassifier():
		return p, givesNoVectors(name)
	default:
		o.warnf(noPooling, name)
	}
	return p, nil
}

const noPooling = "%s names no pooling, so it gets the mean of its tokens"

func givesNoVectors(name string) error {
	return fmt.Errorf("%s is a reranker or another classifier, which gives scores and no vectors; open it with OpenReranker, "+
		"or name an embedding model such as sentence-transformers/all-MiniLM-L6-v2", name)
}

// readEmbedderModules returns the pooling, and the modules after it.
func readEmbedderModules(ctx context.Context, files *hub.Model, modules []pipelineModule, listed bool, o Options) (
	pooling, []pipelineModule, error,
) {
	if !listed {
		p, err := readPooling(ctx, files, "1_Pooling")
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, hub.ErrNotCached) {
			o.warnf(noPooling, files.Name)
			return meanPooling(), nil, nil
		}
		return p, nil, err
	}
	if len(modules) == 0 {
		return pooling{}, nil, fmt.Errorf("modules.json of %s has no Pooling", files.Name)
	}
	for i, m := range modules {
		var err error
		switch kind := m.kind(); {
		case i == 0 && kind == "Pooling", i > 0 && kind == "Dense":
		case i > 0 && kind == "Normalize":
			err = unlessUncached(onSentenceEmbedding().Read(ctx, files, path.Join(m.Path, "config.json")))
		default:
			err = unsupportedModule(files, m, "after the Transformer comes Pooling, and then any of Dense and Normalize")
		}
		if err != nil {
			return pooling{}, nil, err
		}
	}
	p, err := readPooling(ctx, files, modules[0].Path)
	return p, modules[1:], err
}

func (e *Embedder) newTask(prompt string, maxTokens int, p pooling) (embedTask, error) {
	words := e.encoder.tokenizer
	const placeholder = -1
	frame := words.Frame([]int{placeholder}, 0)
	task := embedTask{prompt: prompt, maxTokens: maxTokens, room: maxTokens - (len(frame) - 1)}
	ids, err := words.EncodeBare(prompt)
	if err != nil {
		return task, fmt.Errorf("the prompt %.100q of %s: %w", prompt, e.encoder.name, err)
	}
	if len(ids) >= task.room {
		return task, fmt.Errorf("%s: max_seq_length of %d leaves no room for a text, with the prompt %.100q",
			e.encoder.name, maxTokens, prompt)
	}
	if prompt != "" && !p.includesPrompt {
		task.unpooled = slices.Index(frame, placeholder) + len(ids)
	}
	return task, nil
}

// warnOfUnusedPrompts names the prompts that a model's author may have meant for documents or queries.
// encode_document and encode_query take only those that are called "document" and "query".
func warnOfUnusedPrompts(model string, s pipelineSettings, o Options) {
	for _, name := range []string{s.DefaultPrompt, "passage", "corpus"} {
		if prompt := s.Prompts[name]; prompt != "" && name != "query" && s.Prompts["document"] == "" {
			o.warnf(`%s has no prompt named "document"; documents may do better after its prompt %q, %q`, model, name, prompt)
			return
		}
	}
}

// loadHead puts together the steps from the last states to the vector.
func (e *Embedder) loadHead(ctx context.Context, files *hub.Model, load *checkpoint.Loader, p pooling, modules []pipelineModule,
	s pipelineSettings,
) error {
	var steps []func([]float32) []float32
	size, unit := len(p.modes)*e.encoder.model.Width, false
	for _, m := range modules {
		unit = m.kind() == "Normalize"
		if unit {
			steps = append(steps, normalizeVector)
			continue
		}
		d, err := loadDense(ctx, files, load, m.Path, size)
		if err != nil {
			return err
		}
		steps = append(steps, d.apply)
		size, _ = d.linear.Weight.Dims()
	}
	e.dimensions = min(cmp.Or(s.Dimensions, size), size)
	if e.dimensions < size {
		unit = false // Python doesn't normalize again.
		steps = append(steps, func(vector []float32) []float32 { return slices.Clone(vector[:e.dimensions]) })
	}

	e.similarity = "cosine" // which is also what Python makes of a name that it doesn't know
	if s.Similarity == "manhattan" || !unit && (s.Similarity == "dot" || s.Similarity == "euclidean") {
		e.similarity = s.Similarity
	}
	neverEmpty := len(e.encoder.tokenizer.Frame(nil, 0)) > 0
	e.encoder.firstOnly = slices.Equal(p.modes, []string{"cls"}) && neverEmpty && e.query.unpooled+e.document.unpooled == 0
	e.encoder.head = func(text *passage, states activations) []float32 {
		vector := p.apply(states, text.unpooled)
		for _, step := range steps {
			vector = step(vector)
		}
		return vector
	}
	return nil
}

func normalizeVector(vector []float32) []float32 {
	nn.Normalize(vector, vector)
	return vector
}
