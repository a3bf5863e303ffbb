package nn

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// A columnMap applies a formula with a value or more for each column, and then an activation.
// It is all of ScaleShift, and the last pass of GroupNorm.
type columnMap struct {
	dst, x               Matrix[float32]
	form                 scalar.ColumnForm
	center, scale, shift []float32 // each repeated fold times
	fold                 int
	epilogue             product.Epilogue[float32]
}

// Narrow rows would leave most of a register empty, so several are folded into one wide row, of under widestFold elements.
const widestFold = 1024

// foldOf returns how many of those rows to fold. It aims at a multiple of four registers of any tier.
func foldOf(rows, cols int) int {
	const step, fewestRows = 64, 16 // With fewer wide rows, setting up their columns would take longer than the work.
	fold := 1
	for fold*cols%step != 0 && fold*cols < widestFold/2 && 2*fold*fewestRows <= rows {
		fold *= 2
	}
	return fold
}

// foldFor is foldOf, or 1 if either matrix has gaps between its rows.
func (m *columnMap) foldFor(rows int) int {
	if m.dst.Stride != m.dst.Cols || m.x.Stride != m.x.Cols {
		return 1
	}
	return foldOf(rows, m.x.Cols)
}

// repeated fills dst with copies of the values, and returns it.
func repeated(dst, values []float32) []float32 {
	for filled := copy(dst, values); filled < len(dst); {
		filled += copy(dst[filled:], dst[:filled])
	}
	return dst
}

// work is that of the whole matrix, in the pool's multiply-adds.
func (m *columnMap) work() float64 {
	perElement := 6.0
	if m.epilogue.Activation.Late() {
		perElement = 20
	}
	return perElement * float64(m.x.Rows) * float64(m.x.Cols)
}

func (m *columnMap) rowsPerTask(team pool.Team, rows int) int {
	return layout.RoundUp(layout.CeilDiv(rows, team.Tasks(4)), scalar.ColumnStreams*m.fold)
}

// mapRows takes that many rows, from first on. The kernel takes a row from each of their quarters at a time.
func (m *columnMap) mapRows(first, rows int) {
	count := rows / (scalar.ColumnStreams * m.fold)
	m.mapStreams(first, count, m.fold, count*m.fold)
	for i := scalar.ColumnStreams * count * m.fold; i < rows; i += m.fold {
		m.mapStreams(first+i, 1, min(m.fold, rows-i), 0)
	}
}

// lateElements is the most of each stream that is mapped before a late activation, which then finds them in the first cache.
const lateElements = 1024

// mapStreams takes count wide rows, of fold rows each, in each stream. The streams start gap rows apart, and 0 means a single one.
func (m *columnMap) mapStreams(first, count, fold, gap int) {
	mostPerCall := layout.Piece / scalar.ColumnStreams
	if m.epilogue.Activation.Late() {
		mostPerCall = lateElements
	}
	k := scalar.ColumnMap{
		DstStride: fold * m.dst.Stride, XStride: fold * m.x.Stride, DstGap: gap * m.dst.Stride, XGap: gap * m.x.Stride,
		Ending: m.epilogue.Ending(0, 0),
	}
	width := fold * m.x.Cols
	height := max(mostPerCall/max(width, layout.Panel), 1)
	for i := 0; i < count; i += height {
		row := first + i*fold
		for j := 0; j < width; j += mostPerCall {
			k.Rows, k.Cols = min(height, count-i), min(mostPerCall, width-j)
			k.Center, k.Scale, k.Shift = fromColumn(m.center, j), fromColumn(m.scale, j), fromColumn(m.shift, j)
			dst, x := m.dst.Data[row*m.dst.Stride+j:], m.x.Data[row*m.x.Stride+j:]
			if m.epilogue.Activation.Late() {
				m.mapAndActivate(dst, x, &k)
			} else {
				pass.MapColumns(dst, x, m.form, &k)
			}
		}
	}
}

// mapAndActivate is for an activation that the kernel doesn't apply.
func (m *columnMap) mapAndActivate(dst, x []float32, k *scalar.ColumnMap) {
	const shortRow = 32
	if k.Cols < shortRow && k.DstStride > k.Cols && k.DstGap > 0 {
		m.mapShortRows(dst, x, k)
		return
	}
	pass.MapColumns(dst, x, m.form, k)
	m.epilogue.ActivateRows(dst, k.Rows, k.Cols, k.DstStride)
	for stream := 1; stream < scalar.ColumnStreams && k.DstGap > 0; stream++ {
		m.epilogue.ActivateRows(dst[stream*k.DstGap:], k.Rows, k.Cols, k.DstStride)
	}
}

// mapShortRows goes through a buffer with no gaps, since a call of the activation for each row would take many times as long.
func (m *columnMap) mapShortRows(dst, x []float32, k *scalar.ColumnMap) {
	var buffer [scalar.ColumnStreams * lateElements]float32
	in, out := *k, *k
	in.DstStride, in.DstGap = k.Cols, k.Rows*k.Cols
	out.XStride, out.XGap = in.DstStride, in.DstGap
	pass.MapColumns(buffer[:], x, m.form, &in)
	m.epilogue.Activation.Apply(buffer[:scalar.ColumnStreams*in.DstGap])
	pass.MapColumns(dst, buffer[:], scalar.Unchanged, &out)
}

// fromColumn is values[j:], for a vector that may be unused.
func fromColumn(values []float32, j int) []float32 { return values[min(j, len(values)):] }
