package product

import (
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/pool"
)

// Packed is nn.Packed: weights in the order that a kernel reads them.
type Packed struct {
	Out, In int
	weights weights // nil in the zero Packed
}

// weights is one way to store them, with its kernels. Through an interface, a program links only the ways that it packs.
type weights interface {
	// cost is the time of a multiply-add, against one in float32.
	cost() float64
	tasksPerWorker(l *Linear) int
	// plan cuts a product of at least one row and column into tasks.
	plan(l *Linear, s share) needs
	// prepare does a step of the work that several tasks need.
	prepare(l *Linear, step int)
	run(l *Linear, task int, scratch []float32)

	// These serve the methods of Packed in part.go.
	partGrain() Grain
	roundedSize(rows int) int
	roundPart(x Left, first, end int)
	multiplyPart(x Left, first, end int, results, scratch []float32) hilo.Matrix[float32]
}

// needs is what a planned product needs. Memory is in float32s.
type needs struct {
	scratch       int // for each task
	steps, shared int // of preparing, and the memory that they fill
}

// Row sets dst to the weights of one output.
func (w *Packed) Row(dst []float32, output int) {
	switch weights := w.weights.(type) { // A call through the interface would make dst escape.
	case *floatPanels[float32]:
		weights.row(dst, output)
	case *floatPanels[hilo.Float16]:
		weights.row(dst, output)
	case *floatPanels[hilo.BFloat16]:
		weights.row(dst, output)
	case *quantized:
		weights.row(dst, output)
	}
}

// Linear is a product with packed weights on the right.
type Linear struct {
	Product[float32]
	W *Packed

	needs  needs
	shared []float32
}

// Compute takes the product.
func (l *Linear) Compute(p *pool.Pool) {
	if l.isEmpty() || l.computeSmall() {
		return
	}
	w, shared := pool.Lease(l)
	defer pool.GiveBack(w, shared)
	computeAll(p, w, unsafe.Slice(shared, 1))
}

// computeSmall names each type, since a call through the interface would move l to the heap.
func (l *Linear) computeSmall() bool {
	switch w := l.W.weights.(type) {
	case *floatPanels[float32]:
		return computeSmall(&l.Product, &w.Right)
	case *floatPanels[hilo.Float16]:
		return computeSmall(&l.Product, &w.Right)
	case *floatPanels[hilo.BFloat16]:
		return computeSmall(&l.Product, &w.Right)
	}
	return false
}

func (l *Linear) isEmpty() bool { return l.Dst.Rows == 0 || l.Dst.Cols == 0 }

func (l *Linear) weightedWork() float64 {
	if l.isEmpty() {
		return 0
	}
	return l.work() * l.W.weights.cost()
}

// plan gives l its part of a team that has that much work in all.
func (l *Linear) plan(team pool.Team, work float64) {
	if l.isEmpty() {
		l.grid, l.needs = grid{}, needs{}
		return
	}
	s := shareOf(team, l.W.weights.tasksPerWorker(l))
	if own := l.weightedWork(); own < work {
		s = s.part(own / work)
	}
	l.needs = l.W.weights.plan(l, s)
}
