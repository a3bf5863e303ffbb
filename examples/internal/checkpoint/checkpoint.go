// Package checkpoint loads a model's tensors in the forms that package nn computes with.
//
// Weights keep the precision they are stored in. They pass through buffers that are reused, so
// loading leaves no garbage, and the heap never grows much past the weights themselves.
package checkpoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
)

// A Loader reads tensors by name and checks their shapes. After an error its methods return nil,
// so a model can ask for everything and look at Err once.
type Loader struct {
	model   string
	tensors map[string]safetensors.Tensor
	files   []io.Closer
	piece   []byte
	staging []float32 // a matrix on its way to nn.Pack, viewed as any Weight
	err     error
}

// Open finds model.safetensors, or the shards that stand in for it.
func Open(ctx context.Context, model *hub.Model) (*Loader, error) {
	names := []string{"model.safetensors"}
	if _, err := model.Path(ctx, names[0]); errors.Is(err, fs.ErrNotExist) {
		var index struct {
			Shards map[string]string `json:"weight_map"`
		}
		if indexErr := model.ReadJSON(ctx, "model.safetensors.index.json", &index); indexErr != nil {
			return nil, cmp.Or(hub.Optional(indexErr), err)
		}
		names = slices.Compact(slices.Sorted(maps.Values(index.Shards)))
	} else if err != nil {
		return nil, err
	}
	l := &Loader{model: model.Name, tensors: map[string]safetensors.Tensor{}, piece: make([]byte, 256<<10)}
	for _, name := range names {
		if err := l.addFile(ctx, model, name); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (l *Loader) addFile(ctx context.Context, model *hub.Model, name string) error {
	path, err := model.Path(ctx, name)
	if err != nil {
		return err
	}
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	l.files = append(l.files, file)
	for _, t := range file.Tensors {
		l.tensors[t.Name] = t
	}
	return nil
}

// Close closes the files. What was loaded stays valid.
func (l *Loader) Close() {
	for _, file := range l.files {
		file.Close()
	}
}

// Err returns the first error.
func (l *Loader) Err() error {
	if l.err != nil {
		return fmt.Errorf("%s: %w", l.model, l.err)
	}
	return nil
}

func (l *Loader) find(name string, shape ...int64) safetensors.Tensor {
	t, ok := l.tensors[name]
	switch {
	case l.err != nil:
	case !ok:
		l.err = fmt.Errorf("the checkpoint has no tensor %q", name)
	case !slices.Equal(t.Shape, shape):
		l.err = fmt.Errorf("tensor %q has the shape %v, but config.json implies %v", name, t.Shape, shape)
	case !t.DType.Convertible():
		l.err = fmt.Errorf("tensor %q has the unsupported type %s", name, t.DType)
	}
	return t
}

// read fills dst with the tensors, one after another.
func read[W nn.Weight](l *Loader, dst []W, tensors ...safetensors.Tensor) {
	for _, t := range tensors {
		l.err = cmp.Or(l.err, t.Pieces(l.piece, func(piece []byte) error {
			n := len(piece) * 8 / t.DType.Bits()
			safetensors.Decode(dst[:n], piece, t.DType)
			dst = dst[n:]
			return nil
		}))
	}
}

// Vector returns the named tensors, each of n elements, joined and widened to float32.
func (l *Loader) Vector(n int, names ...string) []float32 {
	var tensors []safetensors.Tensor
	for _, name := range names {
		tensors = append(tensors, l.find(name, int64(n)))
	}
	if l.err != nil {
		return nil
	}
	values := make([]float32, n*len(names))
	read(l, values, tensors...)
	return values
}

// A Part is a matrix that has Rows outputs.
type Part struct {
	Name string
	Rows int
}

// Pack stacks matrices that take the same cols inputs, so that one nn.Linear applies them all.
func (l *Loader) Pack(cols int, parts ...Part) *nn.Packed {
	var tensors []safetensors.Tensor
	rows, dtype := 0, l.tensors[parts[0].Name].DType
	for _, part := range parts {
		t := l.find(part.Name, int64(part.Rows), int64(cols))
		if t.DType != dtype {
			dtype = safetensors.F32 // holds both kinds of half exactly
		}
		tensors, rows = append(tensors, t), rows+part.Rows
	}
	switch {
	case l.err != nil:
		return nil
	case dtype == safetensors.F16:
		return pack[hilo.Float16](l, rows, cols, tensors)
	case dtype == safetensors.BF16:
		return pack[hilo.BFloat16](l, rows, cols, tensors)
	}
	return pack[float32](l, rows, cols, tensors)
}

func pack[W nn.Weight](l *Loader, rows, cols int, tensors []safetensors.Tensor) *nn.Packed {
	words := rows*cols*binary.Size(W(0))/4 + 1
	l.staging = slices.Grow(l.staging[:0], words)[:words]
	data := hilo.View[W](l.staging)[:rows*cols]
	read(l, data, tensors...)
	return nn.Pack(hilo.Matrix[W]{Rows: rows, Cols: cols, Data: data})
}

// Table packs a matrix of embeddings. That is far larger than a layer's, so its buffer isn't kept.
func (l *Loader) Table(name string, rows, cols int) *nn.Packed {
	table := l.Pack(cols, Part{name, rows})
	l.staging = nil
	debug.FreeOSMemory()
	return table
}
