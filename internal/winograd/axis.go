package winograd

import (
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/window"
)

// The method takes no axis beyond these.
const (
	mostTaps     = 16
	mostStride   = 2
	mostDilation = 1 << 12
	mostSegments = 6
)

// An axis cuts the outputs into tiles, and the taps into segments.
//
// F(4, 3) needs the next output's pixels to be those of the next tap. So with a dilation, a tile takes every so-manyth output,
// and the outputs between belong to other phases. With a stride, a segment takes every so-manyth tap.
type axis struct {
	direct.Axis
	kernel              int
	flat                bool // It has one tap, and is not transformed: a tile has one output and one plane.
	outputStep, tapStep int
	phases, tiles       int // The tiles are those of each phase. In later phases, the last may be empty.
	segmentCount        int
	segmentRoom         [mostSegments]segment // The first has the most taps.
}

// A segment is up to three taps.
type segment struct{ firstTap, taps int }

// plan reports whether the axis is within the method's limits.
func (a *axis) plan(d direct.Axis, kernel int, flat bool) bool {
	a.Axis, a.kernel, a.flat = d, kernel, flat
	if d.Outputs == 0 || d.Stride > mostStride || d.Dilation > mostDilation {
		return false
	}
	a.outputStep, a.tapStep = d.Dilation, d.Stride
	if d.Dilation%d.Stride == 0 {
		a.outputStep, a.tapStep = d.Dilation/d.Stride, 1
	}
	if flat {
		a.outputStep = 1
	}
	a.phases, a.tiles = min(a.outputStep, d.Outputs), layout.CeilDiv(a.outputsFrom(0), a.side())
	for residue := range min(a.tapStep, kernel) {
		for tap := residue; tap < kernel; tap += scalar.WinogradTaps * a.tapStep {
			a.segmentRoom[a.segmentCount] = segment{tap, min(layout.CeilDiv(kernel-tap, a.tapStep), scalar.WinogradTaps)}
			a.segmentCount++
		}
	}
	return true
}

func (a *axis) segments() []segment { return a.segmentRoom[:a.segmentCount] }

// side is the number of outputs in a whole tile.
func (a *axis) side() int {
	if a.flat {
		return 1
	}
	return tileSide
}

// allPlanes counts the planes, and livePlanes returns those in which a segment's taps are not zero.
func (a *axis) allPlanes() int {
	if a.flat {
		return 1
	}
	return planes
}

func (a *axis) livePlanes(s segment) (first, end int) {
	if a.flat {
		return 0, 1
	}
	return scalar.LivePlanes(s.taps)
}

// products counts the live planes of all the segments.
func (a *axis) products() (count int) {
	for _, s := range a.segments() {
		first, end := a.livePlanes(s)
		count += end - first
	}
	return count
}

// directProducts counts the taps of all the outputs that lie inside the image.
func (a *axis) directProducts() (count int64) {
	for tap := range a.kernel {
		first, end := window.Inside(a.Start+tap*a.Dilation, a.Stride, a.Outputs, a.Size)
		count += int64(end - first)
	}
	return count
}

// outputsFrom counts an output and the later ones of its phase.
func (a *axis) outputsFrom(output int) int {
	return max(layout.CeilDiv(a.Outputs-output, a.outputStep), 0)
}

// A stretch is neighbouring outputs of one phase, from the start of a tile on.
type stretch struct{ first, outputs int }

// stretch returns the outputs of a tile, and of the next that are its neighbours, up to so many tiles. It returns their number too.
// The tiles are numbered phase by phase within sections, so that the phases find a long signal's pages still at hand.
func (a *axis) stretch(tile, most int) (s stretch, tiles int) {
	before := tile / (a.phases * mostTiles) * mostTiles // in each phase
	tile -= before * a.phases
	section := min(a.tiles-before, mostTiles)
	first := tile/section + (before+tile%section)*a.side()*a.outputStep
	tiles = min(most, section-tile%section)
	return stretch{first, min(a.outputsFrom(first), tiles*a.side())}, tiles
}

// part returns those outputs of s that are in a range of its tiles.
func (a *axis) part(s stretch, first, end int) stretch {
	return stretch{s.first + first*tileSide*a.outputStep, min(s.outputs, end*tileSide) - first*tileSide}
}

// pixelStep lies between the pixels of a tile.
func (a *axis) pixelStep() int { return a.outputStep * a.Stride }

// pixels returns the first pixel that a stretch's tiles take for a segment, and the range of their pixels that count.
// The others are zeros: they lie outside the image, or are only for outputs that a last tile lacks.
func (a *axis) pixels(s stretch, seg segment) (origin, first, end int) {
	origin = a.Start + s.first*a.Stride + seg.firstTap*a.Dilation
	count := s.outputs + seg.taps - 1
	if seg.taps == 1 && !a.flat { // It is the middle one of three.
		origin, count = origin-a.pixelStep(), count+1
	}
	if s.outputs%tileSide == 0 { // Pixels past those taps reach only dead planes, and a tile with no zeros is faster.
		count = s.outputs + scalar.WinogradTaps - 1
	}
	first, end = window.Inside(origin, a.pixelStep(), count, a.Size)
	return origin, first, end
}

// under returns the first pixel under a stretch's windows, and their number. They are a dilation apart.
func (a *axis) under(s stretch) (origin, count int) {
	return a.Start + s.first*a.Stride, a.reach(s.outputs)
}

// reach counts the pixels under so many neighbouring windows.
func (a *axis) reach(outputs int) int { return (outputs-1)*a.tapStep + a.kernel }

// dst returns the pixel of the result that a stretch starts at, and the step to the next.
func (a *axis) dst(s stretch) (first, step int) {
	return a.DstFirst + s.first*a.DstStep, a.outputStep * a.DstStep
}

// only returns the axis of a stretch's outputs alone.
func (a *axis) only(s stretch) direct.Axis {
	d := a.Axis
	d.Outputs, d.Start, d.Stride = s.outputs, a.Start+s.first*a.Stride, a.pixelStep()
	d.DstFirst, d.DstStep = a.dst(s)
	return d
}
