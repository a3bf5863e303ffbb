package direct

import (
	"math"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestSegmentsHaveTheSameTapsInside(t *testing.T) {
	random := kt.Random()
	for range 3000 {
		n := random.IntN
		a, kernel := Axis{Size: n(9), Outputs: n(20), Start: n(24) - 18, Stride: 1 + n(4), Dilation: 1 + n(5)}, n(5)
		next := 0
		for _, s := range a.segments(make([]segment, mostSegments(kernel)), kernel) {
			if s.outputs.first != next || s.outputs.size() < 1 {
				t.Fatalf("%+v: %+v follows output %d", a, s, next)
			}
			for ; next < s.outputs.end; next++ {
				for tap := range kernel {
					pixel := a.Start + next*a.Stride + tap*a.Dilation
					if (0 <= pixel && pixel < a.Size) != (s.taps.first <= tap && tap < s.taps.end) {
						t.Fatalf("%+v: output %d, tap %d is on pixel %d, in %+v", a, next, tap, pixel, s)
					}
				}
			}
		}
		if next != a.Outputs {
			t.Fatalf("%+v: the segments end at %d", a, next)
		}
	}
}

func TestTasksCoverTheResultOnce(t *testing.T) {
	random := kt.Random()
	for range 2000 {
		pixels, panels, workers := 1+random.IntN(1<<random.IntN(14)), 1+random.IntN(130), 1+random.IntN(70)
		p := plan{blocking: blocking{blockPanels: 4 << random.IntN(5)}}
		p.cut(pixels, panels, workers, workers+random.IntN(8*workers))
		covered := 0
		for task := range p.down * p.across {
			rows, cols := p.area(task, pixels, panels)
			if rows.size() < 1 || cols.size() < 1 {
				t.Fatalf("%d x %d, %+v: task %d is empty", pixels, panels, p, task)
			}
			covered += rows.size() * cols.size()
		}
		if covered != pixels*panels {
			t.Fatalf("%d x %d, %+v: the tasks cover %d", pixels, panels, p, covered)
		}
	}
}

func TestScratchDoesNotGrowWithTheImage(t *testing.T) {
	w := Pack(hilo.Matrix[hilo.Float16]{Rows: 70, Cols: 9 * 80, Data: make([]hilo.Float16, 70*9*80)}, 80, 3, 3, 1)
	side := int(math.Sqrt(math.MaxInt32))
	a := Axis{Size: side, Outputs: side, Start: -1, Stride: 1, Dilation: 1, DstSize: side, DstStep: 1}
	c := Convolution[hilo.Float16]{Weights: w, Images: 1, Y: a, X: a}
	c.prepare()
	if scratch := c.scratch(&w.Shape); scratch > w.MostScratch() || w.MostScratch()*floatBytes > 512<<10 {
		t.Errorf("%d elements of scratch, and at most %d", scratch, w.MostScratch())
	}
}
