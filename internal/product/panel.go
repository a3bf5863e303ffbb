package product

import (
	"github.com/hilo/hilo/internal/format"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// PackPanel is PackColumns for any width. What dst has after the panel is spare.
func PackPanel[T format.Real, W format.Float](dst []T, src []W, rows, cols, stride int) {
	switch panel := scalar.PanelOf[T](); {
	case cols >= panel:
		for k := 0; k < cols; k += layout.Piece / panel {
			from := min(k, cols-panel) // A short last piece overlaps the one before.
			PackColumns(dst[from*panel:], src[from:], rows, min(layout.Piece/panel, cols-from), stride)
		}
	case !tier.Vectorized() || len(dst) < panel*panel || rows*cols <= 2*panel:
		scalar.PackColumns(dst, src, rows, cols, stride)
	case len(src) >= (rows-1)*stride+panel: // The kernel takes a square, and what it reads past the rows' ends is never used.
		PackColumns(dst, src, rows, panel, stride)
	default:
		var padded [layout.Panel * layout.Panel]W
		if stride <= panel {
			copy(padded[:], src)
		} else {
			for i := range rows {
				copy(padded[i*panel:], src[i*stride:][:cols])
			}
		}
		PackColumns(dst, padded[:], rows, panel, min(stride, panel))
	}
}
