package integer

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/window"
)

// Product is X times the weights. X's quantization is for the tensor or for each row.
//
// A task takes a band of rows. For each slab of the depth, it prepares them in the form that the tier multiplies, and they
// stay in the second cache while the weights stream past.
type Product struct {
	Result
	X Codes
	W Weights

	gathers bool // The left side's rows are the windows over X, an image.
	window  window.Geometry
	tasks   product.Tasks
}

const (
	bandGrain   = 12  // rows: a multiple of every tier's tallest tile
	tallestBand = 144 // Widening the weights is then a fiftieth of the work.
	widestBand  = 512 // columns, whose unfinished sums a task keeps
	// readingRows is how many rows' arithmetic takes as long as reading the weights.
	readingRows = 8
	// productsPerCall bounds a call into assembly, unless that takes only the narrowest tiles.
	productsPerCall = 2 << 20
)

// Compute takes the product.
func (p *Product) Compute(workers *pool.Pool) {
	if p.isEmpty() {
		return
	}
	const cost = 0.5 // of a multiply-add, against one in float32
	team := workers.Begin(cost * float64(max(p.dst.Rows, readingRows)) * float64(p.dst.Cols) * float64(p.W.In))
	defer team.End()
	grain := product.Grain{Rows: bandGrain, Cols: product.GroupCols, Tallest: tallestBand, WideEnough: widestBand, PerWorker: 2}
	p.tasks = product.Cut(team, p.dst.Rows, p.W.groups*p.groupCols(), grain)
	bytes := 0
	for _, size := range p.scratchSizes() {
		bytes += size
	}
	pool.Execute(team, p, p.tasks.Count(), bytes/4)
}

// groupCols is the columns that a group takes in the plan: whole panels.
func (p *Product) groupCols() int { return p.W.panels() * layout.Panel }

// The parts of a task's scratch memory.
const (
	preparedRows = iota
	widenedWeights
	partialSums
	packedWeights
	gatheredRows
	scratchParts
)

// scratchSizes are in bytes, and whole cache lines.
func (p *Product) scratchSizes() (sizes [scratchParts]int) {
	rows := p.tasks.Area(0).Rows
	sizes[preparedRows], sizes[widenedWeights] = rows*scalar.PreparedRowBytes, scalar.WidenedBytes
	sizes[partialSums] = rows * p.sumStride() * 4
	if p.W.data == nil {
		sizes[packedWeights] = packedCols / layout.Panel * p.W.panelStride
	}
	if p.gathers {
		sizes[gatheredRows] = layout.RoundUp((rows+1)*p.W.slabDepth, layout.CacheLine)
	}
	return sizes
}

// sumStride is an odd number of cache lines, so that the rows of a tile don't crowd one set.
func (p *Product) sumStride() int {
	return (min(p.W.panels(), widestBand/layout.Panel) | 1) * layout.Panel
}

// A band is some rows and columns of one group's result. Col counts from the group's first, and starts a panel.
type band struct {
	*Product
	layout.Block
	group   int
	scratch [scratchParts][]byte
}

// Run takes one task.
func (p *Product) Run(task, _ int, scratch []float32) {
	area, memory := p.tasks.Area(task), hilo.View[byte](scratch)
	b := band{Product: p, Block: area}
	for part, size := range p.scratchSizes() {
		b.scratch[part] = layout.Carve(&memory, size)
	}
	for col, end := area.Col, area.Col+area.Cols; col < end; col += layout.RoundUp(b.Cols, layout.Panel) {
		b.group, b.Col = col/p.groupCols(), col%p.groupCols()
		b.Cols = min(end-col, p.W.Out-b.Col, widestBand)
		b.run()
	}
}

// run takes the band through all its slabs. In the last, whole panels go from the registers straight to the result, if the
// epilogue allows. The others are staged.
func (b *band) run() {
	last, sums, stride := b.W.slabs()-1, hilo.View[float32](b.scratch[partialSums]), b.sumStride()
	for slab := range last {
		b.prepare(slab)
		b.multiply(slab, 0, b.Cols, scalar.IntegerEnding{Dst: sums, DstStride: stride})
	}
	b.prepare(last)
	direct := layout.Block{Row: b.Row, Rows: b.Rows, Col: b.group*b.W.Out + b.Col}
	if b.epilogue.WorksInPlace() {
		direct.Cols = b.Cols
		if b.Cols%layout.Panel != 0 { // Tiles of one panel are slow, so a ragged panel takes its neighbour along.
			direct.Cols -= b.Cols % (2 * layout.Panel)
		}
		b.multiply(last, 0, direct.Cols, b.direct(direct.Row, direct.Col))
		b.activate(direct)
	}
	if rest := b.Cols - direct.Cols; rest > 0 {
		b.multiply(last, direct.Cols, rest, b.staged(sums[direct.Cols:], stride))
		b.finish(layout.Block{Row: b.Row, Rows: b.Rows, Col: direct.Col + direct.Cols, Cols: rest}, sums[direct.Cols:], stride)
	}
}

func (p *Product) sharedZeros() bool { return p.W.sharedZero && len(p.X.zeros) == 1 }

func (b *band) prepare(slab int) {
	x := &b.X
	k, depth := b.W.depthOf(slab)
	p := scalar.Preparation{
		Prepared: b.scratch[preparedRows], Rows: b.Rows, Depth: depth, Flip: x.flip, SumFactor: 1,
		Zeros: x.zeros[b.Row*step(x.zeros):], ZeroStep: step(x.zeros),
		RowScales: x.scales[b.Row*step(x.scales):], ScaleStep: step(x.scales),
	}
	if b.sharedZeros() {
		p.SumFactor = b.W.minusZero
	}
	var rows []byte
	switch {
	case depth == 0:
	case b.gathers:
		rows, p.Stride = b.gather(k, depth), b.W.slabDepth
	default:
		rows, p.Stride = x.Data[b.Row*x.Stride+b.group*b.W.In+k:], x.Stride
	}
	prepareRows(rows, &p)
}

// multiply takes a slab for so many of the band's columns, from first on. The ending is that of the first.
func (b *band) multiply(slab, first, cols int, ending scalar.IntegerEnding) {
	_, depth := b.W.depthOf(slab)
	t := scalar.ByteTiles{
		Prepared: b.scratch[preparedRows], Widened: b.scratch[widenedWeights], SharedZeros: b.sharedZeros(),
		Rows: b.Rows, Depth: depth, Groups: layout.CeilDiv(depth, 4), PanelStride: b.W.panelStride,
		EarlierStride: b.sumStride(), IntegerEnding: ending,
	}
	perCall := b.colsPerCall(depth)
	for done := 0; done < cols; done += perCall {
		t.Panels = layout.CeilDiv(min(perCall, cols-done), layout.Panel)
		t.Dst, t.Ending = ending.Dst[done:], ending.From(0, done)
		if slab > 0 {
			t.Earlier = hilo.View[int32](b.scratch[partialSums])[first+done:]
		}
		col := b.Col + first + done
		if b.W.data != nil {
			multiplyBytes(b.W.at(b.group, slab, col), &t)
			continue
		}
		within := done % packedCols
		if within == 0 {
			b.W.packPanels(b.scratch[packedWeights], slab, col, min(packedCols, cols-done))
		}
		multiplyBytes(b.scratch[packedWeights][within/layout.Panel*t.PanelStride:][:t.Panels*t.PanelStride], &t)
	}
}

// colsPerCall divides packedCols.
func (b *band) colsPerCall(depth int) int {
	narrowest := 2 * layout.Panel
	if tier.Active.Has(tier.AVX512) {
		narrowest = product.GroupCols
	}
	cols := packedCols
	for cols > narrowest && cols*max(b.Rows, readingRows)*depth > productsPerCall {
		cols /= 2
	}
	return cols
}
