package nn_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

type readerFunc func(dst []byte, offset int64) (int, error)

func (f readerFunc) ReadAt(dst []byte, offset int64) (int, error) { return f(dst, offset) }

func inAnyFormat(random *rand.Rand, f quant.Format, rows, cols int) quant.Matrix {
	m := quant.Matrix{Format: f, Rows: rows, Cols: cols}
	encode := map[quant.Format]func([]byte, []float32, binary.ByteOrder){
		quant.F32: hilo.Encode[float32, float32], quant.F16: hilo.Encode[hilo.Float16, float32],
		quant.BF16: hilo.Encode[hilo.BFloat16, float32],
	}[f]
	if encode == nil {
		return smallBlocks(random, f, rows, cols)
	}
	_, size := f.Block()
	m.Data = make([]byte, rows*cols*size)
	encode(m.Data, normals(random, rows*cols), binary.LittleEndian)
	return m
}

func checkPackFrom(t *testing.T, pool *nn.Pool, matrices ...quant.Matrix) {
	var stored []nn.StoredMatrix
	var unread atomic.Int64
	unread.Add(int64(len(matrices[0].Data))) // It is also a stack of its own.
	for _, m := range matrices {
		unread.Add(int64(len(m.Data)))
		data := readerFunc(func(dst []byte, at int64) (int, error) {
			if rowBytes := len(m.Data) / m.Rows; len(dst)%rowBytes != 0 || int(at)%rowBytes != 0 {
				t.Errorf("%d bytes from %d on are not whole rows of %d", len(dst), at, rowBytes)
			}
			unread.Add(-int64(len(dst)))
			return copy(dst, m.Data[at:]), io.EOF // A reader may say that along with its last bytes.
		})
		stored = append(stored, nn.StoredMatrix{Format: m.Format, Rows: m.Rows, Cols: m.Cols, Data: data})
	}
	packed, err := nn.PackFrom(pool, stored[:1], nil, stored)
	want, what := dequantized(matrices...), fmt.Sprint(matrices[0].Format, " of ", matrices[0].Rows, " x ", matrices[0].Cols)
	if err != nil || unread.Load() != 0 {
		t.Fatalf("%s: %v, with %d bytes unread", what, err, unread.Load())
	}
	w := packed[2]
	if out, in := w.Dims(); out != len(want) || in != matrices[0].Cols {
		t.Fatalf("%s became %d x %d", what, out, in)
	}
	for i, row := range want {
		kt.Equal(t, what, result(len(row), func(dst []float32) { w.Row(dst, i) }), row)
	}
	x := oneRow(normals(kt.Random(), matrices[0].Cols))
	kt.Equal(t, "a product by "+what, linearOf(nil, x, w), linearOf(nil, x, nn.PackQuantized(matrices...)))
	kt.Equal(t, "a product by the first of "+what, linearOf(nil, x, packed[0]), linearOf(nil, x, nn.PackQuantized(matrices[0])))
}

func TestPackFromFloatFormats(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	for _, f := range []quant.Format{quant.F32, quant.F16, quant.BF16} {
		checkPackFrom(t, nil, inAnyFormat(random, f, 3, 17), inAnyFormat(random, f, 0, 17), inAnyFormat(random, f, 32, 17))
		checkPackFrom(t, nil, inAnyFormat(random, f, 0, 5))
		checkPackFrom(t, nil, inAnyFormat(random, f, 5, 0))
		if !testing.Short() {
			checkPackFrom(t, pool, inAnyFormat(random, f, 333, 300), inAnyFormat(random, f, 1, 300), inAnyFormat(random, f, 130, 300))
			checkPackFrom(t, pool, inAnyFormat(random, f, 50, 2600)) // One panel is more than a piece.
		}
	}
}

func TestPackFromBlocks(t *testing.T) {
	random, pool := kt.Random(), newPool(t, 3)
	checkPackFrom(t, nil, smallBlocks(random, quant.Q4_0, 5, 32), smallBlocks(random, quant.Q4_0, 30, 32),
		smallBlocks(random, quant.Q8_0, 1, 32))
	if testing.Short() {
		return
	}
	for _, f := range blockFormats {
		other := pick(random, blockFormats...)
		checkPackFrom(t, pool,
			smallBlocks(random, f, 401, 1024), smallBlocks(random, other, 0, 1024),
			smallBlocks(random, f, 9, 1024), smallBlocks(random, other, 70, 1024))
	}
}

func TestPackFromStopsAtTheEarliestError(t *testing.T) {
	const rows, cols = 4096, 64
	for _, pool := range []*nn.Pool{nil, newPool(t, 4)} {
		var failures atomic.Int64
		failing := readerFunc(func(dst []byte, at int64) (int, error) {
			if at < 200<<10 {
				return len(dst), nil
			}
			failures.Add(1)
			return 0, fmt.Errorf("at %d KiB", at>>10)
		})
		w, err := nn.PackFrom(pool, []nn.StoredMatrix{{Format: quant.F32, Rows: rows, Cols: cols, Data: failing}})
		if w != nil || fmt.Sprint(err) != "at 256 KiB" || pool == nil && failures.Load() != 1 {
			t.Errorf("got %v after %d failures", err, failures.Load())
		}
	}
	short := nn.StoredMatrix{Format: quant.Q8_0, Rows: 2, Cols: 32, Data: bytes.NewReader(make([]byte, 2*34-1))}
	if _, err := nn.PackFrom(nil, []nn.StoredMatrix{short}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a byte is missing: %v", err)
	}
}

func TestPackFromKeepsNoCopy(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a matrix of many pieces")
	}
	const rows, cols, size = 4096, 1024, 4096 * 1024 / 32 * 18
	zeros := readerFunc(func(dst []byte, _ int64) (int, error) {
		clear(dst)
		return len(dst), nil
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := nn.PackFrom(nil, []nn.StoredMatrix{{Format: quant.Q4_0, Rows: rows, Cols: cols, Data: zeros}})
	runtime.ReadMemStats(&after)
	if ratio := float64(after.TotalAlloc-before.TotalAlloc) / size; err != nil || ratio > 1.15 {
		t.Errorf("%v, with %.2fx the weights allocated", err, ratio)
	}
}

func TestPackFromMisuse(t *testing.T) {
	unread := readerFunc(func([]byte, int64) (int, error) { panic("read before the checks") })
	m := func(f quant.Format, rows, cols int) nn.StoredMatrix {
		return nn.StoredMatrix{Format: f, Rows: rows, Cols: cols, Data: unread}
	}
	for words, w := range map[string][]nn.StoredMatrix{
		"lacks the format 999": {m(999, 1, 32)},
		"negative size":        {m(quant.F32, -1, 32)},
		"not whole Q4_0":       {m(quant.Q4_0, 1, 33)},
		"overflows an int":     {m(quant.F32, math.MaxInt/2, 4)},
		"should be 1 x 32":     {m(quant.Q4_0, 1, 32), m(quant.Q4_0, 1, 64)},
		"floats mix with no":   {m(quant.Q4_0, 1, 32), m(quant.F16, 1, 32)},
		"nil Data":             {{Format: quant.F32, Rows: 1, Cols: 1}},
	} {
		kt.Panics(t, func() { nn.PackFrom(nil, w) }, "nn.PackFrom", words)
	}
}

func ExamplePackFrom() {
	file := make([]byte, 2*3*2) // An os.File, or a tensor's Data in packages gguf and safetensors, is read the same way.
	hilo.Encode[hilo.Float16](file, []float32{1, 2, 3, 4, 5, 6}, binary.LittleEndian)

	w, err := nn.PackFrom(nil, []nn.StoredMatrix{{Format: quant.F16, Rows: 2, Cols: 3, Data: bytes.NewReader(file)}})
	if err != nil {
		panic(err)
	}
	row := make([]float32, 3)
	w[0].Row(row, 1)
	fmt.Println(row)
	// Output: [4 5 6]
}
