package product

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
)

// This file lends the planner to the products of other packages.

// Grain is the sizes of task that suit a kernel.
type Grain struct {
	Rows, Cols int // A task has a multiple of these.
	Tallest    int // the most rows
	WideEnough int // the fewest columns at which the kernel has its full speed
	PerWorker  int // tasks that keep the workers evenly busy
}

// Tasks is a result that is cut into tasks.
type Tasks struct {
	grid
	rows, cols int
}

// Cut plans a result of at least one row and column.
func Cut(team pool.Team, rows, cols int, g Grain) Tasks {
	return Tasks{cut(rows, cols, grain{g.Rows, g.Cols, g.Tallest, g.WideEnough}, shareOf(team, g.PerWorker)), rows, cols}
}

// Count is the number of tasks.
func (t *Tasks) Count() int { return t.tasks() }

// Area returns a task's part of the result. The first task's is the largest.
func (t *Tasks) Area(task int) layout.Block { return t.area(task, t.rows, t.cols) }
