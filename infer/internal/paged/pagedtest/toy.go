// Package pagedtest has a toy decoder for tests of the cache. Its output is a hash of all that its layers
// may see, so a wrong page, window or state changes it, and it can also be computed without a cache.
package pagedtest

import (
	"math"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/nn"
)

// Shapes has each mix of layers. A state is as large as a few pages.
var Shapes = map[string]paged.Shape{
	"full":              Shape(paged.Full),
	"sliding":           Shape(paged.Sliding, paged.Sliding),
	"recurrent":         Shape(paged.Recurrent, paged.Recurrent),
	"sliding+full":      Shape(paged.Sliding, paged.Full, paged.Sliding),
	"recurrent+full":    Shape(paged.Recurrent, paged.Full, paged.Recurrent),
	"recurrent+sliding": Shape(paged.Recurrent, paged.Sliding),
	"all":               Shape(paged.Sliding, paged.Recurrent, paged.Full, paged.Sliding, paged.Full),
}

// Shape returns the toy's shape for those layers.
func Shape(layers ...paged.Kind) paged.Shape {
	return paged.Shape{Format: paged.Formats["f32"], Layers: layers, Width: 1, Window: 40, State: 70}
}

// Every hash is exact in a float32, and so is the sum of a long text's values.
const hashes, values = 1000003, 61

func mix(a, b int) int { return int((int64(a)*31 + int64(b) + 1) * 7919 % hashes) }

// seen returns how many tokens the one at a position sees.
func seen(s paged.Shape, kind paged.Kind, position int) int {
	if kind == paged.Sliding {
		return min(position+1, s.Window)
	}
	return position + 1
}

// Want returns the output after each of a text's tokens.
func Want(s paged.Shape, tokens []int) []int {
	x, sums := slices.Clone(tokens), make([]int, len(tokens)+1)
	for _, kind := range s.Layers {
		state := 0
		for i := range x {
			if kind == paged.Recurrent {
				state = mix(state, x[i])
				x[i] = mix(x[i], 2*state)
				continue
			}
			sums[i+1] = sums[i] + mix(x[i], i)%values
			x[i] = mix(x[i], sums[i+1]-sums[i+1-seen(s, kind, i)])
		}
	}
	return x
}

// A Part is one text's share of a step.
type Part struct {
	Tokens   []int
	Position int
}

// Step returns the output after each token of the parts. It stops before a layer if halt says so, and then returns nil.
func Step(s paged.Shape, store *paged.Store, parts []Part, halt func(layer int) bool) []int {
	var x, positions, owners, counts []int
	for i, part := range parts {
		x, counts = append(x, part.Tokens...), append(counts, len(part.Tokens))
		for j := range part.Tokens {
			positions, owners = append(positions, part.Position+j), append(owners, i)
		}
	}
	column := func() hilo.Matrix[float32] {
		return hilo.Matrix[float32]{Rows: len(x), Cols: 1, Data: make([]float32, len(x))}
	}
	for layer, kind := range s.Layers {
		if halt(layer) {
			return nil
		}
		if kind == paged.Recurrent {
			for row := range x {
				state := store.State(layer, owners[row])
				first, last := &state[0], &state[s.State-1]
				*first, *last = float32(mix(int(*first), x[row])), float32(mix(int(*last), x[row]))
				x[row] = mix(x[row], int(*first+*last))
			}
			continue
		}
		for row := range x {
			store.Put(layer, row, []float32{0}, []float32{float32(mix(x[row], positions[row]) % values)})
		}
		means := column() // since all scores are zero
		store.Attend(nil, layer, means, column(), counts, nn.AttentionOptions{Heads: 1})
		for row, mean := range means.Data {
			x[row] = mix(x[row], int(math.Round(float64(mean)*float64(seen(s, kind, positions[row])))))
		}
	}
	return x
}
