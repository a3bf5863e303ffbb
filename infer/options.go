package infer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/nn"
)

// Options say how to open a model. The zero value suits most programs.
type Options struct {
	// Pool does the arithmetic. It stays the caller's to close, after the model.
	// nil gives the model a pool of its own, on every core.
	Pool *nn.Pool

	// FS is where the model's name is looked up, as in a binary that embeds its model.
	// Then neither the network nor the disk is used.
	FS fs.FS

	// Weights is "q8_0" or "q4_0" to quantize the matrices on loading. "" keeps them as they are stored.
	Weights string

	// Truncate cuts a text that is too long, as Python does. Otherwise that is [ErrTooLong].
	Truncate bool

	// Cache is the format of a Generator's keys and values: "f16", "bf16" or "f32". "" means "f16". Other models have no cache.
	Cache string

	// CacheBytes bounds the memory of a Generator's keys, values and recurrent states. 0 means the default of [OpenGenerator].
	CacheBytes int64

	// Progress, if set, is told how far each download has come.
	Progress func(Progress)

	// Warn, if set, is told on opening what a user may want to know, such as that a matrix could not be quantized.
	Warn func(message string)
}

// Progress is how far a download has come.
type Progress = hub.Progress

func (o Options) cache() string { return cmp.Or(o.Cache, "f16") }

// open checks the options, and finds a model's files. The caller closes them.
func (o Options) open(ctx context.Context, name string, life *lifetime.Lifetime) (*checkpoint.Source, error) {
	if _, ok := paged.Formats[o.cache()]; !ok {
		return nil, fmt.Errorf(`Options.Cache is %q, but must be "f16", "bf16" or "f32"`, o.Cache)
	}
	if err := life.CheckPool(); err != nil {
		return nil, err
	}
	return checkpoint.Open(ctx, name, checkpoint.Options{FS: o.FS, Weights: o.Weights, Pool: life.Pool, Progress: o.Progress})
}

func (o Options) warnUnquantized(load *checkpoint.Loader) {
	if kept := load.Unquantized; len(kept) > 0 && load.Err() == nil {
		o.warnf("%d matrices are not quantized, since their rows are not whole blocks of 32; the first is %s", len(kept), kept[0])
	}
}

func (o Options) warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}
