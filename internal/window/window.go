// Package window is the checked geometry of a kernel that slides over images.
// Convolution and pooling share it.
package window

import (
	"math"
	"math/bits"

	"github.com/hilo/hilo/internal/check"
)

// Spec is conv.Axis, as its caller wrote it.
type Spec struct {
	Size, Kernel, Stride, Dilation, Before, After int
	Ceil                                          bool
}

// Filled returns s with its defaults filled in. It panics if a size is out of range.
// In the result, Span and Size+Before+After+Stride fit an int.
func (s Spec) Filled(function, name string) Spec {
	given := s
	if s == (Spec{}) {
		s.Size, s.Kernel = 1, 1
	}
	if min(s.Size, s.Stride, s.Dilation, s.Before, s.After) < 0 || s.Kernel < 1 {
		panic(given.message(function, name, " has a negative size, or no kernel"))
	}
	s.Stride, s.Dilation = max(s.Stride, 1), max(s.Dilation, 1)
	reach, fits := Product(s.Kernel-1, s.Dilation)
	if !fits || !sumFits(reach, 1) || !sumFits(s.Size, s.Before, s.After, s.Stride) {
		panic(given.message(function, name, " overflows an int"))
	}
	return s
}

func (s Spec) message(function, name, problem string) string {
	return check.Message(function, name, problem, ": Size ", s.Size, ", Kernel ", s.Kernel, ", Stride ", s.Stride,
		", Dilation ", s.Dilation, ", Before ", s.Before, ", After ", s.After)
}

// Span is the distance from the first tap to the last, both included, once the defaults are filled in.
func (s Spec) Span() int { return (s.Kernel-1)*s.Dilation + 1 }

// Axis is a checked Spec. With Ceil, the last window may reach past After, so
// an engine goes by Outputs, and takes all that lies outside the image as padding.
type Axis struct {
	Spec
	Outputs int
}

// Check is Filled, and counts the outputs.
func (s Spec) Check(function, name string) Axis {
	a := Axis{Spec: s.Filled(function, name)}
	room := a.Before + a.Size + a.After - a.Span()
	if a.Ceil {
		room += a.Stride - 1
	}
	if room < 0 {
		return a
	}
	a.Outputs = room/a.Stride + 1
	if a.Ceil && a.Start(a.Outputs-1) >= a.Size {
		a.Outputs--
	}
	return a
}

// Start is the pixel under an output's first tap. It is negative in the padding before the image.
func (a *Axis) Start(output int) int { return output*a.Stride - a.Before }

// Taps returns the taps of an output that lie inside the image. 0 <= first <= end <= Kernel.
func (a *Axis) Taps(output int) (first, end int) {
	return Inside(a.Start(output), a.Dilation, a.Kernel, a.Size)
}

// Reached returns the outputs for which a tap lies inside the image. 0 <= first <= end <= Outputs.
func (a *Axis) Reached(tap int) (first, end int) {
	return Inside(tap*a.Dilation-a.Before, a.Stride, a.Outputs, a.Size)
}

// Interior returns the outputs whose taps all lie inside the image. 0 <= first <= end <= Outputs.
func (a *Axis) Interior() (first, end int) {
	first, _ = a.Reached(0)
	_, end = a.Reached(a.Kernel - 1)
	return first, max(first, end)
}

// Inside returns the range of i, from 0 to count, for which 0 <= start + i*step < size.
func Inside(start, step, count, size int) (first, end int) {
	if start < 0 {
		first = min(stepsToCover(-start, step), count)
	}
	if start < size {
		end = min(stepsToCover(size-start, step), count)
	}
	return first, max(first, end)
}

// stepsToCover rounds a positive distance up, without overflow. Most steps are 1, and division is slow.
func stepsToCover(distance, step int) int {
	if step == 1 {
		return distance
	}
	return (distance-1)/step + 1
}

// Geometry is a checked window, and the number of images that it slides over.
type Geometry struct {
	Y, X   Axis
	Images int
}

// Check panics unless a source and a destination with so many rows hold the same number of whole images.
// In the result, Pixels, Outputs and Taps fit an int.
func Check(function string, y, x Spec, dstRows, xRows int) Geometry {
	g := Geometry{Y: y.Check(function, "Y"), X: x.Check(function, "X")}
	if _, fits := Product(g.Y.Kernel, g.X.Kernel); !fits {
		panic(check.Message(function, "a kernel of ", g.Y.Kernel, " x ", g.X.Kernel, " overflows an int"))
	}
	g.Images = CountImages(function, Images{dstRows, g.Y.Outputs, g.X.Outputs}, Images{xRows, g.Y.Size, g.X.Size})
	return g
}

// Pixels is the number of rows of the source that one image takes.
func (g *Geometry) Pixels() int { return g.Y.Size * g.X.Size }

// Outputs is the number of rows of the destination that one image takes.
func (g *Geometry) Outputs() int { return g.Y.Outputs * g.X.Outputs }

// Taps is the number of pixels in a window.
func (g *Geometry) Taps() int { return g.Y.Kernel * g.X.Kernel }

// Images is a matrix's number of rows, and the size of each image in it.
type Images struct{ Rows, Height, Width int }

// CountImages returns the number of images in x, and panics unless dst has as many.
// Images of no pixels may still have outputs, from their padding: then dst tells their number.
func CountImages(function string, dst, x Images) int {
	inX, inDst := x.count(function, "x"), dst.count(function, "dst")
	if x.Height == 0 || x.Width == 0 {
		return inDst
	}
	if inDst != inX && dst.Height != 0 && dst.Width != 0 {
		panic(check.Message(function, "dst has ", dst.Rows, " rows but should have ", inX, " images of ", dst.Height, " x ", dst.Width))
	}
	return inX
}

func (m Images) count(function, name string) int {
	pixels, fits := Product(m.Height, m.Width)
	if !fits {
		panic(check.Message(function, "an image of ", m.Height, " x ", m.Width, " in ", name, " overflows an int"))
	}
	if m.Rows == 0 {
		return 0
	}
	if pixels == 0 || m.Rows%pixels != 0 {
		panic(check.Message(function, name, " has ", m.Rows, " rows, which are not whole images of ", m.Height, " x ", m.Width))
	}
	return m.Rows / pixels
}

// Product multiplies sizes that are not negative, and reports whether the result fits an int.
func Product(a, b int) (product int, fits bool) {
	high, low := bits.Mul(uint(a), uint(b))
	return int(low), high == 0 && low <= math.MaxInt
}

func sumFits(sizes ...int) bool {
	left := math.MaxInt
	for _, size := range sizes {
		if size > left {
			return false
		}
		left -= size
	}
	return true
}
