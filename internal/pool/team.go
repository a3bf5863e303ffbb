package pool

// Work is counted in the multiply-adds of a matrix product, of which a core does about 50 in a nanosecond.
const (
	worthHandingOver = 1 << 16 // to a helper that is awake
	worthBalancing   = 1 << 18 // as a further task for each worker
	worthWaking      = 3 << 20 // a helper that is asleep
	longestTask      = 1 << 26 // A helper can turn to a newer call only between tasks.
)

// A Team is one call's share of a pool. The zero Team is the calling goroutine alone.
type Team struct {
	pool    *Pool
	work    float64
	helpers int // that the call can count on
	seats   int // the most workers that may take part, should other calls end
}

// Begin starts a call that has so much work to do. End must follow.
func (p *Pool) Begin(work float64) Team {
	if p == nil || !p.follows && p.size <= 1 || work < 2*worthHandingOver {
		return Team{}
	}
	return p.begin(work)
}

func (p *Pool) begin(work float64) Team {
	callers, seats := int(p.callers.Add(1)), int(p.processors.Load())
	if callers == 1 || callers < seats { // A busy pool spares its calls the runtime's lock and the clock.
		_, seats = p.measure()
		if brisk := p.pace.start(work); !brisk && !p.eager {
			seats = int(max(min(float64(seats), work/worthWaking), 1))
		}
	}
	share := max(int(p.processors.Load())/callers, 1)
	workers := int(min(float64(min(share, seats)), work/worthHandingOver))
	return Team{pool: p, work: work, helpers: workers - 1, seats: seats}
}

// End gives the team's share back.
func (t Team) End() {
	if t.pool != nil {
		t.pool.end()
	}
}

func (p *Pool) end() {
	others := p.callers.Add(-1)
	if others == 0 {
		p.pace.stop()
	} else if p.queue.board.Load()&allEntries != 0 {
		p.recruit() // A processor has come free for the other calls.
	}
}

// Workers is how many goroutines the call can count on, its own included.
func (t Team) Workers() int { return t.helpers + 1 }

// Tasks says how many tasks the work is worth: up to perWorker for each worker, and more if they would be long.
func (t Team) Tasks(perWorker int) int {
	if t.seats <= 1 {
		return 1
	}
	const most = 1 << 20
	return max(t.Shares(perWorker), int(min(t.work/longestTask, most)))
}

// Shares is Tasks however long they get, for work that is slower in small pieces.
func (t Team) Shares(perWorker int) int {
	if t.helpers == 0 {
		return 1
	}
	return max(t.Workers(), int(min(float64(t.Workers()*perWorker), t.work/worthBalancing)))
}

// Execute runs a job's tasks, from a copy that the helpers can reach.
func Execute[J any, P interface {
	*J
	Job
}](t Team, j *J, tasks, size int) {
	w, shared := Lease(j)
	defer GiveBack(w, shared)
	t.Run(P(shared), tasks, size, &w.Scratch)
}

// Run gives each task at least size elements of scratch. Those that the caller takes get own's.
func (t Team) Run(j Job, tasks, size int, own *Scratch) {
	own.Reserve(size)
	switch seats := min(t.seats, tasks); {
	case seats <= 1:
		runAlone(j, tasks, own.Memory)
	case t.pool.standIn != nil:
		t.pool.standIn(j, tasks, own.Memory)
	default:
		t.pool.crew.provide(size)
		t.pool.share(order{job: j, tasks: tasks, seats: seats, scratch: size}, own.Memory)
	}
}

// RunEach is Execute for a user's tasks. Nothing is known of their length, and they may
// wait for each other, so they get every worker even when there are fewer processors.
func RunEach[J any, P interface {
	*J
	Job
}](p *Pool, j *J, tasks int) {
	w, shared := Lease(j)
	defer GiveBack(w, shared)
	p.runEach(P(shared), tasks)
}

func (p *Pool) runEach(j Job, tasks int) {
	workers, _ := p.measure()
	seats := min(workers, tasks)
	if reported := int(p.reported.Load()); reported > 0 {
		seats = min(seats, reported)
	}
	if seats <= 1 {
		runAlone(j, tasks, nil)
		return
	}
	p.callers.Add(1)
	p.pace.start(0)
	defer p.end()
	p.share(order{job: j, tasks: tasks, seats: seats, mayBlock: true}, nil)
}

func runAlone(j Job, tasks int, scratch []float32) {
	for task := range tasks {
		j.Run(task, 0, scratch)
	}
}
