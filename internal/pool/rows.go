package pool

import "github.com/hilo/hilo/internal/layout"

// A RowJob does some of its rows.
type RowJob interface{ Take(first, end int) }

// ShareRows has the pool take a job's rows, which each cost so much work, in tasks of whole groups.
// It does nothing, and reports false, if they are too few to share. The caller then takes them itself, with no copy of j.
func ShareRows[J any, P interface {
	*J
	RowJob
}](p *Pool, j *J, rows, group int, cost float64) bool {
	team := p.Begin(float64(rows) * cost)
	if team.pool == nil {
		return false
	}
	defer team.End()
	perTask := layout.RoundUp(layout.CeilDiv(rows, team.Tasks(4)), group)
	Execute(team, &rowTasks[J, P]{*j, rows, perTask}, layout.CeilDiv(rows, perTask), 0)
	return true
}

type rowTasks[J any, P interface {
	*J
	RowJob
}] struct {
	job           J
	rows, perTask int
}

func (r *rowTasks[J, P]) Run(task, _ int, _ []float32) {
	first := task * r.perTask
	P(&r.job).Take(first, first+min(r.perTask, r.rows-first))
}
