package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// An index keeps vectors in one form.
type index interface {
	add(v vector)
	// scores says how close each row is to the query; higher is closer. If spare is 0, they are the cosines.
	// Otherwise they are estimates, by which a good match is likely to be among spare times as many candidates.
	scores(pool *nn.Pool, query vector) (scores []float32, spare int)
	// tensors drops all but some rows, and returns what -save writes. It may add to the metadata.
	tensors(rows []int, metadata map[string]string) []safetensors.Tensor
}

// An indexForm makes an index with room for some rows. sample gives it typical vectors, if it needs any.
type indexForm func(rows, width int, sample func() ([]vector, error)) (index, error)

// indexes has the values of -index.
var indexes = map[string]indexForm{"f16": newHalfIndex, "int8": newByteIndex, "bits": newBitIndex}

func roomFor[T hilo.Plain](rows, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Cols: cols, Data: nn.MakeLarge[T](nil, rows*cols)}
}

// grow adds a row to m, and returns it.
func grow[T any](m *hilo.Matrix[T]) []T {
	m.Rows++
	return m.Row(m.Rows - 1)
}

// keepRows moves some rows, which are in order, to the top of m, and returns their elements.
func keepRows[T any](m hilo.Matrix[T], rows []int) []T {
	for i, row := range rows {
		copy(m.Row(i), m.Row(row))
	}
	return m.Data[:len(rows)*m.Cols]
}

type halfIndex struct{ vectors hilo.Matrix[hilo.Float16] }

func newHalfIndex(rows, width int, _ func() ([]vector, error)) (index, error) {
	return &halfIndex{roomFor[hilo.Float16](rows, width)}, nil
}

func (x *halfIndex) add(v vector) { copy(grow(&x.vectors), v) }

func (x *halfIndex) scores(pool *nn.Pool, query vector) ([]float32, int) {
	cosines := make([]float32, x.vectors.Rows)
	nn.RowCosine(pool, cosines, x.vectors, query)
	return cosines, 0
}

func (x *halfIndex) tensors(rows []int, _ map[string]string) []safetensors.Tensor {
	kept := keepRows(x.vectors, rows)
	return []safetensors.Tensor{safetensors.NewTensor("vectors", safetensors.F16, kept, int64(len(rows)), int64(x.vectors.Cols))}
}

// centering spends a code's bits on how vectors differ, since a model's all lean one way.
// That keeps their distances, whose order among unit vectors is that of the cosines.
type centering struct{ center, spare []float32 }

func newCentering(width int, sample []vector) centering {
	c := centering{make([]float32, width), make([]float32, width)}
	for _, v := range sample {
		hilo.Convert(c.spare, v)
		vmath.AddScaled(c.center, c.center, c.spare, 1/float64(len(sample)))
	}
	return c
}

// centered returns a slice that is valid until the next call.
func (c centering) centered(v vector) []float32 {
	hilo.Convert(c.spare, v)
	vmath.Sub(c.spare, c.spare, c.center)
	return c.spare
}

func (c centering) beside(dtype safetensors.DType, codes []byte, rows int) []safetensors.Tensor {
	return []safetensors.Tensor{
		safetensors.NewTensor("center", safetensors.F32, c.center, int64(len(c.center))),
		{Name: "vectors", DType: dtype, Shape: []int64{int64(rows), int64(len(codes) / rows)}, Data: bytes.NewReader(codes)},
	}
}

func negated(distances []int32) []float32 {
	scores := make([]float32, len(distances))
	for i, distance := range distances {
		scores[i] = -float32(distance)
	}
	return scores
}

type byteIndex struct {
	centering
	step  float32
	codes hilo.Matrix[int8]
}

func newByteIndex(rows, width int, sample func() ([]vector, error)) (index, error) {
	typical, err := sample()
	x := &byteIndex{centering: newCentering(width, typical), codes: roomFor[int8](rows, width)}
	x.step = 0x1p-20 // for vectors that are all alike
	for _, v := range typical {
		x.step = max(x.step, hilo.ReduceAbsMax(x.centered(v))/100) // which leaves room for others
	}
	return x, err
}

// add never clips: a vector far from the sample makes every code coarser instead.
func (x *byteIndex) add(v vector) {
	centered := x.centered(v)
	if needed := hilo.ReduceAbsMax(centered) / 127; needed > x.step {
		step := max(needed, 2*x.step)
		codes := x.codes.Data[:x.codes.Rows*x.codes.Cols]
		for i, code := range codes {
			codes[i] = int8(math.RoundToEven(float64(float32(code) * x.step / step)))
		}
		x.step = step
	}
	ann.Quantize(grow(&x.codes), centered, x.step, 0)
}

func (x *byteIndex) scores(pool *nn.Pool, query vector) ([]float32, int) {
	code, distances := make([]int8, len(query)), make([]int32, x.codes.Rows)
	ann.Quantize(code, x.centered(query), x.step, 0)
	ann.RowSquaredDistance(pool, distances, x.codes, code)
	return negated(distances), 4
}

func (x *byteIndex) tensors(rows []int, metadata map[string]string) []safetensors.Tensor {
	metadata["step"] = fmt.Sprint(x.step)
	return x.beside("I8", hilo.View[byte](keepRows(x.codes, rows)), len(rows))
}

type bitIndex struct {
	centering
	codes hilo.Matrix[uint64]
}

func newBitIndex(rows, width int, sample func() ([]vector, error)) (index, error) {
	typical, err := sample()
	return &bitIndex{newCentering(width, typical), roomFor[uint64](rows, (width+63)/64)}, err
}

func (x *bitIndex) add(v vector) { ann.SignBits(grow(&x.codes), x.centered(v)) }

func (x *bitIndex) scores(pool *nn.Pool, query vector) ([]float32, int) {
	code, distances := make([]uint64, x.codes.Cols), make([]int32, x.codes.Rows)
	ann.SignBits(code, x.centered(query))
	ann.RowHamming(pool, distances, x.codes, code)
	return negated(distances), 20
}

func (x *bitIndex) tensors(rows []int, _ map[string]string) []safetensors.Tensor {
	words := keepRows(x.codes, rows)
	codes := slices.Grow([]byte(nil), 8*len(words))
	for _, word := range words {
		codes = binary.LittleEndian.AppendUint64(codes, word)
	}
	return x.beside("U8", codes, len(rows))
}
