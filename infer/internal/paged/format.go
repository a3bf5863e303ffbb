package paged

import (
	"encoding/binary"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

// A Format is the type of keys and values.
type Format struct {
	bytes  int
	put    func(data []byte, at int, row []float32)
	attend func(pool *nn.Pool, dst, queries hilo.Matrix[float32], from layerPages, batch []nn.Sequence, o nn.AttentionOptions)
}

// Formats has each format by its name.
var Formats = map[string]Format{"f16": formatOf[hilo.Float16](), "bf16": formatOf[hilo.BFloat16](), "f32": formatOf[float32]()}

func formatOf[W nn.Weight]() Format { return Format{binary.Size(W(0)), put[W], attend[W]} }

// layerPages is one layer's share of the pages of its kind.
type layerPages struct {
	data                        []byte
	width, stride, layers, rank int
}

func put[W nn.Weight](data []byte, at int, row []float32) {
	hilo.Convert(hilo.View[W](data)[at:][:len(row)], row)
}

func attend[W nn.Weight](pool *nn.Pool, dst, queries hilo.Matrix[float32], from layerPages, batch []nn.Sequence, o nn.AttentionOptions) {
	data, block := hilo.View[W](from.data), Rows*from.stride
	// Each matrix has all rows from the layer's block in the first page on.
	rows := len(data)/from.stride - (2*from.layers-1)*Rows
	keys := hilo.Matrix[W]{Rows: rows, Cols: from.width, Stride: from.stride, Data: data[2*from.rank*block:]}
	values := hilo.Matrix[W]{Rows: rows, Cols: from.width, Stride: from.stride, Data: keys.Data[block:]}
	nn.AttentionBatch(pool, dst, queries, keys, values, Rows, batch, o)
}
