package direct

import (
	"unsafe"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// A plan is how a convolution is cut. It never changes a result.
type plan struct {
	blocking
	down, across int // tasks
}

// blocking is the sizes in which a task works.
type blocking struct {
	blockDepth, blockPanels int
	bandPixels              int
	widens, keepsOld        bool // whether it needs room for a block in float32, and for a band's old results
}

const (
	tasksPerWorker = 4

	deepestBlock = 512
	blockBytes   = 128 << 10 // This block and the next, which is prefetched, take half of a small second cache.
	widestBlock  = 64        // panels
	mostStrips   = 256       // in a block

	bandBytes         = 128 << 10 // of a band's results in one block
	lowestBand        = 192       // Fetching a block of weights then takes a small part of the time.
	tallestBand       = 2048
	tallestReusedBand = 384 // Its table of pixels stays in the first cache.
)

func isHalf[W product.Weight]() bool { return unsafe.Sizeof(W(0)) == 2 }

func (s *Shape) blocking(widens, keepsOld bool) blocking {
	b := blocking{widens: widens, keepsOld: keepsOld}
	blocks := max(layout.CeilDiv(s.depth, deepestBlock), 1)
	b.blockDepth = max(layout.RoundUp(layout.CeilDiv(s.depth, blocks), scalar.RunUnroll), 1)
	fitting := blockBytes / (b.blockDepth * layout.CacheLine) / layout.Group * layout.Group
	b.blockPanels = max(min(fitting, widestBlock, mostStrips/s.groupsPerPanel, s.panels), 1)
	b.bandPixels = min(max(bandBytes/(b.blockPanels*layout.CacheLine), lowestBand), tallestBand)
	return b
}

// work is in the multiply-adds of package pool. Few pixels are bound by reading the weights, and a shallow filter by its stores.
func (s *Shape) work(pixels int) float64 {
	const readingPixels, storingSteps = 4, 8
	work := float64(max(pixels, readingPixels)) * float64(s.panels*layout.Panel) * float64(s.depth+storingSteps)
	if s.groupsPerPanel > 1 {
		work *= 3
	}
	return work
}

// cut makes about so many tasks. Cutting between pixels costs each task a pass over the
// weights, and cutting between panels one over the image, so it cuts the larger of the two.
func (p *plan) cut(pixels, panels, workers, tasks int) {
	p.down, p.across = 1, 1
	if tasks <= 1 {
		return
	}
	mostDown, mostAcross := layout.CeilDiv(pixels, layout.TileRows), layout.CeilDiv(panels, layout.Group)
	fewestPixels := lowestBand
	if panels <= p.blockPanels { // The weights are few.
		fewestPixels = 4 * layout.TileRows
	}
	p.down = min(max(pixels/fewestPixels, 1), tasks)
	p.across = min(layout.CeilDiv(tasks, p.down), mostAcross)
	if p.down*p.across >= 4*tasksPerWorker*workers {
		return
	}
	// With so few tasks, each worker should get the same number.
	for across := p.across; 2*across >= p.across && across > 0; across-- {
		if p.down*across%workers == 0 {
			p.across = across
			return
		}
	}
	for p.down*p.across%workers != 0 && p.down < mostDown {
		p.down++
	}
}

// A span is the numbers from first up to end.
type span struct{ first, end int }

func (s span) size() int { return s.end - s.first }

func (s span) within(other span) span { return span{max(s.first, other.first), min(s.end, other.end)} }

// share returns the i-th of count even parts of s. Each but the last is a multiple of the unit.
func (s span) share(i, count, unit int) span {
	units := layout.CeilDiv(s.size(), unit)
	each, spare := units/count, units%count
	start := func(i int) int { return min(s.first+(i*each+min(i, spare))*unit, s.end) }
	return span{start(i), start(i + 1)}
}

// area returns a task's part of the pixels and the panels.
func (p *plan) area(task, pixels, panels int) (span, span) {
	return span{0, pixels}.share(task/p.across, p.down, layout.TileRows), span{0, panels}.share(task%p.across, p.across, layout.Group)
}
