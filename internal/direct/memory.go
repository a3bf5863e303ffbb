package direct

import (
	"unsafe"

	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
)

// memory is a task's scratch, in parts. Its size depends on the filter, and not on the image.
type memory struct {
	ySegments, xSegments []segment
	classes              []class
	pixels               []scalar.OutputPixel
	runs                 []scalar.TapRun
	strips               []scalar.Strip
	widened              []float32 // a block of halves
	partial              []float32 // a band's unfinished sums
	old                  []float32 // a band's old results
}

// An arena hands out scratch in whole cache lines. Without any, it only counts.
type arena struct {
	scratch []float32
	used    int
}

func take[T any](a *arena, n int) []T {
	first := a.used
	a.used += layout.RoundUp(n*int(unsafe.Sizeof(*new(T))), layout.CacheLine) / floatBytes
	if a.scratch == nil || n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(format.Address(a.scratch[first:a.used])), n)
}

const floatBytes = 4

func (b *blocking) divide(a *arena, s *Shape) (m memory) {
	band, strips := layout.RoundUp(b.bandPixels, layout.TileRows), b.blockPanels*s.groupsPerPanel
	m.ySegments, m.xSegments = take[segment](a, mostSegments(s.Ky)), take[segment](a, mostSegments(s.Kx))
	m.classes = take[class](a, min(band, min(band, mostSegments(s.Ky))*min(band, mostSegments(s.Kx))))
	m.pixels = take[scalar.OutputPixel](a, band)
	m.runs = take[scalar.TapRun](a, min(s.Ky*s.Kx, b.blockDepth)+1)
	m.strips = take[scalar.Strip](a, strips)
	if b.widens {
		m.widened = take[float32](a, b.blockPanels*b.widenedStride())
	}
	if s.depth > b.blockDepth {
		m.partial = take[float32](a, band*strips*layout.Panel)
	}
	if b.keepsOld {
		m.old = take[float32](a, band*b.blockPanels*layout.Panel)
	}
	return m
}

// widenedStride has a spare row, as the packed panels do.
func (b *blocking) widenedStride() int { return (b.blockDepth + 1) * layout.Panel }

// scratch counts the elements that a task needs.
func (b *blocking) scratch(s *Shape) int {
	var a arena
	b.divide(&a, s)
	return a.used
}

// MostScratch is what [Convolution.ComputeIn] needs, for any image and any epilogue.
func (w *Weights[W]) MostScratch() int {
	b := w.blocking(isHalf[W](), true)
	return b.scratch(&w.Shape)
}
