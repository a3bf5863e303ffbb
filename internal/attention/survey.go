package attention

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// This file finds the keys that the masks hide from whole groups of queries, so that tasks can skip them.
// It surveys each mask once, before the tasks are planned, since all heads would otherwise read the same -Infs.
// Skipping changes no bits: a masked key adds nothing to any sum.

// A cell is the part of a mask that cellQueries queries have in one block of keys.
const cellQueries = layout.TileRows

// A survey has two bytes for each cell: the first key that any of its queries attends to, and the end of those keys.
// A cell with no such key has keyBlock and 0. Mask's cells come first, and then those of each of HeadMasks.
type survey struct {
	extents          []uint8
	cellRows, blocks int // of one mask
}

// maskAt returns Mask for 0, and then each of HeadMasks.
func (c *Call[W]) maskAt(index int) *hilo.Matrix[float32] {
	if index == 0 {
		return &c.Mask
	}
	return &c.HeadMasks[index-1]
}

func (c *Call[W]) surveyMasks(p *pool.Pool) {
	masks, tallest := 1+len(c.HeadMasks), 0
	for i := range masks {
		tallest = max(tallest, c.maskAt(i).Rows)
	}
	c.cellRows, c.blocks = layout.CeilDiv(tallest, cellQueries), layout.CeilDiv(c.K.Rows, keyBlock)
	rows := masks * c.cellRows
	c.surveyed.Reserve(layout.CeilDiv(2*rows*c.blocks, 4))
	c.extents = hilo.View[uint8](c.surveyed.Memory)

	const workPerElement = 2
	job := surveying[W]{c}
	if !pool.ShareRows(p, &job, rows, 1, workPerElement*float64(min(tallest, cellQueries))*float64(c.K.Rows)) {
		job.Take(0, rows)
	}
}

// surveying is the job of surveyMasks.
type surveying[W Weight] struct{ *Call[W] }

// Take surveys the rows of cells from first to end.
func (s *surveying[W]) Take(first, end int) {
	for row := first; row < end; row++ {
		m, query := s.maskAt(row/s.cellRows), row%s.cellRows*cellQueries
		if query >= m.Rows {
			continue
		}
		endQuery := min(query+cellQueries, m.Rows)
		firstSeen, _ := s.Seen(&s.whole, query)
		endSeen := m.Cols
		if m.Rows > 1 {
			_, endSeen = s.Seen(&s.whole, endQuery-1)
		}
		for block := range s.blocks {
			from, to := keyBlock, 0
			if key := block * keyBlock; key < endSeen && key+keyBlock > firstSeen {
				from, to = unmaskedColumns(m.Slice(query, endQuery, key, min(key+keyBlock, m.Cols)))
			}
			at := 2 * (row*s.blocks + block)
			s.extents[at], s.extents[at+1] = uint8(from), uint8(to)
		}
	}
}

func isMasked(mask float32) bool { return mask < -math.MaxFloat32 }

// unmaskedColumns returns a cell's entry in the survey.
func unmaskedColumns(cell hilo.Matrix[float32]) (from, to int) {
	if !isMasked(cell.Data[0]) && !isMasked(cell.Data[cell.Cols-1]) {
		return 0, cell.Cols // So a mask that hides nothing is hardly read.
	}
	var buffer [keyBlock]float32
	largest := buffer[:cell.Cols]
	hilo.ColMax(largest, cell)
	if isMasked(hilo.ReduceMax(largest)) {
		return keyBlock, 0
	}
	for isMasked(largest[from]) {
		from++
	}
	to = cell.Cols
	for isMasked(largest[to-1]) {
		to--
	}
	return from, to
}

// A patch is some queries and some heads.
type patch struct{ firstQuery, lastQuery, firstHead, lastHead int }

// unmasked returns a stretch of a block's keys, outside which the masks hide all from the patch. It is empty if from >= to.
func (c *Call[W]) unmasked(p patch, block int) (from, to int) {
	from, to = c.unmaskedBy(0, p, block)
	if len(c.HeadMasks) == 0 || from >= to {
		return from, to
	}
	earliest, latest := keyBlock, 0
	for head := p.firstHead; head <= p.lastHead; head++ {
		first, end := c.unmaskedBy(1+head, p, block)
		earliest, latest = min(earliest, first), max(latest, end)
	}
	return max(from, earliest), min(to, latest)
}

// unmaskedBy is unmasked for the mask at one index.
func (c *Call[W]) unmaskedBy(index int, p patch, block int) (from, to int) {
	lastRow := c.maskAt(index).Rows - 1
	if lastRow < 0 {
		return 0, keyBlock
	}
	from = keyBlock
	first, last := min(p.firstQuery, lastRow)/cellQueries, min(p.lastQuery, lastRow)/cellQueries
	for row := first; row <= last; row++ {
		at := 2 * ((index*c.cellRows+row)*c.blocks + block)
		from, to = min(from, int(c.extents[at])), max(to, int(c.extents[at+1]))
	}
	return from, to
}

// trimMasked drops the blocks that are wholly masked for the patch from both ends of some keys.
func (c *Call[W]) trimMasked(p patch, first, end int) (int, int) {
	isHidden := func(key int) bool {
		from, to := c.unmasked(p, key/keyBlock)
		return from >= to
	}
	for first < end && isHidden(first) {
		first = (first/keyBlock + 1) * keyBlock
	}
	for first < end && isHidden(end-1) {
		end = (end - 1) / keyBlock * keyBlock
	}
	if first >= end {
		return 0, 0
	}
	return first, end
}
