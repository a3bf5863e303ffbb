package infer

import (
	"context"
	"fmt"
)

// An Embedder turns texts into vectors that lie close together when the texts mean the same.
// It is safe for concurrent use.
type Embedder struct {
	encoder         *encoder
	query, document embedTask
	dimensions      int
	similarity      string
}

// An embedTask is how a query, or a document, becomes a passage.
type embedTask struct {
	prompt    string
	unpooled  int // tokens at the start
	maxTokens int
	room      int // of those, for the prompt and the text
}

// OpenEmbedder loads a model of sentence-transformers, by its name on Hugging Face or its folder.
// The architecture may be BERT, RoBERTa, XLM-RoBERTa, MPNet or ModernBERT, and the last may also come as a GGUF file.
// ctx covers only the download and the loading.
func OpenEmbedder(ctx context.Context, name string, o Options) (*Embedder, error) {
	e := new(Embedder)
	if err := openEncoder(ctx, name, o, e.load); err != nil {
		return nil, err
	}
	return e, nil
}

// EmbedDocuments returns a vector for each text, as sentence-transformers' encode_document does.
// If a text has more than [Embedder.MaxTokens] tokens, the error is [ErrTooLong], unless [Options.Truncate] is set.
// Besides the vectors, its memory doesn't grow with the number of texts.
func (e *Embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return e.embed(ctx, texts, &e.document)
}

// EmbedQuery returns the vector to search for text with, as sentence-transformers' encode_query does.
// It differs from a document's only if the model has prompts.
func (e *Embedder) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	vectors, err := e.embed(ctx, []string{text}, &e.query)
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (e *Embedder) embed(ctx context.Context, texts []string, task *embedTask) ([][]float32, error) {
	if err := e.encoder.enter(ctx); err != nil {
		return nil, err
	}
	defer e.encoder.life.Leave()

	prepare := func(i int) (passage, error) {
		ids, err := e.encoder.tokenize(ctx, task.prompt+texts[i])
		if err != nil {
			return passage{}, err
		}
		if len(ids) > task.room && !e.encoder.truncate {
			return passage{}, fmt.Errorf("%w: text %d, %.40q, has more than the %d tokens that %s reads; "+
				"use Split, or set Options.Truncate",
				ErrTooLong, i, texts[i], task.maxTokens, e.encoder.name)
		}
		return passage{ids: e.encoder.tokenizer.Frame(ids, task.maxTokens), unpooled: task.unpooled}, nil
	}
	vectors := make([][]float32, len(texts))
	keep := func(i int, vector []float32) { vectors[i] = vector }
	if err := e.encoder.encodeAll(ctx, len(texts), prepare, keep); err != nil {
		return nil, err
	}
	return vectors, nil
}

// Dimensions is the length of a vector.
func (e *Embedder) Dimensions() int { return e.dimensions }

// MaxTokens is the most tokens that the model reads of a document, counting its prompt and the tokens put around it.
func (e *Embedder) MaxTokens() int { return e.document.maxTokens }

// Similarity says how to compare the vectors: "cosine", "dot", "euclidean" or "manhattan".
// It is "cosine" whenever that ranks as the model's own choice does.
func (e *Embedder) Similarity() string { return e.similarity }

// Close frees the model. Calls that are under way, and any later ones, return [ErrClosed]. Closing again does nothing.
func (e *Embedder) Close() error { return e.encoder.close() }
