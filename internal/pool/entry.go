package pool

import (
	"runtime"
	"sync/atomic"
)

// An order is a job as its caller describes it.
type order struct {
	job      Job
	tasks    int
	seats    int // the most workers that may take part: at least 2, and at most tasks
	scratch  int // elements for each of them
	mayBlock bool
}

// An entry is a place in the queue. Its caller has seat 0, and a helper takes one of the others.
// Only those who have a seat may read the order.
type entry struct {
	queue   *queue
	bit     uint64
	emptied chan struct{} // wakes the caller when the last helper leaves

	order
	seat    []seat
	failure atomic.Pointer[failure]

	// What helpers read to choose among the entries.
	arrival     atomic.Uint32
	helperSeats atomic.Int64
	blocks      atomic.Bool

	unfinished atomic.Int64 // how many seats have tasks left
	door       atomic.Int64 // how many helpers are in, and the two flags
	_          padding
}

const (
	shut        = 1 << 32 // no helper may come in
	callerWaits = 1 << 33
)

// A seat has its own range of tasks, so that workers share no counter until they have done their own.
type seat struct {
	tasks    taskRange
	occupied atomic.Bool
	_        padding
}

type taskRange struct {
	first, end int64
	taken      atomic.Int64 // may pass the end
}

func (e *entry) init(q *queue, bit uint64) {
	e.queue, e.bit, e.emptied = q, bit, make(chan struct{}, 1)
	e.door.Store(shut)
}

func (e *entry) helpers() int64   { return e.door.Load() % shut }
func (e *entry) vacancies() int64 { return e.helperSeats.Load() - e.helpers() }

// post deals out the tasks, and shows the job to the helpers.
func (e *entry) post(o order) {
	e.order = o
	if len(e.seat) < o.seats {
		e.seat = make([]seat, max(o.seats, 2*len(e.seat)))
	}
	each, spare := int64(o.tasks/o.seats), o.tasks%o.seats
	var end int64
	for i := range o.seats {
		first := end
		end += each
		if i < spare {
			end++
		}
		e.seat[i].tasks = taskRange{first: first, end: end} // Plain stores don't wait for each other's cache lines.
	}
	e.unfinished.Store(int64(o.seats))
	store(&e.helperSeats, int64(o.seats-1))
	if e.blocks.Load() != o.mayBlock {
		e.blocks.Store(o.mayBlock)
	}
	if board := e.queue.board.Load(); board&allEntries != 0 { // A job that comes alone is the oldest, whatever its number.
		e.arrival.Store(arrivals(board))
	}
	e.door.And(^shut)
	e.queue.board.Add(oneArrival + e.bit)
}

// enter returns a seat for the helper of that number, or 0 if there is none.
// It prefers the same seat each time, whose data may still be in the helper's cache.
func (e *entry) enter(helper int) int {
	if e.door.Add(1) < shut {
		for i := range e.seats - 1 {
			number := 1 + (helper+i)%(e.seats-1)
			if e.seat[number].occupied.CompareAndSwap(false, true) {
				return number
			}
		}
	}
	e.stepOut()
	return 0
}

func (e *entry) leave(number int) {
	e.seat[number].occupied.Store(false)
	e.stepOut()
}

func (e *entry) stepOut() {
	if e.door.Add(-1) == shut|callerWaits && e.door.CompareAndSwap(shut|callerWaits, shut) {
		e.emptied <- struct{}{}
		runtime.Gosched() // The caller would otherwise wait for another thread to wake.
	}
}

// withdraw takes the job off the board, and drops any tasks that nobody has begun.
func (e *entry) withdraw() {
	if e.unfinished.Load() > 0 {
		e.unfinished.Store(0)
	}
	if e.queue.board.Load()&e.bit != 0 {
		e.queue.board.And(^e.bit)
	}
}

// finish waits for the helpers' tasks, and returns how the first of them failed, or nil.
func (e *entry) finish() *failure {
	e.withdraw()
	e.door.Or(shut)
	for spins := 0; e.door.Load() != shut; spins++ {
		if spins < callerSpins {
			continue
		}
		if door := e.door.Load(); door != shut && e.door.CompareAndSwap(door, door|callerWaits) {
			<-e.emptied
			break
		}
	}
	e.job = nil
	if e.failure.Load() == nil {
		return nil
	}
	return e.failure.Swap(nil)
}

// A cursor takes the tasks of one worker's seat, and then steals those of the seats after it.
type cursor struct {
	*entry
	at, visited int
}

func (e *entry) cursor(number int) cursor { return cursor{entry: e, at: number} }

func (c *cursor) next() (task int, ok bool) {
	for c.visited < c.seats && c.unfinished.Load() > 0 {
		s := &c.seat[c.at].tasks
		if s.first+s.taken.Load() < s.end {
			after := s.first + s.taken.Add(1)
			if after == s.end && c.unfinished.Add(-1) == 0 {
				c.withdraw()
			}
			if after <= s.end {
				return int(after - 1), true
			}
		}
		c.visited++
		c.at++
		if c.at == c.seats {
			c.at = 0
		}
	}
	return 0, false
}
