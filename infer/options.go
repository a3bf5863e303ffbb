package infer

import (
	"fmt"
	"io/fs"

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

	// Cache is the format of a Generator's keys and values: "f16", "bf16" or "f32". "" means "f16".
	Cache string

	// CacheBytes bounds the memory of a Generator's keys and values. 0 means the default of [OpenGenerator].
	CacheBytes int64

	// Progress, if set, is told how far each download has come.
	Progress func(Progress)

	// Warn, if set, is told on opening what a user may want to know, such as that a matrix could not be quantized.
	Warn func(message string)
}

// Progress says that Done of a file's Total bytes have been downloaded.
type Progress struct {
	Model, File string
	Done, Total int64
}

func (o Options) warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}
