package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// packRows is scalar.PackRows.
func packRows(b *isa.Builder) {
	dst, src, rows := b.Arg("dst"), b.Arg("src"), b.Arg("rows")
	panel := b.Whole(dst.Elem, panelOf(dst.Elem)/b.Lanes(dst.Elem))
	panelBytes, rowBytes := b.Arg("panelStride").Mul(dst.Elem.Size), b.Arg("stride").Mul(src.Elem.Size)
	b.While("rows", rows.Ne(0), func() {
		to, from, cols := dst.Copy(), src.Copy(), b.Arg("cols")
		ahead := src.Add(rowBytes.Mul(rowsAhead))
		b.While("panels", cols.Ge(panel.Elements()), func() {
			ahead.Prefetch(0)
			to.Store(0, panel, widen(from.Load(0, panel)))
			to.Inc(panelBytes)
			from.IncElements(panel.Elements())
			ahead.IncElements(panel.Elements())
			cols.Inc(-panel.Elements())
		})
		shape.Sweep(b, cols, b.Whole(dst.Elem, 1), []isa.Int{to, from}, func(s isa.Span) {
			to.Store(0, b.Whole(dst.Elem, 1), widen(from.Load(0, s)))
		})
		dst.IncElements(panel.Elements())
		src.Inc(rowBytes)
		rows.Inc(-1)
	})
}

// rowsAhead is how many rows ahead packing prefetches. Hardware doesn't follow long strides.
const rowsAhead = 8

// packColumns is scalar.PackColumns, in square blocks, for cols of at least a
// panel. Past the last row it repeats that row, and its last block of columns
// overlaps the one before.
func packColumns(b *isa.Builder) {
	one, t, panel := b.Whole(b.TypeOf("dst"), 1), b.TypeOf("src"), panelOf(b.TypeOf("dst"))
	rowBytes := b.Arg("stride").Mul(t.Size)
	lastRow, lastBlock := b.Arg("rows").Sub(1).Mul(rowBytes), b.Arg("cols").Sub(one.Lanes)
	column := b.Int(0)
	b.DoWhile("blocks", column.Lt(lastBlock.Add(one.Lanes)), func() {
		b.If("overlap", column.Gt(lastBlock), func() { column.Set(lastBlock) })
		from, to := b.Arg("src").AddElements(column), b.Arg("dst").AddElements(column.Mul(panel))
		last, width := from.Add(lastRow), b.Arg("cols").Mul(t.Size)
		for first := 0; first < panel; first += one.Lanes {
			block := make([]isa.Vec, one.Lanes)
			for i := range block {
				block[i] = widen(from.Load(0, one))
				from.Add(width).Prefetch(0) // Callers go on to the columns on the right.
				b.If("row", from.Ne(last), func() { from.Inc(rowBytes) })
			}
			transposeSquares(block)
			for i, v := range block {
				to.Store(i*panel+first, one, v)
			}
		}
		column.Inc(one.Lanes)
	})
}

// transposeSquares transposes each square of len(rows) lanes, in place.
func transposeSquares(rows []isa.Vec) {
	for distance := len(rows) / 2; distance > 0; distance /= 2 {
		for i := range rows {
			if i&distance == 0 {
				rows[i], rows[i+distance] = isa.Transpose(rows[i], rows[i+distance], distance)
			}
		}
	}
}
