package main

import (
	"math/rand/v2"
	"reflect"
	"unsafe"

	"github.com/hilo/hilo"
)

const (
	arenaBytes = 1<<30 + 1<<24 // the largest work; untouched pages cost nothing
	pageBytes  = 4096
	// Each buffer starts 17 cache lines further into a page than the one before, because a load
	// waits for an earlier store whose address has the same low 12 bits.
	staggerBytes = 17 * 64
)

// A buffer is a named array in the arena, the memory that every peer's process maps.
type buffer struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Shape  []int  `json:"shape"`
	Offset int    `json:"offset"`
	end    int
}

func typeName[T any]() string { return reflect.TypeFor[T]().Name() }

// zeros returns a new buffer, which Python statements know by name.
func zeros[T any](b *bench, name string, shape ...int) []T {
	n := 1
	for _, size := range shape {
		n *= size
	}
	start := len(b.buffers) * staggerBytes % pageBytes
	if len(b.buffers) > 0 {
		start += (b.buffers[len(b.buffers)-1].end + pageBytes - 1) &^ (pageBytes - 1)
	}
	end := start + n*int(reflect.TypeFor[T]().Size())
	b.buffers = append(b.buffers, buffer{name, typeName[T](), shape, start, end})
	memory := b.arena[start:end]
	clear(memory)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}

// uniform returns a new buffer of seeded random numbers between lo and hi.
func uniform[T hilo.Format](b *bench, name string, lo, hi float32, shape ...int) []T {
	const period = 1_000_003 // longer buffers repeat, to be quick to fill
	s := zeros[T](b, name, shape...)
	random := rand.New(rand.NewPCG(uint64(len(b.buffers)), 1))
	values := make([]float32, min(len(s), period))
	for i := range values {
		values[i] = lo + (hi-lo)*random.Float32()
	}
	hilo.Convert(s[:len(values)], values)
	for filled := len(values); filled < len(s); {
		filled += copy(s[filled:], s[:filled])
	}
	return s
}

// input is uniform between -1 and 1.
func input[T hilo.Format](b *bench, name string, shape ...int) []T {
	return uniform[T](b, name, -1, 1, shape...)
}

func matrix[T any](data []T, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: len(data) / cols, Cols: cols, Data: data}
}
