package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func load(t testing.TB, name string, o Options) *Loader {
	t.Helper()
	source, err := Open(t.Context(), name, o)
	modeltest.Must(t, err)
	t.Cleanup(func() { source.Close() })
	l, err := source.Weights(t.Context())
	modeltest.Must(t, err)
	return l
}

func loadTensors(t testing.TB, o Options, tensors ...safetensors.Tensor) *Loader {
	o.FS = fstest.MapFS{"m/model.safetensors": {Data: modeltest.Safetensors(t, tensors...)}}
	return load(t, "m", o)
}

type table interface {
	Dims() (rows, cols int)
	Row(dst []float32, i int)
}

func unpack(t testing.TB, l *Loader, w table) []float32 {
	t.Helper()
	modeltest.Must(t, l.Finish(nil))
	rows, cols := w.Dims()
	values := make([]float32, rows*cols)
	for i := range rows {
		w.Row(values[i*cols:][:cols], i)
	}
	return values
}

// through returns the values of the tensors, end to end, after a round trip through a format of blocks or F32.
func through(t testing.TB, f quant.Format, tensors ...safetensors.Tensor) (all []float32) {
	for _, tensor := range tensors {
		values, err := safetensors.Values[float32](tensor)
		modeltest.Must(t, err)
		if f != quant.F32 {
			quant.Dequantize(values, blocks(t, values, f), f)
		}
		all = append(all, values...)
	}
	return all
}

func blocks(t testing.TB, values []float32, f quant.Format) []byte {
	data := make([]byte, sizeOf(f, int64(len(values))))
	modeltest.Must(t, quant.Quantize(data, values, f))
	return data
}

// The first matrix is longer than a piece, and neither ends with a panel.
const rowsA, rowsB, cols = 701, 18, 96

func TestValuesSurviveEveryWayOfLoading(t *testing.T) {
	pool := nn.NewPool(3)
	defer pool.Close()
	layersAndTables := map[string][2]quant.Format{"": {}, "q8_0": {quant.Q8_0, quant.Q8_0}, "Q4_0": {quant.Q4_0, quant.Q8_0}}
	for _, types := range [][2]safetensors.DType{{"F32", "F32"}, {"F16", "F16"}, {"BF16", "BF16"}, {"F16", "BF16"}, {"F64", "F8_E4M3"}} {
		for weights, formats := range layersAndTables {
			a, b := modeltest.Random("a.weight", types[0], rowsA, cols), modeltest.Random("b.weight", types[1], rowsB, cols)
			biasA, biasB := modeltest.Random("a.bias", types[0], rowsA), modeltest.Random("b.bias", types[1], rowsB)
			l := loadTensors(t, Options{Weights: weights, Pool: pool}, a, b, biasA, biasB)
			layer := l.Linear(cols, true, Part{Name: "a", Rows: rowsA}, Part{Name: "b", Rows: rowsB})
			for what, c := range map[string][2][]float32{
				"weights": {unpack(t, l, layer.Weight), through(t, formats[0], a, b)},
				"bias":    {layer.Bias, through(t, quant.F32, biasA, biasB)},
				"table":   {unpack(t, l, l.Table("a.weight", rowsA, cols)), through(t, formats[1], a)},
				"lookup":  {unpack(t, l, l.Lookup("a.weight", rowsA, cols)), through(t, formats[1], a)},
			} {
				if !slices.Equal(c[0], c[1]) {
					t.Errorf("%v as %q: wrong %s", types, weights, what)
				}
			}
		}
	}
}

func TestLayersPackedSideBySide(t *testing.T) {
	pool := nn.NewPool(4)
	defer pool.Close()
	tensors, layers := make([]safetensors.Tensor, 80), make([]Linear, 80)
	for i := range tensors {
		tensors[i] = modeltest.Random(fmt.Sprint(i, ".weight"), "F16", int64(30+i%7), cols)
	}
	askForAll := func() *Loader {
		l := loadTensors(t, Options{Weights: "q8_0", Pool: pool}, tensors...)
		for i := range layers {
			layers[i] = l.Linear(cols, false, Part{Name: fmt.Sprint(i), Rows: 30 + i%7})
		}
		return l
	}
	l := askForAll()
	for i, layer := range layers {
		if !slices.Equal(unpack(t, l, layer.Weight), through(t, quant.Q8_0, tensors[i])) {
			t.Errorf("layer %d has wrong values", i)
		}
	}
	for i := 50; i < len(tensors); i++ {
		tensors[i].Data = bytes.NewReader(bytes.Repeat([]byte{0xff}, int(tensors[i].Size()))) // NaNs
	}
	modeltest.Refused(t, askForAll().Finish(nil), `tensor "50.weight"`)
}

func TestOddRowsStayFloats(t *testing.T) {
	w := modeltest.Random("a.weight", "F16", 4, 40)
	l := loadTensors(t, Options{Weights: "q4_0"}, w)
	got := unpack(t, l, l.Linear(40, false, Part{Name: "a", Rows: 4}).Weight)
	if !slices.Equal(got, through(t, quant.F32, w)) || !slices.Equal(l.Unquantized, []string{"a.weight"}) {
		t.Errorf("the values changed, or %v isn't the matrix", l.Unquantized)
	}
}

func inGGUF(t testing.TB, f quant.Format, w safetensors.Tensor) modeltest.GGUFTensor {
	values := through(t, quant.F32, w)
	if !isFloat(f) {
		return modeltest.GGUFTensor{Name: w.Name, Format: f, Shape: w.Shape, Data: blocks(t, values, f)}
	}
	data := make([]byte, sizeOf(f, w.Len()))
	safetensors.Encode(data, values, safetensors.DType(f.String()))
	return modeltest.GGUFTensor{Name: w.Name, Format: f, Shape: w.Shape, Data: data}
}

func ggufFS(tensors ...modeltest.GGUFTensor) fstest.MapFS {
	return fstest.MapFS{"m.gguf": {Data: modeltest.GGUF{Tensors: tensors}.Bytes()}}
}

func TestGGUFStacks(t *testing.T) {
	a, b := modeltest.Random("a.weight", "F32", rowsA, cols), modeltest.Random("b.weight", "F32", rowsB, cols)
	for _, c := range []struct {
		weights      string
		stored, want [2]quant.Format
	}{
		{"", [2]quant.Format{quant.Q4_0, quant.Q5_1}, [2]quant.Format{quant.Q4_0, quant.Q5_1}},
		{"", [2]quant.Format{quant.Q8_0, quant.F16}, [2]quant.Format{quant.Q8_0, quant.F32}},
		{"", [2]quant.Format{quant.BF16, quant.BF16}, [2]quant.Format{quant.F32, quant.F32}},
		{"q4_0", [2]quant.Format{quant.F16, quant.F32}, [2]quant.Format{quant.Q4_0, quant.Q4_0}},
	} {
		l := load(t, "m.gguf", Options{Weights: c.weights, FS: ggufFS(inGGUF(t, c.stored[0], a), inGGUF(t, c.stored[1], b))})
		got := unpack(t, l, l.Linear(cols, false, Part{Name: "a", Rows: rowsA}, Part{Name: "b", Rows: rowsB}).Weight)
		if !slices.Equal(got, slices.Concat(through(t, c.want[0], a), through(t, c.want[1], b))) {
			t.Errorf("%v: wrong values", c)
		}
	}
}

func TestLoaderNamesTheFault(t *testing.T) {
	tensors := []safetensors.Tensor{
		modeltest.Random("a.weight", "F32", 2, 32),
		modeltest.Random("empty", "F32", 0, 32),
		{Name: "ids", DType: "I32", Shape: []int64{1}, Data: strings.NewReader("1234")},
		safetensors.NewTensor("nan", "F32", slices.Repeat([]float64{math.NaN()}, 32), 1, 32),
	}
	for want, ask := range map[string]func(*Loader){
		`m: the checkpoint has no tensor "a.bias"`:   func(l *Loader) { l.Linear(32, true, Part{Name: "a", Rows: 2}) },
		"[2 32], but config.json implies [2 -1]":     func(l *Loader) { l.Lookup("a.weight", 2, -1) },
		"but config.json implies [16777216 1048576]": func(l *Loader) { l.Table("a.weight", 1<<24, 1<<20) },
		`"ids" has the unsupported type I32`:         func(l *Loader) { l.Vector(1, "ids") },
		`"empty" is empty`:                           func(l *Loader) { l.Table("empty", 0, 32) },
		`tensor "nan", counting from element 0`:      func(l *Loader) { l.Lookup("nan", 1, 32) },
		`"a.weight" and "empty" stand for the same`:  func(l *Loader) { l.Rename(func(string) string { return "same" }) },
		`unsupported tensor "ids"`:                   func(l *Loader) { l.Table("a.weight", 2, 32) },
	} {
		l := loadTensors(t, Options{Weights: "q8_0"}, tensors...)
		ask(l)
		modeltest.Refused(t, l.Finish(regexp.MustCompile("empty|nan")), want)
		if l.Table("a.weight", 2, 32) != nil || l.Lookup("a.weight", 2, 32) != nil || l.Vector(1, "absent") != nil {
			t.Errorf("after %q, loading goes on", want)
		}
	}
}

func TestFileThatShrinks(t *testing.T) {
	folder := modeltest.Folder(t, nil, []safetensors.Tensor{modeltest.Random("w", "F16", rowsA, cols)})
	l := load(t, folder, Options{})
	modeltest.Must(t, os.Truncate(filepath.Join(folder, "model.safetensors"), rowsA*cols))
	l.Table("w", rowsA, cols)
	modeltest.Refused(t, l.Finish(nil), `reading tensor "w"`, "shorter")
}

type cancellingReader struct {
	io.ReaderAt
	cancel context.CancelFunc
	read   atomic.Int64
}

func (r *cancellingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.cancel()
	r.read.Add(int64(len(p)))
	return r.ReaderAt.ReadAt(p, offset)
}

func TestCancelStopsWithinATensor(t *testing.T) {
	const rows, size = 1 << 15, 1 << 15 * 64 * 4
	for _, ask := range []func(*Loader){
		func(l *Loader) { l.Table("w.weight", rows, 64) },
		func(l *Loader) { l.Lookup("w.weight", rows, 64) },
		func(l *Loader) { l.Linear(64, false, Part{Name: "w", Rows: rows}) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		data := &cancellingReader{ReaderAt: bytes.NewReader(make([]byte, size)), cancel: cancel}
		l := new(Source).newLoader(ctx, "")
		l.tensors["w.weight"] = fromSafetensors(safetensors.Tensor{Name: "w", DType: "F32", Shape: []int64{rows, 64}, Data: data})
		ask(l)
		if err := l.Finish(nil); !errors.Is(err, context.Canceled) || data.read.Load() > size/8 {
			t.Errorf("%v, after %d bytes", err, data.read.Load())
		}
	}
}

// What is allocated in all bounds the peak, whenever the collector runs.
func TestMemoryStaysNearTheWeights(t *testing.T) {
	const layers, width, words = 128, 512, 8192
	pool := nn.NewPool(4)
	defer pool.Close()
	zeros := bytes.NewReader(make([]byte, words*width*2))
	tensors := []safetensors.Tensor{{Name: "words", DType: "BF16", Shape: []int64{words, width}, Data: zeros}}
	for i := range layers {
		name := fmt.Sprint(i, ".weight")
		tensors = append(tensors, safetensors.Tensor{Name: name, DType: "BF16", Shape: []int64{width, width}, Data: zeros})
	}
	for weights, format := range map[string]quant.Format{"": quant.BF16, "q8_0": quant.Q8_0} {
		l := loadTensors(t, Options{Weights: weights, Pool: pool}, tensors...)
		used := modeltest.Allocated(func() {
			l.Lookup("words", words, width)
			for i := range layers {
				l.Linear(width, false, Part{Name: fmt.Sprint(i), Rows: width})
			}
			modeltest.Must(t, l.Finish(nil))
		})
		if size := sizeOf(format, (words+layers*width)*width); float64(used) > 1.2*float64(size) {
			t.Errorf("%v: %d bytes were allocated for weights of %d", format, used, size)
		}
	}
}

// loadAll asks for each tensor in the shape that it has.
func loadAll(ctx context.Context, name string, o Options) (kept []any, err error) {
	source, err := Open(ctx, name, o)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	l, err := source.Weights(ctx)
	if err != nil {
		return nil, err
	}
	for name := range l.tensors {
		switch shape := l.Shape(name); {
		case len(shape) == 1:
			kept = append(kept, l.Vector(shape[0], name))
		case len(shape) == 2 && strings.Contains(name, "emb"):
			kept = append(kept, l.Table(name, shape[0], shape[1]))
		case len(shape) == 2:
			kept = append(kept, l.Linear(shape[1], false, Part{Name: strings.TrimSuffix(name, ".weight"), Rows: shape[0]}))
		}
	}
	return kept, l.Finish(regexp.MustCompile(""))
}

func TestMutations(t *testing.T) {
	a, b := modeltest.Random("a.weight", "BF16", 2, 32), modeltest.Random("b", "F32", 32)
	pieces := slices.Concat(modeltest.Extremes, modeltest.JSONPieces)
	modeltest.Fuzz(t, 3000, ggufFS(inGGUF(t, quant.Q4_0, a), inGGUF(t, quant.Q8_0, b))["m.gguf"].Data, pieces, func(data []byte) error {
		_, err := loadAll(t.Context(), "m.gguf", Options{FS: fstest.MapFS{"m.gguf": {Data: data}}})
		return err
	})
	modeltest.Fuzz(t, 3000, modeltest.Safetensors(t, a, b), pieces, func(data []byte) error {
		_, err := loadAll(t.Context(), ".", Options{Weights: "q4_0", FS: fstest.MapFS{"model.safetensors": {Data: data}}})
		return err
	})
}

// BenchmarkLoad loads the model that HILO_LOAD names, on as many threads as -cpu gives. Its rate counts the file's bytes.
func BenchmarkLoad(b *testing.B) {
	name := os.Getenv("HILO_LOAD")
	if name == "" {
		b.Skip("set HILO_LOAD to a model's name, folder or GGUF file")
	}
	for _, weights := range []string{"", "q8_0", "q4_0"} {
		b.Run("weights="+weights, func(b *testing.B) {
			if weights != "" && strings.HasSuffix(name, ".gguf") {
				b.Skip("a GGUF file is timed as it is stored")
			}
			pool := nn.NewPool(0)
			defer pool.Close()
			var size int64
			for _, t := range load(b, name, Options{}).tensors {
				size += t.storedSize(t.len())
			}
			b.SetBytes(size)
			for b.Loop() {
				_, err := loadAll(b.Context(), name, Options{Weights: weights, Pool: pool})
				modeltest.Must(b, err)
			}
		})
	}
}
