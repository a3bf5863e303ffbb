package nn

import (
	"math"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/scan"
)

// A groupMeter finds the mean and the variance of each group of an image's channels, and reads the image once.
//
// Squares of the values themselves would cancel where the mean is large. So each column of a chunk of rows sums, in float32,
// its deviations from the mean of its first block of rows. Those sums are then moved, in float64, to the group's pivot:
// its first value in the image. The folds, chunks and parts fix the order of the sums, and depend only on the image's shape.
type groupMeter struct {
	pixels, channels, stride int
	groups, groupSize        int
	eps                      float32
	pixelsPerRow             int // of a chunk: see foldOf
	parts, partPixels        int // Workers share an image by parts, each with its own sums.
}

const (
	meterBlock = 16              // rows in one chain of float32 sums
	meterChunk = 16 * meterBlock // rows with the same centers

	longestStretch = 4 * layout.Piece / meterBlock // columns in a call into assembly, whose work on each is slight
)

func newGroupMeter(pixels, channels, stride, groups int, eps float32) groupMeter {
	const mostParts, fewestElements = 64, 1 << 16
	g := groupMeter{pixels: pixels, channels: channels, stride: stride, groups: groups, groupSize: channels / groups, eps: eps}
	g.pixelsPerRow = foldOf(pixels, channels)
	// Each chunk ends with slow work on every column, so a part has half a chunk or more, unless that leaves only one.
	parts := max(pixels/g.pixelsPerRow/(meterChunk/2), 2)
	parts = max(min(parts, pixels*channels/fewestElements, mostParts), 1)
	g.partPixels = layout.RoundUp(layout.CeilDiv(pixels, parts), g.pixelsPerRow)
	g.parts = layout.CeilDiv(pixels, g.partPixels)
	return g
}

// sumsPerPart is a sum of deviations and one of their squares for each group, in whole cache lines.
func (g *groupMeter) sumsPerPart() int { return layout.RoundUp(2*g.groups, layout.CacheLine/8) }

// sumElements is the float32s that hold all parts' sums.
func (g *groupMeter) sumElements() int { return 2 * g.parts * g.sumsPerPart() }

// vectorElements is the memory that carveVectors needs.
func (g *groupMeter) vectorElements() int {
	return 3 * layout.RoundUp(g.pixelsPerRow*g.channels, layout.Panel)
}

// carveVectors returns three vectors with a place for each channel of fold pixels.
func (g *groupMeter) carveVectors(memory []float32, fold int) (a, b, c []float32) {
	width, step := fold*g.channels, g.vectorElements()/3
	return memory[:width], memory[step:][:width], memory[2*step:][:width]
}

// measure sets one part's sums.
func (g *groupMeter) measure(sums []float64, image []float32, part int, scratch []float32) {
	sums = sums[part*g.sumsPerPart():][:2*g.groups]
	scalar.Clear(sums)
	pixel := part * g.partPixels
	for left := min(g.partPixels, g.pixels-pixel); left > 0; {
		c := chunk{groupMeter: g, x: image[pixel*g.stride:], fold: g.pixelsPerRow}
		if left < c.fold {
			c.fold = 1
		}
		c.rows, c.rowsInReach = min(left/c.fold, meterChunk), len(c.x)/g.stride/c.fold
		c.centers, c.sums, c.squares = g.carveVectors(scratch, c.fold)
		c.sumColumns()
		c.addToGroups(sums, image)
		pixel += c.rows * c.fold
		left -= c.rows * c.fold
	}
}

// join adds all parts' sums to the first part's, in order, and returns those.
func (g *groupMeter) join(sums []float64) []float64 {
	total := sums[:2*g.groups]
	for part := 1; part < g.parts; part++ {
		for i, sum := range sums[part*g.sumsPerPart():][:len(total)] {
			total[i] += sum
		}
	}
	return total
}

// toMeansAndFactors replaces each group's sums with its mean less its pivot, and 1 / sqrt(variance + eps).
// In a loop of their own, the roots and divisions of several groups overlap.
func (g *groupMeter) toMeansAndFactors(sums []float64) {
	share, eps := 1/float64(g.pixels*g.groupSize), float64(g.eps)
	for i := 1; i < len(sums); i += 2 {
		mean := sums[i-1] * share
		variance := float64(sums[i]*share) - float64(mean*mean)
		if variance < 0 {
			variance = 0
		}
		sums[i-1], sums[i] = mean, 1/math.Sqrt(variance+eps)
	}
}

// A chunk is some rows of fold pixels each. Its vectors have a place for each channel of those pixels.
type chunk struct {
	*groupMeter
	x                      []float32
	rows, fold             int
	rowsInReach            int // that x has, with those of later chunks
	centers, sums, squares []float32
}

// eachStretch cuts a row into stretches that are contiguous in x and short enough for a call into assembly.
// f gets a stretch's place in the vectors, and its start in x.
func (c *chunk) eachStretch(f func(from, to, start int)) {
	pixels, width := c.fold, c.channels
	if c.stride == c.channels {
		pixels, width = 1, c.fold*c.channels
	}
	for pixel := range pixels {
		for j := 0; j < width; j += longestStretch {
			f(pixel*width+j, pixel*width+min(j+longestStretch, width), pixel*c.stride+j)
		}
	}
}

func (c *chunk) sumColumns() {
	stride, sample := c.fold*c.stride, min(c.rows, meterBlock)
	scalar.Clear(c.centers)
	scalar.Clear(c.sums)
	scalar.Clear(c.squares)
	c.eachStretch(func(from, to, start int) { pass.AddRows(c.centers[from:to], c.x[start:], sample, stride) })
	pass.ScaleBy(c.centers, c.centers, 1/float32(sample))
	for row := 0; row < c.rows; row += meterBlock {
		x, rows := c.x[row*stride:], min(meterBlock, c.rows-row)
		ahead, gap := c.lookAhead(row)
		c.eachStretch(func(from, to, start int) {
			pass.AddDeviations(c.centers[from:to], c.sums[from:], c.squares[from:], x[start:], rows, stride, ahead, gap)
		})
	}
}

// lookAhead says what to prefetch during the block at that row, in elements from there. Memory serves four streams faster than one,
// so four contiguous blocks prefetch the next four side by side. It stays within x, since prefetching an unmapped page is very slow.
func (c *chunk) lookAhead(row int) (ahead, gap int) {
	const streams = scalar.ColumnStreams
	stride := c.fold * c.stride
	rowsLeft := c.rowsInReach - row
	if c.stride != c.channels || stride > longestStretch {
		return max(min(meterBlock, rowsLeft-meterBlock), 0) * stride, 0
	}
	done := row % (streams * meterBlock)
	if rowsLeft+done < 2*streams*meterBlock {
		return 0, 0
	}
	return (streams*meterBlock - done + done/streams) * stride, meterBlock * stride
}

// addToGroups moves each column's sums from its center to its group's pivot, and adds them to the group's.
func (c *chunk) addToGroups(groupSums []float64, image []float32) {
	if c.eps < scalar.LeastSquares || !scan.Finite(float64(pass.Sum(c.squares))) {
		c.addToGroupsCarefully(groupSums, image)
		return
	}
	rows, size, channels := float64(c.rows), c.groupSize, c.channels
	centers, sums, squares := c.centers, c.sums[:len(c.centers)], c.squares[:len(c.centers)]
	for group := range c.groups {
		pivot, total := float64(image[group*size]), deviations{groupSums[2*group], groupSums[2*group+1]}
		for first := group * size; first < len(centers); first += channels {
			for j := first; j < first+size; j++ {
				total = total.plus(deviations{float64(sums[j]), float64(squares[j])}, rows, float64(centers[j])-pivot)
			}
		}
		groupSums[2*group], groupSums[2*group+1] = total.sum, total.squares
	}
}

// deviations is the sum of some values' deviations from a center, and that of their squares.
type deviations struct{ sum, squares float64 }

// plus adds the deviations of count other values, whose center is greater by the offset.
func (d deviations) plus(other deviations, count, offset float64) deviations {
	moved := other.sum + float64(count*offset)
	return deviations{d.sum + moved, d.squares + (other.squares + float64(offset*(other.sum+moved)))}
}

// addToGroupsCarefully is addToGroups, with the same bits for ordinary columns. It sums the others again.
func (c *chunk) addToGroupsCarefully(groupSums []float64, image []float32) {
	var leastSquares float32 // Beside any ordinary eps, squares that underflow count for nothing.
	if c.eps < scalar.LeastSquares {
		leastSquares = scalar.LeastSquares
	}
	for j, squares := range c.squares {
		group := j % c.channels / c.groupSize
		pivot, total := float64(image[group*c.groupSize]), deviations{groupSums[2*group], groupSums[2*group+1]}
		if leastSquares <= squares && squares <= math.MaxFloat32 {
			total = total.plus(deviations{float64(c.sums[j]), float64(squares)}, float64(c.rows), float64(c.centers[j])-pivot)
		} else {
			total = total.plus(c.wideDeviations(j, pivot), 0, 0)
		}
		groupSums[2*group], groupSums[2*group+1] = total.sum, total.squares
	}
}

// wideDeviations sums column j in float64, where float32 has overflowed or underflowed. It stops at a NaN or an Inf.
func (c *chunk) wideDeviations(j int, pivot float64) (d deviations) {
	column := c.x[j/c.channels*c.stride+j%c.channels:]
	for row := range c.rows {
		deviation := float64(column[row*c.fold*c.stride]) - pivot
		if !scan.Finite(deviation) {
			return deviations{math.NaN(), math.NaN()}
		}
		d.sum += deviation
		d.squares += float64(deviation * deviation)
	}
	return d
}
