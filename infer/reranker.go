package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/checkpoint"
)

// A Reranker reads a query and a document together, and scores how well the document answers it.
// That is slower and more exact than comparing an [Embedder]'s vectors. It is safe for concurrent use.
type Reranker struct {
	encoder *encoder
	prompt  string // goes before the query
	room    int    // the most tokens of a query and a document together
}

// OpenReranker loads a cross-encoder of sentence-transformers, by its name on Hugging Face or its folder.
// The architecture may be BERT, RoBERTa, XLM-RoBERTa, MPNet or ModernBERT, and the last may also come as a GGUF file.
// ctx covers only the download and the loading.
func OpenReranker(ctx context.Context, name string, o Options) (*Reranker, error) {
	r := new(Reranker)
	if err := openEncoder(ctx, name, o, r.load); err != nil {
		return nil, err
	}
	return r, nil
}

// Score returns a score for each document, as sentence-transformers' CrossEncoder.predict does. Higher is better.
// If the query and a document together have more than [Reranker.MaxTokens] tokens, the error is [ErrTooLong],
// unless [Options.Truncate] is set.
func (r *Reranker) Score(ctx context.Context, query string, documents []string) ([]float32, error) {
	e := r.encoder
	if err := e.enter(ctx); err != nil {
		return nil, err
	}
	defer e.life.Leave()

	queryIDs, err := e.tokenize(ctx, r.prompt+query)
	if err != nil {
		return nil, err
	}
	prepare := func(i int) (passage, error) {
		documentIDs, err := e.tokenize(ctx, documents[i])
		if err != nil {
			return passage{}, err
		}
		if len(queryIDs)+len(documentIDs) > r.room && !e.truncate {
			return passage{}, fmt.Errorf("%w: the query and document %d, %.40q, have more than the %d tokens that %s reads; "+
				"shorten them, or set Options.Truncate", ErrTooLong, i, documents[i], e.maxTokens, e.name)
		}
		ids, segments := e.tokenizer.FramePair(queryIDs, documentIDs, e.maxTokens)
		return passage{ids: ids, segments: segments}, nil
	}
	scores := make([]float32, len(documents))
	keep := func(i int, score []float32) { scores[i] = score[0] }
	if err := e.encodeAll(ctx, len(documents), prepare, keep); err != nil {
		return nil, err
	}
	return scores, nil
}

// MaxTokens is the most tokens that the model reads of a query and a document, counting those put around them.
func (r *Reranker) MaxTokens() int { return r.encoder.maxTokens }

// Close frees the model. Calls that are under way, and any later ones, return [ErrClosed]. Closing again does nothing.
func (r *Reranker) Close() error { return r.encoder.close() }

var rerankerTask = transformerTask{name: "sequence-classification", output: "scores", modelOutput: "logits"}

func (r *Reranker) load(ctx context.Context, e *encoder, source *checkpoint.Source, c encoderConfig, o Options) error {
	r.encoder = e
	if len(c.Classes) > 0 && !c.isClassifier() {
		return fmt.Errorf("%s is a %.100s, which has no head that gives scores; open it with OpenEmbedder, "+
			"or name a reranker such as cross-encoder/ms-marco-MiniLM-L6-v2", e.name, c.Classes[0])
	}
	inner, outer, err := readRerankerSettings(ctx, source.Files, c)
	if err != nil {
		return err
	}
	r.prompt = outer.Prompts[outer.DefaultPrompt]
	activation, err := torchActivation(cmp.Or(outer.ScoreActivation, c.ScoreActivation, "torch.nn.Sigmoid"))
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	if err := e.loadTokenizer(ctx, source, c, inner); err != nil {
		return err
	}
	if err := r.checkFrame(c); err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}

	load, err := e.loadWeights(ctx, source, c, o)
	if err != nil {
		return err
	}
	head := c.loadHead(load, c)
	if shape := load.Shape(head.scorer + ".weight"); len(shape) == 2 && shape[0] != 1 {
		return fmt.Errorf("%s is a classifier with %d labels, but a reranker has one score", e.name, shape[0])
	}
	score := dense{linear: load.Linear(c.Width, true, checkpoint.Part{Name: head.scorer, Rows: 1}), activation: activation}
	pool := pooling{modes: []string{head.pooling}}
	e.firstOnly = head.pooling == "cls"
	e.head = func(_ *passage, states activations) []float32 { return score.apply(head.hidden(pool.apply(states, 0))) }
	return load.Finish(c.spare)
}

// readRerankerSettings reads the files that sentence-transformers has saved beside a cross-encoder since it has had a modules.json.
func readRerankerSettings(ctx context.Context, files *hub.Model, c encoderConfig) (transformerSettings, pipelineSettings, error) {
	var inner transformerSettings
	var outer pipelineSettings
	if files == nil { // A GGUF file has none.
		return inner, outer, nil
	}
	modules, listed, err := readModules(ctx, files)
	switch {
	case errors.Is(err, hub.ErrNotCached) && c.ScoreActivation != "":
		return inner, outer, nil // Before those files, config.json had this setting.
	case err != nil || !listed:
		return inner, outer, err
	case len(modules) > 0:
		return inner, outer, unsupportedModule(files, modules[0], "a reranker is a Transformer alone, and an embedder needs OpenEmbedder")
	}
	if outer, err = readPipelineSettings(ctx, files); err != nil {
		return inner, outer, err
	}
	inner, err = readTransformerSettings(ctx, files, rerankerTask)
	return inner, outer, err
}

// checkFrame holds what the tokenizer puts around a pair against the model.
func (r *Reranker) checkFrame(c encoderConfig) error {
	ids, segments := r.encoder.tokenizer.FramePair([]int{0}, []int{0}, 0)
	added := len(ids) - 2
	r.room = r.encoder.maxTokens - added
	switch {
	case added < 1:
		return errors.New("tokenizer.json puts no tokens around a pair of texts, and a reranker reads its score from the first of those")
	case r.room < 2:
		return fmt.Errorf("max_seq_length of %d leaves no room for a query and a document", r.encoder.maxTokens)
	case c.segments && (slices.Min(segments) < 0 || slices.Max(segments) >= c.Segments):
		return fmt.Errorf("tokenizer.json gives a pair the token types %v, but type_vocab_size is %d", segments, c.Segments)
	}
	return nil
}
