package ann

import (
	"math"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/nn"
)

// RowDot sets dst[i] to [Dot] of row i and x. It panics unless dst has m.Rows elements and x
// has m.Cols, if dst overlaps either, or if a row has over 32,768 elements, which could overflow an int32.
func RowDot[A, B Byte](p *nn.Pool, dst []int32, m Matrix[A], x []B) {
	(&scan[A, B]{by: byDot, dst: dst, m: m, x: oneRow(x)}).everyRow("ann.RowDot", p)
}

// RowSquaredDistance is [RowDot] with [SquaredDistance].
func RowSquaredDistance[B Byte](p *nn.Pool, dst []int32, m Matrix[B], x []B) {
	(&scan[B, B]{by: byDistance, dst: dst, m: m, x: oneRow(x)}).everyRow("ann.RowSquaredDistance", p)
}

// RowHamming is [RowDot] with [Hamming], for rows of under 2^31 bits.
func RowHamming(p *nn.Pool, dst []int32, m Matrix[uint64], x []uint64) {
	(&scan[uint64, uint64]{by: byHamming, dst: dst, m: m, x: oneRow(x)}).everyRow("ann.RowHamming", p)
}

// RowBitPlaneDot is the dot product of each row's bits with a vector of small
// integers, whose bits j are row j of planes. That is RaBitQ's estimator:
// dst[i] is the sum over j of popcount(row i & planes' row j) << j.
//
// It panics as [RowDot] does, if there are over 8 planes, or if rows are so long that a result could overflow.
func RowBitPlaneDot(p *nn.Pool, dst []int32, m, planes Matrix[uint64]) {
	const function, mostPlanes = "ann.RowBitPlaneDot", 8
	if planes.Rows > mostPlanes {
		panic(check.Message(function, "there are ", planes.Rows, " planes, but at most ", mostPlanes, " are allowed"))
	}
	(&scan[uint64, uint64]{by: byPlanes, dst: dst, m: m, x: planes}).everyRow(function, p)
}

// DotAt sets dst[i] to [Dot] of row rows[i] and x. It prefetches the rows to
// come, which pays when they are scattered, as in a graph index. It panics as
// [RowDot] does, and if a row is out of range.
func DotAt[A, B Byte](dst []int32, m Matrix[A], rows []uint32, x []B) {
	(&scan[A, B]{by: byDot, dst: dst, m: m, x: oneRow(x)}).chosenRows("ann.DotAt", rows)
}

// SquaredDistanceAt is [DotAt] with [SquaredDistance].
func SquaredDistanceAt[B Byte](dst []int32, m Matrix[B], rows []uint32, x []B) {
	(&scan[B, B]{by: byDistance, dst: dst, m: m, x: oneRow(x)}).chosenRows("ann.SquaredDistanceAt", rows)
}

// HammingAt is [DotAt] with [Hamming].
func HammingAt(dst []int32, m Matrix[uint64], rows []uint32, x []uint64) {
	(&scan[uint64, uint64]{by: byHamming, dst: dst, m: m, x: oneRow(x)}).chosenRows("ann.HammingAt", rows)
}

func oneRow[T any](x []T) Matrix[T] { return Matrix[T]{Rows: 1, Cols: len(x), Data: x} }

type measure int

const (
	byDot measure = iota
	byDistance
	byHamming
	byPlanes
)

// longestRow is the most elements whose result always fits an int32.
func (by measure) longestRow(planes int) int {
	if by == byDot || by == byDistance {
		return 1 << 15
	}
	return math.MaxInt32 / 64 / max(1<<planes-1, 1)
}
