package product

import (
	"math"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// A share is what one product asks of the planner.
type share struct {
	workers int
	tasks   int // that keep the workers evenly busy
	brief   int // as many or more, so that no task holds a helper for long
}

var alone = share{1, 1, 1}

func shareOf(team pool.Team, perWorker int) share {
	return share{team.Workers(), team.Shares(perWorker), team.Tasks(perWorker)}
}

// part is the share of a product that has that fraction of a job's work.
func (s share) part(fraction float64) share {
	of := func(n int) int { return max(int(math.Ceil(float64(n)*fraction)), 1) }
	return share{of(s.workers), of(s.tasks), of(s.brief)}
}

// A grain is the sizes of task that suit a kernel.
type grain struct {
	rows, cols int // A task has a multiple of these.
	tallest    int // the most rows
	wideEnough int // the fewest columns at which the kernel has its full speed
}

// A grid is a result cut into tasks, row of tasks after row of tasks.
type grid struct {
	taskRows, taskCols int
	down, across       int
}

// cut plans a result of at least one row and column. It cuts between columns first,
// since each of the right side's weights is then fetched and unpacked by one task alone.
func cut(rows, cols int, g grain, s share) grid {
	down := layout.CeilDiv(rows, g.tallest)
	if down == 1 && s.brief == 1 {
		return grid{layout.RoundUp(rows, g.rows), layout.RoundUp(cols, g.cols), 1, 1}
	}
	across := layout.CeilDiv(s.tasks, down)
	if down < 4*s.workers { // With so few tasks, each worker must get the same number.
		across = min(layout.RoundUp(across, s.workers/layout.GCD(down, s.workers)), s.tasks)
	}
	across = max(across, min(s.brief/down, cols/g.wideEnough))

	var t grid
	t.taskCols = layout.RoundUp(layout.CeilDiv(cols, across), g.cols)
	t.across = layout.CeilDiv(cols, t.taskCols)
	down = max(down, layout.CeilDiv(min(s.tasks, s.workers), t.across))
	t.taskRows = layout.RoundUp(layout.CeilDiv(rows, down), g.rows)
	t.down = layout.CeilDiv(rows, t.taskRows)
	return t
}

func (g *grid) tasks() int { return g.down * g.across }

// area returns a task's part of a result of that size.
func (g *grid) area(task, rows, cols int) layout.Block {
	row, col := task/g.across*g.taskRows, task%g.across*g.taskCols
	return layout.Block{Row: row, Col: col, Rows: min(g.taskRows, rows-row), Cols: min(g.taskCols, cols-col)}
}
