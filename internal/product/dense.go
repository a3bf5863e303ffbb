package product

import (
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/scalar"
)

// Layout says how a right side of floats is stored.
type Layout int

const (
	ByRows    Layout = iota // depth x columns
	ByColumns               // columns x depth
	inPanels                // as in a Packed
)

// Right is a right side of floats.
type Right[W format.Float] struct {
	Data   []W
	Stride int // between rows, or between columns if it is ByColumns
	Layout Layout

	panelStride, groupStride int // if it is inPanels: see scalar.Tiles
}

func (r *Right[W]) panelAt(panel int) int { return scalar.PanelAt(panel, r.panelStride, r.groupStride) }

// inOneRun reports whether the rows of a group's panels lie side by side.
func (r *Right[W]) inOneRun() bool { return r.panelStride == layout.Panel }

// Dense is a product whose right side lies in the caller's matrix.
type Dense[T format.Real, W format.Float] struct {
	Product[T]
	B Right[W]
}

// Compute takes the product.
func (d *Dense[T, W]) Compute(p *pool.Pool) {
	if computeSmall(&d.Product, &d.B) {
		return
	}
	team := p.Begin(d.work())
	defer team.End()
	scratch := d.planFloats(d.B.Layout, shareOf(team, floatTasksPerWorker))
	pool.Execute(team, d, d.tasks(), scratch)
}

// ComputeIn takes the product on this goroutine, with MostScratch elements of scratch. A must not be transposed.
func (d *Dense[T, W]) ComputeIn(scratch []float32) {
	if computeSmall(&d.Product, &d.B) {
		return
	}
	d.planFloats(d.B.Layout, alone)
	for task := range d.tasks() {
		d.Run(task, 0, scratch)
	}
}

// MostScratch bounds the scratch of a float32 product with so many rows and columns.
func MostScratch(rows, cols int) int {
	rows = layout.RoundUp(rows, layout.TileRows)
	return largestBlock/4 + rows*layout.RoundUp(cols, GroupCols) + layout.Panel*layout.Panel + tableElements(rows)
}

// Run takes one task.
func (d *Dense[T, W]) Run(task, _ int, scratch []float32) { runFloats(&d.Product, &d.B, task, scratch) }
