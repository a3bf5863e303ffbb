package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// A Loader reads tensors by name and checks their shapes. After an error its methods return nil,
// so a model can ask for everything and look at Err once. It is for one goroutine.
type Loader struct {
	// Quantize is the block format that float matrices get, or zero. It starts as Options.Weights says.
	Quantize quant.Format
	// Unquantized names the matrices that stay floats in spite of that, since their rows are not whole blocks.
	Unquantized []string

	ctx     context.Context
	source  *Source
	implied string // for messages: where shapes come from
	tensors map[string]tensor
	used    map[string]bool
	pending []stack // the layers that Finish packs
	size    int64   // of all that was asked for, in bytes
	scratch scratchList
	err     error
}

func (s *Source) newLoader(ctx context.Context, implied string) *Loader {
	return &Loader{
		Quantize: s.quantize, ctx: ctx, source: s, implied: implied,
		tensors: map[string]tensor{}, used: map[string]bool{},
	}
}

// Sub returns a loader for the weights in one of the model's folders, such as a module of sentence-transformers.
func (l *Loader) Sub(ctx context.Context, folder string) (*Loader, error) {
	if l.source.Files == nil {
		return nil, fmt.Errorf("%s is a single file, with no folder %q", l.source.Name, folder)
	}
	return l.source.folder(ctx, folder)
}

// Err returns the first error.
func (l *Loader) Err() error {
	if err := cmp.Or(l.err, l.ctx.Err()); err != nil {
		return fmt.Errorf("%s: %w", l.source.Name, err)
	}
	return nil
}

// Size returns the bytes of all that has been asked for, as it is kept in memory.
func (l *Loader) Size() int64 { return l.size }

// Has reports whether there is such a tensor.
func (l *Loader) Has(name string) bool {
	_, ok := l.tensors[name]
	return ok
}

// Shape returns a tensor's dimensions, the slowest first, or nil if there is no such tensor.
func (l *Loader) Shape(name string) []int {
	var shape []int
	for _, n := range l.tensors[name].shape {
		shape = append(shape, int(min(n, math.MaxInt)))
	}
	return shape
}

// Rename lets the tensors be asked for under other names.
func (l *Loader) Rename(rename func(string) string) {
	old := l.tensors
	l.tensors = map[string]tensor{}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if other, taken := l.tensors[rename(name)]; taken {
			l.err = cmp.Or(l.err, fmt.Errorf("the tensors %q and %q stand for the same one", other.name, name))
		}
		l.tensors[rename(name)] = old[name]
	}
}

// Finish refuses a tensor that nothing has asked for, unless spare matches its name. spare may be nil.
// Then it reads and packs the layers' weights, so a model with a wrong name or shape fails before that work.
func (l *Loader) Finish(spare *regexp.Regexp) error {
	for _, name := range slices.Sorted(maps.Keys(l.tensors)) {
		if l.err == nil && !l.used[name] && (spare == nil || !spare.MatchString(name)) {
			l.err = fmt.Errorf("unsupported tensor %q, for which this model has no place", l.tensors[name].name)
		}
	}
	if l.err == nil {
		l.err = l.packPending()
	}
	l.pending = nil
	return l.Err()
}

func (l *Loader) find(name string, shape ...int64) tensor {
	t, ok := l.tensors[name]
	l.used[name] = true
	switch {
	case l.err != nil:
	case !ok:
		l.err = fmt.Errorf("the checkpoint has no tensor %q", name)
	case !slices.Equal(t.shape, shape):
		l.err = fmt.Errorf("tensor %q has the shape %v, but %s %v", name, t.shape, l.implied, shape)
	case !t.dtype.Convertible() && !t.inBlocks():
		l.err = fmt.Errorf("tensor %q has the unsupported type %s", name, t.dtype)
	case t.len() == 0:
		l.err = fmt.Errorf("tensor %q is empty", name)
	}
	return t
}

func (l *Loader) findPart(part Part, cols int) tensor {
	if part.Of == 0 {
		return l.find(part.Name, int64(part.Rows), int64(cols))
	}
	t := l.find(part.Name, int64(part.Of), int64(part.Rows), int64(cols))
	if l.err != nil {
		return t
	}
	t.shape = t.shape[1:]
	size := t.storedSize(t.len())
	t.data = io.NewSectionReader(t.data, int64(part.Index)*size, size)
	return t
}

// Vector returns a tensor of n elements, widened to float32.
func (l *Loader) Vector(n int, name string) []float32 { return l.Floats(name, int64(n)) }

// Floats is Vector for a tensor of any shape.
func (l *Loader) Floats(name string, shape ...int64) []float32 {
	t := l.find(name, shape...)
	l.reserve(sizeOf(quant.F32, t.len()))
	data := l.readWhole(t, quant.F32)
	if l.err != nil {
		return nil
	}
	values := make([]float32, t.len())
	quant.Dequantize(values, data, quant.F32)
	return values
}

// A Linear is a layer's weights, and its bias if it has one.
type Linear struct {
	Weight *nn.Packed
	Bias   []float32
}

// A Part is a matrix that has Rows outputs.
type Part struct {
	Name string
	Rows int
	// If Of is not 0, the tensor has that many such matrices, as with a mixture's experts, and this is number Index.
	Index, Of int
}

// Linear stacks the layers of those names, each of which has a ".weight", and a ".bias" if asked.
// The Weight is empty until Finish has succeeded.
func (l *Loader) Linear(cols int, biased bool, parts ...Part) (layer Linear) {
	weights := slices.Clone(parts)
	for i := range weights {
		weights[i].Name += ".weight"
	}
	s := l.plan(l.Quantize, cols, weights...)
	if l.err != nil {
		return layer
	}
	layer.Weight, l.pending = s.packed, append(l.pending, s)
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

// tableFormat is what embeddings are quantized to. A model suffers most from few bits there, so they get Q8_0.
func (l *Loader) tableFormat() quant.Format {
	if l.Quantize != 0 {
		return quant.Q8_0
	}
	return 0
}

// A Lookup is a table of embeddings that is only indexed, and so needs no packing.
type Lookup struct{ matrix quant.Matrix }

// Lookup loads such a table.
func (l *Loader) Lookup(name string, rows, cols int) *Lookup {
	s := l.plan(l.tableFormat(), cols, Part{Name: name, Rows: rows})
	data := l.readWhole(s.tensors[0], s.formats[0])
	if l.err != nil {
		return nil
	}
	return &Lookup{quant.Matrix{Format: s.formats[0], Rows: rows, Cols: cols, Data: data}}
}

// Row sets dst to row i. It panics if there is no such row, or dst has another length.
func (t *Lookup) Row(dst []float32, i int) { quant.Dequantize(dst, t.matrix.Row(i), t.matrix.Format) }

// Dims returns the numbers of rows and columns.
func (t *Lookup) Dims() (rows, cols int) { return t.matrix.Rows, t.matrix.Cols }
