package scalar_test

import (
	"testing"

	"github.com/hilo/hilo/internal/block"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// A wrong prefetch changes no result, so no other test would notice.
func TestPrefetchesCoverEachPanelsBlock(t *testing.T) {
	const stride = 4096
	for _, f := range kt.BlockFormats[block.Format]() {
		p := f.Layout().Panel()
		for panels := 1; panels <= tuning.Streams; panels++ {
			tiles := scalar.BlockTiles{Panels: panels, PanelStride: stride}
			tiles.PlanPrefetches(&p)
			asked, at := make([]bool, panels*stride), 0
			for run := range panels * tuning.Streams {
				scalar.Fill(asked[at:][:scalar.RunLines(&p)*layout.CacheLine], true)
				if (run+1)%tuning.Streams == 0 {
					at += tiles.NextFirstRun
				} else {
					at += tiles.NextRun
				}
			}
			for i, ok := range asked {
				if !ok && i%stride < p.Head+p.Block {
					t.Fatalf("format %v, %d panels: byte %d of panel %d is not prefetched", f, panels, i%stride, i/stride)
				}
			}
		}
	}
}
