// Package checkpoint loads a model's tensors in the forms that package nn computes with.
//
// Weights keep the format they are stored in. They pass through buffers that are reused, so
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
	"regexp"
	"runtime/debug"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/hub"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A Loader reads tensors by name and checks their shapes. After an error its methods return nil,
// so a model can ask for everything and look at Err once.
type Loader struct {
	// Quantize, if set, is the block format that float matrices get. Unquantized names those whose rows don't allow it.
	Quantize    quant.Format
	Unquantized []string

	model, implied string // for messages: the second says where shapes come from
	tensors        map[string]tensor
	used           map[string]bool
	files          []io.Closer
	piece          []byte
	values         []float32 // a piece's
	staging        []float32 // a matrix on its way to being packed, viewed as any type
	err            error
}

// A tensor is floats of its DType, unless its format is one of blocks.
type tensor struct {
	safetensors.Tensor
	format quant.Format
}

func newLoader(model, implied string) *Loader {
	return &Loader{model: model, implied: implied, tensors: map[string]tensor{}, used: map[string]bool{}, piece: make([]byte, 256<<10)}
}

// Open finds model.safetensors, or the shards that stand in for it.
func Open(ctx context.Context, model *hub.Model) (*Loader, error) {
	if _, err := model.Path(ctx, "adapter_config.json"); err == nil {
		return nil, fmt.Errorf("%s has an adapter_config.json, and adapters are unsupported; merge it into the weights", model.Name)
	}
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
	l := newLoader(model.Name, "config.json implies")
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
		if l.Has(t.Name) {
			return fmt.Errorf("%s: two files hold the tensor %q", model.Name, t.Name)
		}
		l.tensors[t.Name] = tensor{Tensor: t}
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

// Has reports whether there is such a tensor.
func (l *Loader) Has(name string) bool {
	_, ok := l.tensors[name]
	return ok
}

// Rename lets the tensors be asked for under other names.
func (l *Loader) Rename(rename func(string) string) {
	old := l.tensors
	l.tensors = map[string]tensor{}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if other, taken := l.tensors[rename(name)]; taken {
			l.err = cmp.Or(l.err, fmt.Errorf("the tensors %q and %q stand for the same one", other.Name, name))
		}
		l.tensors[rename(name)] = old[name]
	}
}

// Finish is Err, but also refuses a tensor that nothing has asked for, unless it is known to be spare.
func (l *Loader) Finish(spare *regexp.Regexp) error {
	for _, name := range slices.Sorted(maps.Keys(l.tensors)) {
		if l.err == nil && !l.used[name] && !spare.MatchString(name) {
			l.err = fmt.Errorf("unsupported tensor %q, for which this model has no place", l.tensors[name].Name)
		}
	}
	return l.Err()
}

func (l *Loader) find(name string, shape ...int64) tensor {
	t, ok := l.tensors[name]
	l.used[name] = true
	switch {
	case l.err != nil:
	case !ok:
		l.err = fmt.Errorf("the checkpoint has no tensor %q", name)
	case !slices.Equal(t.Shape, shape):
		l.err = fmt.Errorf("tensor %q has the shape %v, but %s %v", name, t.Shape, l.implied, shape)
	case !t.DType.Convertible() && !t.inBlocks():
		l.err = fmt.Errorf("tensor %q has the unsupported type %s", name, t.DType)
	}
	return t
}

// read fills dst with the tensors, one after another. Blocks need a dst of float32.
func read[W nn.Weight](l *Loader, dst []W, tensors ...tensor) {
	for _, t := range tensors {
		if t.inBlocks() {
			l.dequantize(any(dst[:t.Len()]).([]float32), t)
			dst = dst[t.Len():]
			continue
		}
		l.err = cmp.Or(l.err, t.Pieces(l.piece, func(piece []byte) error {
			n := len(piece) * 8 / t.DType.Bits()
			safetensors.Decode(dst[:n], piece, t.DType)
			dst = dst[n:]
			return nil
		}))
	}
}

// Vector returns a tensor of n elements, widened to float32.
func (l *Loader) Vector(n int, name string) []float32 {
	t := l.find(name, int64(n))
	if l.err != nil {
		return nil
	}
	values := make([]float32, n)
	read(l, values, t)
	return values
}

// A Linear is a layer's weights, and its bias if it has one.
type Linear struct {
	Weight *nn.Packed
	Bias   []float32
}

// Linear stacks the layers of those names, each of which has a ".weight", and a ".bias" if asked.
func (l *Loader) Linear(cols int, biased bool, parts ...Part) (layer Linear) {
	weights := slices.Clone(parts)
	for i := range weights {
		weights[i].Name += ".weight"
	}
	layer.Weight = l.packAs(l.Quantize, cols, weights...)
	for i := 0; i < len(parts) && biased; i++ {
		layer.Bias = append(layer.Bias, l.Vector(parts[i].Rows, parts[i].Name+".bias")...)
	}
	return layer
}

// Apply is nn.Linear.
func (w Linear) Apply(pool *nn.Pool, dst, x hilo.Matrix[float32], o nn.LinearOptions) {
	o.Bias = w.Bias
	nn.Linear(pool, dst, x, w.Weight, o)
}

// A Part is a matrix that has Rows outputs.
type Part struct {
	Name string
	Rows int
}

// packAs stacks matrices that take the same cols inputs, so that one nn.Linear applies them all.
func (l *Loader) packAs(quantized quant.Format, cols int, parts ...Part) *nn.Packed {
	var tensors []tensor
	rows, inBlocks, dtype := 0, true, l.tensors[parts[0].Name].DType
	for _, part := range parts {
		t := l.find(part.Name, int64(part.Rows), int64(cols))
		if t.DType != dtype {
			dtype = safetensors.F32 // holds every other format exactly
		}
		tensors, rows, inBlocks = append(tensors, t), rows+part.Rows, inBlocks && t.inBlocks()
	}
	if elements, _ := quantized.Block(); cols%elements != 0 {
		for _, part := range parts {
			l.Unquantized = append(l.Unquantized, part.Name)
		}
		quantized = 0
	}
	switch {
	case l.err != nil:
		return nil
	case inBlocks || quantized != 0:
		return l.packBlocks(cols, tensors, quantized)
	case dtype == safetensors.F16:
		return pack[hilo.Float16](l, rows, cols, tensors)
	case dtype == safetensors.BF16:
		return pack[hilo.BFloat16](l, rows, cols, tensors)
	}
	return pack[float32](l, rows, cols, tensors)
}

// stage returns room for at least that many bytes.
func (l *Loader) stage(bytes int) []float32 {
	words := bytes/4 + 1
	l.staging = slices.Grow(l.staging[:0], words)[:words]
	return l.staging
}

func pack[W nn.Weight](l *Loader, rows, cols int, tensors []tensor) *nn.Packed {
	data := hilo.View[W](l.stage(rows * cols * binary.Size(W(0))))[:rows*cols]
	read(l, data, tensors...)
	return nn.Pack(hilo.Matrix[W]{Rows: rows, Cols: cols, Data: data})
}

// Table packs a matrix of embeddings. That is far larger than a layer's, so its buffer isn't kept.
// A model suffers most from few bits there, so Quantize gives it Q8_0.
func (l *Loader) Table(name string, rows, cols int) *nn.Packed {
	quantized := l.Quantize
	if quantized != 0 {
		quantized = quant.Q8_0
	}
	table := l.packAs(quantized, cols, Part{name, rows})
	l.staging = nil
	debug.FreeOSMemory()
	return table
}
