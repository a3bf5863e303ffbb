package scalar

import "github.com/hilo/hilo/internal/exact"

// Pixels is a row of outputs, each made of one pixel of x or of two. Places and steps count elements.
type Pixels struct {
	Count, Channels int // both positive
	DstStride       int

	// Each output has two places and two weights, of which a copy uses only the first place.
	// The even forms have just one pair of each, and move the places on by Step.
	Places  []int
	Weights []float32
	Step    int
}

// PickPixels copies a pixel to each output.
func PickPixels(dst, x []float32, p *Pixels) {
	for i := range p.Count {
		copy(dst[i*p.DstStride:][:p.Channels], x[p.Places[2*i]:])
	}
}

// PickEvenly is PickPixels for evenly spaced pixels.
func PickEvenly(dst, x []float32, p *Pixels) {
	for i := range p.Count {
		copy(dst[i*p.DstStride:][:p.Channels], x[p.Places[0]+i*p.Step:])
	}
}

// BlendPixels sets each output to a weighted sum of two pixels.
func BlendPixels(dst, x []float32, p *Pixels) {
	for i := range p.Count {
		blend(dst[i*p.DstStride:][:p.Channels], x[p.Places[2*i]:], x[p.Places[2*i+1]:], p.Weights[2*i], p.Weights[2*i+1])
	}
}

// BlendEvenly is BlendPixels for evenly spaced pixels with the same weights.
func BlendEvenly(dst, x []float32, p *Pixels) {
	for i := range p.Count {
		blend(dst[i*p.DstStride:][:p.Channels], x[p.Places[0]+i*p.Step:], x[p.Places[1]+i*p.Step:], p.Weights[0], p.Weights[1])
	}
}

func blend(dst, a, b []float32, aWeight, bWeight float32) {
	for c := range dst {
		dst[c] = exact.FMA32(b[c], bWeight, float32(a[c]*aWeight))
	}
}
