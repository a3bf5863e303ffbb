package scalar

// The passes over a matrix that have a value for each column.

// AddDeviations adds to each column's sum its deviations from its center, and to its square their squares.
// Both are summed from the top down, from zero, and then added. There is at least one row.
// The last two arguments tell the assembly how many elements ahead to prefetch, and how far apart its streams are.
func AddDeviations(centers, sums, squares, x []float32, rows, stride, _, _ int) {
	for j, center := range centers {
		var sum, square float32
		for i := range rows {
			deviation := x[i*stride+j] - center
			sum += deviation
			square = fma(deviation, deviation, square)
		}
		sums[j] += sum
		squares[j] += square
	}
}

// ColumnForm says which vectors of a ColumnMap are used.
type ColumnForm int

const (
	Unchanged ColumnForm = iota
	Scaled
	Shifted
	ScaledAndShifted
	Standardized // (x - Center) * Scale + Shift
)

// ColumnStreams is how many places in memory these passes follow side by side.
const ColumnStreams = 4

// ColumnMap describes at least one row, and a vector or more with a value for each column.
type ColumnMap struct {
	Center, Scale, Shift []float32
	Rows, Cols           int
	DstStride, XStride   int
	// The rows are the first of ColumnStreams streams, which start that many elements apart. Gaps of 0 mean no others.
	DstGap, XGap    int
	Ending[float32] // Only its Rectifier is set.
}

// MapColumns sets each element of dst to a formula of x's, and of its column's values.
func MapColumns(dst, x []float32, form ColumnForm, m *ColumnMap) {
	streams := ColumnStreams
	if m.DstGap == 0 {
		streams = 1
	}
	for stream := range streams {
		for i := range m.Rows {
			m.mapRow(dst[stream*m.DstGap+i*m.DstStride:], x[stream*m.XGap+i*m.XStride:], form)
		}
	}
}

func (m *ColumnMap) mapRow(dst, x []float32, form ColumnForm) {
	for j, v := range x[:m.Cols] {
		switch form {
		case Scaled:
			v *= m.Scale[j]
		case Shifted:
			v += m.Shift[j]
		case ScaledAndShifted:
			v = fma(v, m.Scale[j], m.Shift[j])
		case Standardized:
			v = fma(v-m.Center[j], m.Scale[j], m.Shift[j])
		}
		dst[j] = m.Rectify(v)
	}
}
