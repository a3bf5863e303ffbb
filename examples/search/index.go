package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/examples/internal/safetensors"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// An index keeps the lines' vectors in one form.
type index interface {
	add(v vectors)
	// candidates returns the rows among which the n best are likely to be, and their cosines if it knows them.
	candidates(pool *nn.Pool, query []hilo.Float16, n int) (rows []int, cosines []float32)
	// tensors is what -save writes. It may add to the metadata.
	tensors(metadata map[string]string) []safetensors.Tensor
}

// indexes has the values of -index.
var indexes = map[string]func(rows, width int) index{
	"f16":  func(rows, width int) index { return &halfIndex{roomFor[hilo.Float16](rows, width)} },
	"int8": func(rows, width int) index { return &byteIndex{codes: roomFor[int8](rows, width)} },
	"bits": func(rows, width int) index { return &bitIndex{codes: roomFor[uint64](rows, (width+63)/64)} },
}

func roomFor[T any](rows, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Cols: cols, Data: make([]T, rows*cols)}
}

// grow adds a row to m, and returns it.
func grow[T any](m *hilo.Matrix[T]) []T {
	m.Rows++
	return m.Row(m.Rows - 1)
}

type halfIndex struct{ all vectors }

func (x *halfIndex) add(v vectors) {
	for i := range v.Rows {
		copy(grow(&x.all), v.Row(i))
	}
}

func (x *halfIndex) candidates(pool *nn.Pool, query []hilo.Float16, n int) (rows []int, cosines []float32) {
	return bestByCosine(pool, x.all, query, n)
}

func bestByCosine(pool *nn.Pool, v vectors, query []hilo.Float16, n int) (rows []int, cosines []float32) {
	all, rows := make([]float32, v.Rows), make([]int, min(n, v.Rows))
	nn.RowCosine(pool, all, v, query)
	nn.TopK(rows, all)
	for _, i := range rows {
		cosines = append(cosines, all[i])
	}
	return rows, cosines
}

func (x *halfIndex) tensors(map[string]string) []safetensors.Tensor {
	return []safetensors.Tensor{safetensors.NewTensor("vectors", safetensors.F16, x.all.Data, int64(x.all.Rows), int64(x.all.Cols))}
}

// centering spends a code's bits on how vectors differ, since a model's all lean one way.
// That keeps their distances, whose order among unit vectors is that of the cosines.
type centering struct {
	center []float32 // the mean of the first vectors that were added
	spare  []float32
}

func (c *centering) train(v vectors) {
	c.center, c.spare = make([]float32, v.Cols), make([]float32, v.Cols)
	for i := range v.Rows {
		hilo.Convert(c.spare, v.Row(i))
		vmath.AddScaled(c.center, c.center, c.spare, 1/float64(v.Rows))
	}
}

// centered returns a slice that is valid until the next call.
func (c *centering) centered(x []hilo.Float16) []float32 {
	hilo.Convert(c.spare, x)
	vmath.Sub(c.spare, c.spare, c.center)
	return c.spare
}

func (c *centering) beside(dtype safetensors.DType, codes []byte, rows int) []safetensors.Tensor {
	return []safetensors.Tensor{
		safetensors.NewTensor("center", safetensors.F32, c.center, int64(len(c.center))),
		{Name: "vectors", DType: dtype, Shape: []int64{int64(rows), int64(len(codes) / rows)}, Data: bytes.NewReader(codes)},
	}
}

// nearest takes spare candidates for each of the n that are wanted, and for at least 10.
func nearest(distances []int32, n, spare int) []int {
	rows := make([]int, min(max(min(n, len(distances)), 10)*spare, len(distances)))
	ann.BottomK(rows, distances)
	return rows
}

type byteIndex struct {
	centering
	step  float32
	codes hilo.Matrix[int8]
}

func (x *byteIndex) add(v vectors) {
	if x.center == nil {
		x.train(v)
		x.step = 0x1p-20 // for vectors that are all alike
		for i := range v.Rows {
			x.step = max(x.step, hilo.ReduceAbsMax(x.centered(v.Row(i)))/127)
		}
	}
	for i := range v.Rows {
		ann.Quantize(grow(&x.codes), x.centered(v.Row(i)), x.step, 0)
	}
}

func (x *byteIndex) candidates(pool *nn.Pool, query []hilo.Float16, n int) ([]int, []float32) {
	code, distances := make([]int8, len(query)), make([]int32, x.codes.Rows)
	ann.Quantize(code, x.centered(query), x.step, 0)
	ann.RowSquaredDistance(pool, distances, x.codes, code)
	return nearest(distances, n, 4), nil
}

func (x *byteIndex) tensors(metadata map[string]string) []safetensors.Tensor {
	metadata["step"] = fmt.Sprint(x.step)
	return x.beside("I8", hilo.View[byte](x.codes.Data), x.codes.Rows)
}

type bitIndex struct {
	centering
	codes hilo.Matrix[uint64]
}

func (x *bitIndex) add(v vectors) {
	if x.center == nil {
		x.train(v)
	}
	for i := range v.Rows {
		ann.SignBits(grow(&x.codes), x.centered(v.Row(i)))
	}
}

func (x *bitIndex) candidates(pool *nn.Pool, query []hilo.Float16, n int) ([]int, []float32) {
	code, distances := make([]uint64, x.codes.Cols), make([]int32, x.codes.Rows)
	ann.SignBits(code, x.centered(query))
	ann.RowHamming(pool, distances, x.codes, code)
	return nearest(distances, n, 20), nil
}

func (x *bitIndex) tensors(map[string]string) []safetensors.Tensor {
	codes := slices.Grow([]byte(nil), 8*len(x.codes.Data))
	for _, word := range x.codes.Data {
		codes = binary.LittleEndian.AppendUint64(codes, word)
	}
	return x.beside("U8", codes, x.codes.Rows)
}
