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

	UpperWeight, LowerWeight float32 // for BlendSquares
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

// BlendSquares is BlendPixels on two rows that are Step apart, and then a blend of the two results.
func BlendSquares(dst, x []float32, p *Pixels) {
	for i := range p.Count {
		left, right, weights := x[p.Places[2*i]:], x[p.Places[2*i+1]:], p.Weights[2*i:]
		for c := range p.Channels {
			upper := blendOne(left[c], right[c], weights[0], weights[1])
			lower := blendOne(left[p.Step+c], right[p.Step+c], weights[0], weights[1])
			dst[i*p.DstStride+c] = blendOne(upper, lower, p.UpperWeight, p.LowerWeight)
		}
	}
}

func blendOne(a, b, aWeight, bWeight float32) float32 {
	return exact.FMA32(b, bWeight, float32(a*aWeight))
}

func blend(dst, a, b []float32, aWeight, bWeight float32) {
	for c := range dst {
		dst[c] = blendOne(a[c], b[c], aWeight, bWeight)
	}
}

// StretchStep is the most lanes that a register has.
const StretchStep = 16

// Stretching is the pixels and weights of each output, for a row of one channel that grows.
// Outputs that are n apart have pixels that are at most n apart, and in order.
type Stretching struct {
	Blends                    bool // Otherwise only Left is used.
	Left, Right               []int32
	LeftWeights, RightWeights []float32
	Again                     int // Unless it blends, it also writes a copy this far on, within the capacity of dst.
}

// Stretch is PickPixels or BlendPixels. The length of dst is a multiple of StretchStep, and x has that many elements from any pixel on.
func Stretch(dst, x []float32, s *Stretching) {
	for i := range dst {
		dst[i] = x[s.Left[i]]
		if s.Blends {
			dst[i] = blendOne(dst[i], x[s.Right[i]], s.LeftWeights[i], s.RightWeights[i])
		} else {
			dst[:cap(dst)][s.Again+i] = dst[i]
		}
	}
}

// Doubling is rows of one channel, with no gaps.
type Doubling struct {
	Rows   int     // positive
	Width  int     // at least StretchStep
	Copies int     // 1 or 2
	Halves []int32 // i/2 at each index i below 2*StretchStep
}

// Double writes each row of x so many times, with each of its elements twice.
func Double(dst, x []float32, d *Doubling) {
	for row := range d.Rows * d.Copies {
		doubled := dst[2*row*d.Width:]
		for i, pixel := range x[row/d.Copies*d.Width:][:d.Width] {
			doubled[2*i], doubled[2*i+1] = pixel, pixel
		}
	}
}
