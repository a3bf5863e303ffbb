package ann

import (
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/scan"
	"github.com/hilo/hilo/nn"
)

// RowDot sets dst[i] to [Dot] of row i and x. It panics unless dst has m.Rows elements and x
// has m.Cols, if dst overlaps either, or if a row has over 32,768 elements, which could overflow an int32.
func RowDot[A, B Byte](p *nn.Pool, dst []int32, m Matrix[A], x []B) {
	scanRows("ann.RowDot", scan.ByDot, p, dst, m, oneRow(x))
}

// RowSquaredDistance is [RowDot] with [SquaredDistance].
func RowSquaredDistance[B Byte](p *nn.Pool, dst []int32, m Matrix[B], x []B) {
	scanRows("ann.RowSquaredDistance", scan.ByDistance, p, dst, m, oneRow(x))
}

// RowHamming is [RowDot] with [Hamming], for rows of under 2^31 bits.
func RowHamming(p *nn.Pool, dst []int32, m Matrix[uint64], x []uint64) {
	scanRows("ann.RowHamming", scan.ByHamming, p, dst, m, oneRow(x))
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
	scanRows(function, scan.ByPlanes, p, dst, m, planes)
}

// DotAt sets dst[i] to [Dot] of row rows[i] and x. It prefetches the rows to
// come, which pays when they are scattered, as in a graph index. It panics as
// [RowDot] does, and if a row is out of range.
func DotAt[A, B Byte](dst []int32, m Matrix[A], rows []uint32, x []B) {
	scanAt("ann.DotAt", scan.ByDot, dst, m, rows, x)
}

// SquaredDistanceAt is [DotAt] with [SquaredDistance].
func SquaredDistanceAt[B Byte](dst []int32, m Matrix[B], rows []uint32, x []B) {
	scanAt("ann.SquaredDistanceAt", scan.ByDistance, dst, m, rows, x)
}

// HammingAt is [DotAt] with [Hamming].
//
//go:noinline
func HammingAt(dst []int32, m Matrix[uint64], rows []uint32, x []uint64) {
	// Inlined in another package, this call to a generic function would make the arguments escape.
	scanAt("ann.HammingAt", scan.ByHamming, dst, m, rows, x)
}

// DotAtOn is [DotAt] on a pool.
func DotAtOn[A, B Byte](p *nn.Pool, dst []int32, m Matrix[A], rows []uint32, x []B) {
	scanAtOn("ann.DotAtOn", scan.ByDot, p, dst, m, rows, x)
}

// SquaredDistanceAtOn is [SquaredDistanceAt] on a pool.
func SquaredDistanceAtOn[B Byte](p *nn.Pool, dst []int32, m Matrix[B], rows []uint32, x []B) {
	scanAtOn("ann.SquaredDistanceAtOn", scan.ByDistance, p, dst, m, rows, x)
}

// HammingAtOn is [HammingAt] on a pool.
func HammingAtOn(p *nn.Pool, dst []int32, m Matrix[uint64], rows []uint32, x []uint64) {
	scanAtOn("ann.HammingAtOn", scan.ByHamming, p, dst, m, rows, x)
}
