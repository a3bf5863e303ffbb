package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hilo/hilo/infer/internal/chat"
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/garbage"
	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/infer/tokenizer"
)

// A Generator chats, or continues texts, with a language model. It is safe for concurrent use,
// and computes concurrent requests together.
type Generator struct {
	config      decoderConfig
	words       *tokenizer.Tokenizer
	template    *chat.Template
	templateErr error // A model whose template is absent or broken can still continue a text.
	truncate    bool
	capacity    int // the tokens of the longest text that the cache holds

	life      *lifetime.Lifetime
	scheduler *schedule.Scheduler
	freeCache func() error
}

// GeneratorInfo describes a Generator's model.
type GeneratorInfo struct {
	Context    int  // the most tokens in a prompt and its reply
	Vocabulary int  // the number of token ids, and of logits
	Chat       bool // the model has a chat template, and so takes Messages

	// The sampling that the model's files suggest for a [Request]. A Temperature of 0 means that they suggest none.
	Temperature float32
	TopK        int
	TopP        float32
}

// OpenGenerator loads a model: a name on Hugging Face, a folder, or a GGUF file. ctx governs only the loading.
//
// Options.CacheBytes defaults to the size of one full context, but to at least 1 GiB and at most 4.125 GiB.
// A model with recurrent layers gets room for 8 more states. That is a bound: the cache takes memory only as it fills.
func OpenGenerator(ctx context.Context, name string, o Options) (*Generator, error) {
	g := &Generator{truncate: o.Truncate, life: lifetime.New(o.Pool)}
	if err := g.open(ctx, name, o); err != nil {
		g.life.Close()
		return nil, err
	}
	return g, nil
}

func (g *Generator) open(ctx context.Context, name string, o Options) error {
	source, err := o.open(ctx, name, g.life)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := g.readSettings(ctx, source); err != nil {
		return err
	}
	c := &g.config
	shape := c.cacheShape(paged.Formats[o.cache()])
	budget, err := sizeCache(shape, c.context, o.CacheBytes)
	if err != nil {
		return err
	}

	load, err := source.Weights(ctx)
	if err != nil {
		return err
	}
	model, err := loadDecoder(load, c)
	if err != nil {
		return err
	}
	o.warnUnquantized(load)
	garbage.Loaded(model, load.Size())

	cache, err := paged.NewStore(shape, budget)
	if err != nil {
		return fmt.Errorf("%w; set a smaller Options.CacheBytes", err)
	}
	g.capacity, g.freeCache = shape.MostTokens(budget), sync.OnceValue(cache.Close)
	return g.start(newStep(model, cache, g.life.Pool))
}

// readSettings reads everything but the weights.
func (g *Generator) readSettings(ctx context.Context, source *checkpoint.Source) (err error) {
	if source.GGUF != nil {
		err = g.config.readGGUFFile(source.GGUF)
	} else {
		err = g.config.read(ctx, source.Files)
	}
	if err != nil {
		return err
	}

	bounds := tokenizer.Options{Vocabulary: g.config.vocabulary}
	if source.GGUF != nil {
		g.words, err = tokenizer.FromGGUF(source.GGUF, bounds)
	} else {
		g.words, err = tokenizer.Load(source.Files.FS(ctx), bounds)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source.Name, err)
	}
	g.config.ends = slices.Concat(g.config.ends, g.words.Ends)

	g.templateErr = errors.New("the model has no chat template, so a request needs a Prompt in place of Messages")
	if g.words.ChatTemplate != "" {
		g.template, g.templateErr = chat.New(g.words)
	}
	return nil
}

func (g *Generator) start(s *step) error {
	if err := g.life.Enter(); err != nil {
		return err
	}
	g.scheduler = schedule.New(s.run, g.config.vocabulary, s.cache, g.life.Closing)
	go func() {
		defer g.life.Leave()
		g.scheduler.Run()
	}()
	return nil
}

// Info describes the model.
func (g *Generator) Info() GeneratorInfo {
	c := &g.config
	return GeneratorInfo{
		Context: c.context, Vocabulary: c.vocabulary, Chat: g.words.ChatTemplate != "",
		Temperature: c.suggested.Temperature, TopK: c.suggested.TopK, TopP: c.suggested.TopP,
	}
}

// Close ends the requests that are running with [ErrClosed], and frees the cache. It waits for no reader,
// so it may be called from inside a loop over [Generator.Generate], and again.
func (g *Generator) Close() error {
	g.life.Close()
	return g.freeCache()
}
