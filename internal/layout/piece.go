package layout

import "iter"

// Piece is the most elements that one call into assembly handles. Assembly
// can't be preempted, so this bounds the wait of a garbage collection: the
// slowest kernels take about 100 µs for it. Pieces go through a Go function,
// whose stack check is what lets the collector in. It is also the longest run
// of a float32 sum, so changing it changes results.
const Piece = 1 << 14

// Block is part of a matrix.
type Block struct{ Row, Col, Rows, Cols int }

// Blocks cuts a matrix into pieces, from the top down, for a kernel that walks
// down the columns. Wide ones have few rows, so that prefetchers can follow each.
func Blocks(rows, cols int) iter.Seq[Block] {
	const fewestRows, narrowest = 8, 32
	return func(yield func(Block) bool) {
		width := min(cols, Piece/fewestRows)
		height := Piece / max(width, narrowest)
		for i := 0; i < rows && cols > 0; i += height {
			for j := 0; j < cols; j += width {
				if !yield(Block{i, j, min(height, rows-i), min(width, cols-j)}) {
					return
				}
			}
		}
	}
}
