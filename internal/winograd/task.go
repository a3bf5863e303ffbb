package winograd

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// A task transforms the pixels of a band of tiles once. Then it takes two panels of outputs at a time
// through all their products (products.go), and transforms their sums.
type task[W product.Weight] struct {
	job[W]
	survey
	firstCol, endCol int

	// The planes are in lines, which scalar.WinogradLine describes. A row of planes has a line for each tile of the band.
	pixels  []float32 // the rows of planes of each chunk of channels, for each segment
	sums    []float32 // the rows of planes of two panels
	weights []float32 // one row of planes, with a line for each channel of a chunk
	spare   []float32 // for direct sums, or for outputs on their way to a late activation

	ahead lookahead

	runs     [mostRuns]run // the balanced ones
	runCount int
	balanced int // tiles in those runs
}

// A run is neighbouring tiles along x.
type run struct {
	image int
	y, x  stretch
}

const mostRuns = mostTiles

func (r run) tiles() int { return layout.CeilDiv(r.x.outputs, tileSide) }

// planeRowStride has a spare cache line, which keeps a tile's rows out of each other's sets.
func (t *tiling) planeRowStride() int { return t.bandTiles*line + layout.Panel }
func (t *tiling) chunkStride() int    { return t.y.allPlanes() * t.planeRowStride() }

// parts returns the sizes of a task's pixels, sums, weights, survey and spare memory.
func (j *job[W]) parts() [5]int {
	spare := max(j.Weights.MostScratch(), j.bandTiles*j.y.side()*tileSide*width)
	return [...]int{j.segments() * j.chunks * j.chunkStride(), j.chunkStride(), width * line, j.surveyRows() * j.surveyCols(), spare}
}

func (j *job[W]) scratch() int {
	total := lookaheadSize
	for _, size := range j.parts() {
		total += size
	}
	return total
}

// Run takes one task.
func (j *job[W]) Run(number, _ int, scratch []float32) {
	t, sizes := task[W]{job: *j}, j.parts()
	t.pixels, t.sums, t.weights = layout.Carve(&scratch, sizes[0]), layout.Carve(&scratch, sizes[1]), layout.Carve(&scratch, sizes[2])
	t.survey = j.newSurvey(layout.Carve(&scratch, sizes[3]))
	t.ahead.entries = hilo.View[int](layout.Carve(&scratch, lookaheadSize))
	t.spare = scratch
	first, end := share(layout.CeilDiv(j.Weights.Out, width), number%j.across, j.across)
	t.firstCol, t.endCol = first*width, min(end*width, j.Weights.Out)

	band := number / j.across
	for runs := j.walk(band); runs.next(); {
		t.takeRun(runs.run)
	}
	if t.balanced == 0 {
		return
	}
	t.clearUnset()
	for filter := range t.filters {
		t.use(filter)
		for col := t.firstCol; col < t.endCol; col += width {
			t.lookAheadToResults(col)
			if filter == len(t.filters)-1 && col+width >= t.endCol && band+1 < j.bands {
				t.lookAheadToPixels(band + 1)
			}
			t.multiply(col)
			t.finishRuns(col)
		}
	}
}

func (t *task[W]) finishRuns(col int) {
	slot := 0
	for _, r := range t.runs[:t.runCount] {
		t.finish(r, slot, col)
		slot += r.tiles()
	}
}

// takeRun transforms the pixels of the balanced tiles, and computes the others directly.
func (t *task[W]) takeRun(r run) {
	t.measure(r)
	if t.allBalanced(r) {
		t.add(r)
		return
	}
	for first, tiles := 0, r.tiles(); first < tiles; {
		balanced, end := t.isBalanced(r, first), first+1
		for end < tiles && t.isBalanced(r, end) == balanced {
			end++
		}
		part := run{r.image, r.y, t.x.part(r.x, first, end)}
		if balanced {
			t.add(part)
		} else {
			for filter := range t.filters {
				t.use(filter)
				t.computeDirectly(part)
			}
		}
		first = end
	}
}

func (t *task[W]) computeDirectly(r run) {
	workspace, c := pool.Lease(&t.Convolution) // A copy on the stack would escape.
	defer pool.GiveBack(workspace, c)
	c.Images, c.Y, c.X = 1, t.y.only(r.y), t.x.only(r.x)
	c.Src.Data = c.Src.Data[min(t.pixelAt(r.image, 0, 0), len(c.Src.Data)):]
	row := r.image * c.Y.DstSize * c.X.DstSize
	c.Dst.Data = c.Dst.Data[row*c.Dst.Stride:]
	if c.Residual != nil {
		c.Residual = c.Residual[row*c.ResidualStride:]
	}
	c.ComputeIn(t.spare, t.firstCol/layout.Panel, t.endCol/layout.Panel)
}

// pixelAt is where a pixel starts in the source. It may lie outside.
func (t *task[W]) pixelAt(image, row, col int) int {
	return ((image*t.y.Size+row)*t.x.Size + col) * t.Src.Stride
}

// zeros stands in for the pixels outside the image.
var zeros [width]float32

// add gives a run the next places in the band, and transforms its pixels for each segment.
func (t *task[W]) add(r run) {
	k := scalar.PixelTiles{
		RowStep: t.y.pixelStep() * t.x.Size * t.Src.Stride, PixelStep: t.x.pixelStep() * t.Src.Stride,
		Zeros: zeros[:], Flat: t.y.flat, PlaneRowStride: t.planeRowStride(),
	}
	dst := t.balanced * line
	for _, ySegment := range t.y.segments() {
		top, firstRow, endRow := t.y.pixels(r.y, ySegment)
		k.RowsInside = insideBits(firstRow, endRow)
		for _, xSegment := range t.x.segments() {
			left, first, end := t.x.pixels(r.x, xSegment)
			for tile := 0; tile < r.tiles(); tile += k.Tiles {
				at := tile * tileSide
				k.Tiles, k.ColsInside = 1, insideBits(first-at, end-at)
				if k.ColsInside == insideBits(0, planes) {
					k.Tiles += (end - at - planes) / tileSide
				}
				t.transformChunks(t.pixels[dst+tile*line:], t.pixelAt(r.image, top, left)+at*k.PixelStep, &k)
			}
			dst += t.chunks * t.chunkStride()
		}
	}
	t.runs[t.runCount] = r
	t.runCount, t.balanced = t.runCount+1, t.balanced+r.tiles()
}

// insideBits has a bit for each pixel along a tile's side that is in a range.
func insideBits(first, end int) int {
	below := func(n int) int { return 1<<min(max(n, 0), planes) - 1 }
	return below(end) &^ below(first)
}

func (t *task[W]) transformChunks(dst []float32, origin int, k *scalar.PixelTiles) {
	for chunk := range t.chunks {
		k.Origin, k.Channels = origin+chunk*width, min(t.Weights.In-chunk*width, width)
		transformPixels(dst[chunk*t.chunkStride():], t.Src.Data, k)
	}
}

// resultsOf returns the row of Dst that has a run's first output, and the steps to the next along y and along x.
func (t *tiling) resultsOf(r run) (row, rowStep, pixelStep int) {
	top, lineStep := t.y.dst(r.y)
	left, pixelStep := t.x.dst(r.x)
	return (r.image*t.y.DstSize+top)*t.x.DstSize + left, lineStep * t.x.DstSize, pixelStep
}

// finish takes the sums of a run, whose first tile has that place in the band, to two panels of its outputs.
func (t *task[W]) finish(r run, slot, col int) {
	row, rowStep, pixelStep := t.resultsOf(r)
	k := scalar.SumTiles{Rows: r.y.outputs, Channels: min(t.endCol-col, width), Flat: t.y.flat, PlaneRowStride: t.planeRowStride()}
	if !t.Activation.Late() {
		k.Dst, k.DstStride, k.DstRowStep = t.Dst.Data[row*t.Dst.Stride+col:], pixelStep*t.Dst.Stride, rowStep*t.Dst.Stride
		k.Ending = t.Ending(row, col)
		k.ResidualStride, k.ResidualRowStep = pixelStep*t.ResidualStride, rowStep*t.ResidualStride
		transformRun(t.sums[slot*line:], r.x.outputs, &k)
		return
	}
	k.Dst, k.DstStride, k.DstRowStep = t.spare, k.Channels, r.x.outputs*k.Channels
	staged := hilo.Matrix[float32]{Rows: r.x.outputs, Cols: k.Channels, Stride: k.Channels}
	transformRun(t.sums[slot*line:], r.x.outputs, &k)
	for i := range r.y.outputs {
		epilogue, first := t.Epilogue, row+i*rowStep
		if epilogue.Residual != nil {
			epilogue.Residual, epilogue.ResidualStride = t.Residual[first*t.ResidualStride:], pixelStep*t.ResidualStride
		}
		dst := hilo.Matrix[float32]{Stride: pixelStep * t.Dst.Stride, Data: t.Dst.Data[first*t.Dst.Stride:]}
		staged.Data = t.spare[i*k.DstRowStep:]
		epilogue.Finish(&dst, 0, col, staged)
	}
}

// transformRun takes the whole tiles of a run with so many outputs along x, and then the rest. It changes k.
func transformRun(sums []float32, outputs int, k *scalar.SumTiles) {
	whole := outputs / tileSide
	if whole > 0 {
		k.Tiles, k.Cols = whole, tileSide
		transformSums(sums, k)
	}
	if rest := outputs % tileSide; rest > 0 {
		k.Tiles, k.Cols = 1, rest
		k.Dst, k.Ending = k.Dst[whole*tileSide*k.DstStride:], k.From(whole*tileSide, 0)
		transformSums(sums[whole*line:], k)
	}
}
