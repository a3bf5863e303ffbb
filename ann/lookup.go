package ann

import (
	"slices"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scan"
	"github.com/hilo/hilo/nn"
)

// RowLookupSum scans the codes of product quantization. dst[i] is the sum over j,
// in order and from +0, of the entry of table's row j that column j of codes' row i names.
//
// It panics unless dst has codes.Rows elements and table has codes.Cols rows, if dst
// overlaps either, or if a code is past the end of a table's row.
func RowLookupSum(p *nn.Pool, dst []float32, codes Matrix[uint8], table Matrix[float32]) {
	const function = "ann.RowLookupSum"
	workers := poolOf(function, p)
	check.Slice("dst", dst).Apart(function, dense.Source(function, "codes", &codes), dense.Source(function, "table", &table))
	check.Length(function, "dst", len(dst), "codes.Rows", codes.Rows)
	check.Shape(function, "table", table.Rows, table.Cols, codes.Cols, table.Cols)
	checkCodes(function, &codes, table.Cols)
	race.Write(dst)
	const bytesPerCode = 32 // that a scan reads in the time of one lookup
	l := lookup{dst, codes, table}
	if !scan.Share(workers, &l, len(dst), bytesPerCode*codes.Cols) {
		l.Take(0, len(dst))
	}
}

func checkCodes(function string, codes *Matrix[uint8], entries int) {
	runs := *codes
	if runs.Stride == runs.Cols {
		runs.Rows, runs.Cols = min(runs.Rows, 1), runs.Rows*runs.Cols
	}
	for i := 0; i < runs.Rows && entries < 256; i++ {
		for j, run := 0, dense.Row(&runs, i); j < len(run); j += layout.Piece {
			if code := largestCode(run[j:min(j+layout.Piece, len(run))]); int(code) >= entries {
				at := i*runs.Stride + j + slices.Index(run[j:], code)
				panic(check.Message(function, "the code in row ", at/codes.Stride, ", column ", at%codes.Stride,
					" is ", int(code), ", but table's rows have ", entries, " entries"))
			}
		}
	}
}

type lookup struct {
	dst   []float32
	codes Matrix[uint8]
	table Matrix[float32]
}

// Take runs many rows past a few rows of the table, which then stay in the first cache.
func (l *lookup) Take(first, end int) {
	const tableElements, codesPerCall = 4096, 32 << 10
	cols := min(tableElements/min(max(l.table.Cols, 16), 256)/8*8, max(l.codes.Cols, 1))
	for i := first; i < end; i += codesPerCall / cols {
		dst := l.dst[i:min(i+codesPerCall/cols, end)]
		clear(dst)
		for j := 0; j < l.codes.Cols; j += cols {
			codes, entries := l.codes.Data[i*l.codes.Stride+j:], l.table.Data[j*l.table.Stride:]
			addEntries(dst, codes, entries, min(cols, l.codes.Cols-j), l.codes.Stride, l.table.Stride)
		}
	}
}
