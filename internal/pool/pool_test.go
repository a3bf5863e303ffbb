package pool

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type funcJob struct{ f func(task, worker int) }

func (j *funcJob) Run(task, worker int, _ []float32) { j.f(task, worker) }

// each runs tasks as a user's, and kernel as a long kernel's.

func each(p *Pool, tasks int, f func(task, worker int)) { RunEach(p, &funcJob{f}, tasks) }

func kernel(p *Pool, tasks int, f func(task, worker int)) {
	team := p.Begin(1e12)
	defer team.End()
	Execute(team, &funcJob{f}, tasks, 0)
}

// meet returns a task that waits until that many are running at once.
func meet(count int, then func(worker int)) func(task, worker int) {
	var arrived sync.WaitGroup
	arrived.Add(count)
	return func(_, worker int) {
		arrived.Done()
		arrived.Wait()
		then(worker)
	}
}

func nothing(int) {}

func open(t *testing.T, p *Pool) *Pool {
	t.Cleanup(p.Close)
	return p
}

func setProcessors(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

// checkEachOnce also checks that no two running tasks share a worker's number.
func checkEachOnce(t *testing.T, run func(*Pool, int, func(int, int)), p *Pool, tasks int, inside func(task int)) {
	counts, busy := make([]int, tasks), make([]atomic.Bool, p.size)
	run(p, tasks, func(task, worker int) {
		if busy[worker].Swap(true) {
			t.Errorf("two tasks share worker %d", worker)
		}
		counts[task]++
		inside(task)
		busy[worker].Store(false)
	})
	for task, count := range counts {
		if count != 1 {
			t.Errorf("task %d of %d ran %d times", task, tasks, count)
		}
	}
}

func TestEveryTaskRunsOnce(t *testing.T) {
	for _, processors := range []int{1, 2, 8} {
		setProcessors(t, processors)
		for _, p := range []*Pool{open(t, New(8)), open(t, NewEager(5))} {
			var callers sync.WaitGroup
			for caller := range queueLength + 4 {
				callers.Go(func() {
					run := []func(*Pool, int, func(int, int)){each, kernel}[caller%2]
					for round := range 30 {
						checkEachOnce(t, run, p, 1+(round*7+caller)%40, func(task int) {
							switch task % 16 {
							case 3:
								runtime.Gosched()
							case 9:
								checkEachOnce(t, run, p, 5, nothing)
							}
						})
					}
				})
			}
			callers.Wait()
		}
	}
}

// In a bubble, a lost wake-up is a deadlock that the test reports, and the clock stands still while anything spins.
func TestPoolInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, New(6))
		for round := range 200 {
			each(p, 6, meet(6, nothing))
			checkEachOnce(t, kernel, p, 20, nothing)
			if round%20 == 0 {
				each(p, 3, func(int, int) { time.Sleep(time.Hour) })
				synctest.Wait()
				if awake := p.crew.awake.Load(); awake != 0 {
					t.Fatalf("%d helpers are still awake", awake)
				}
			}
		}
	})
}

func TestPoolFromOutsideABubble(t *testing.T) {
	p := open(t, NewEager(3))
	synctest.Test(t, func(t *testing.T) {
		for range 50 {
			checkEachOnce(t, kernel, p, 20, func(int) { runtime.Gosched() })
		}
	})
}

func TestShortCallIsHelpedWhileALongOneRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, NewEager(2))
		var long sync.WaitGroup
		long.Go(func() { kernel(p, 1000, func(int, int) { time.Sleep(time.Second) }) })
		time.Sleep(10*time.Second + time.Millisecond)
		start := time.Now()
		kernel(p, 2, meet(2, nothing))
		if waited := time.Since(start); waited > time.Second {
			t.Errorf("the helper came after %v, and not after its task", waited)
		}
		long.Wait()
		if took := time.Since(start); took > 500*time.Second {
			t.Errorf("the long call took %v more, so its helper never came back", took)
		}
	})
}

func TestIdleWorkersSteal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := open(t, New(4)), time.Now()
		each(p, 40, func(task, _ int) {
			if task < 8 { // all in the first seat's range
				time.Sleep(time.Second)
			}
		})
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("four workers took %v for eight tasks of a second", took)
		}
	})
}

func TestACallIsCutForTheWorkersThatItGets(t *testing.T) {
	const work = 1 << 24
	p := open(t, NewEager(8))
	for _, want := range []int{8, 4, 2, 2, 1} {
		team := p.Begin(work)
		defer team.End()
		if team.Workers() != want || want == 1 && team.Tasks(4) != 1 {
			t.Errorf("a call got %d workers and %d tasks, want %d workers", team.Workers(), team.Tasks(4), want)
		}
	}
	setProcessors(t, 1)
	team := open(t, New(64)).Begin(1e12)
	defer team.End()
	if team.Workers() != 1 || team.Tasks(4) != 1 {
		t.Errorf("on one processor, a call got %d workers and %d tasks", team.Workers(), team.Tasks(4))
	}
}

func TestOnlyARunOfShortCallsWakesHelpers(t *testing.T) {
	if runtime.NumCPU() == 1 {
		t.Skip("needs two processors")
	}
	setProcessors(t, 2)
	synctest.Test(t, func(t *testing.T) {
		p := open(t, New(2))
		workersAfter := func(gap time.Duration) (workers int) {
			for range 2 * longestStreak {
				time.Sleep(gap)
				team := p.Begin(worthWaking)
				workers = team.Workers()
				team.End()
			}
			return workers
		}
		if brisk, seldom := workersAfter(10*time.Microsecond), workersAfter(2*time.Millisecond); brisk != 2 || seldom != 1 {
			t.Errorf("calls in a run got %d workers, and calls far apart %d", brisk, seldom)
		}
	})
}

func TestPoolFollowsGOMAXPROCS(t *testing.T) {
	setProcessors(t, 2)
	synctest.Test(t, func(t *testing.T) {
		p := open(t, New(0))
		runtime.GOMAXPROCS(3)
		each(p, 3, meet(3, nothing))
		for _, n := range []int{5, 1, 4} {
			runtime.GOMAXPROCS(n)
			if p.Workers() != n {
				t.Fatalf("Workers is %d with a GOMAXPROCS of %d", p.Workers(), n)
			}
			each(p, n, meet(n, nothing))
		}
		runtime.GOMAXPROCS(8)
		each(p, 50, func(_, worker int) {
			time.Sleep(time.Second)
			if worker >= 4 {
				t.Errorf("worker %d ran, though Workers last returned 4", worker)
			}
		})
	})
}

func TestPanicsReachTheCaller(t *testing.T) {
	p, failure := open(t, New(3)), errors.New("in a task")
	for failing := range 3 {
		got := panicOf(func() {
			each(p, 3, meet(3, func(worker int) {
				if worker == failing {
					each(p, 2, func(int, int) { panic(failure) })
				}
			}))
		})
		if got != failure {
			t.Errorf("worker %d's panic arrived as %v", failing, got)
		}
	}
	var begun atomic.Int64
	panicOf(func() { each(p, 1<<30, func(int, int) { panic(begun.Add(1)) }) })
	if begun.Load() > 3 {
		t.Errorf("%d tasks began, though each one panics", begun.Load())
	}
	if p.queue.taken.Load() != 0 || p.callers.Load() != 0 {
		t.Error("a call that panicked still holds its share")
	}
}

func failInAHelper(worker int) { _ = []int{0}[worker] }

func TestPanicKeepsTheWorkersStack(t *testing.T) {
	if os.Getenv("HILO_TEST_CRASH") != "" {
		go each(New(2), 2, meet(2, failInAHelper))
		time.Sleep(time.Minute)
	}
	child := exec.Command(os.Args[0], "-test.run=^TestPanicKeepsTheWorkersStack$")
	child.Env = append(os.Environ(), "HILO_TEST_CRASH=1")
	output, _ := child.CombinedOutput()
	if !bytes.Contains(output, []byte("failInAHelper(")) || !bytes.Contains(output, []byte("index out of range [1]")) {
		t.Errorf("the crash doesn't show the task:\n%s", output)
	}
}

func TestCloseWaitsForACallAndItsNestedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := New(3), time.Now()
		go each(p, 2, func(int, int) {
			time.Sleep(time.Minute)
			checkEachOnce(t, each, p.Check("a nested call"), 4, nothing)
		})
		synctest.Wait()
		p.Close()
		if time.Since(start) != time.Minute {
			t.Errorf("Close returned after %v", time.Since(start))
		}
	}) // A helper that is left would fail the test.
}

func TestCloseUnderLoad(t *testing.T) {
	for round := range 100 {
		p := NewEager(4)
		var all sync.WaitGroup
		var calls atomic.Int64
		for caller := range 6 {
			all.Go(func() {
				run := []func(*Pool, int, func(int, int)){each, kernel}[caller%2]
				for panicOf(func() { p.Check("a call") }) == nil {
					checkEachOnce(t, run, p, 9, nothing)
					calls.Add(1)
					runtime.Gosched()
				}
			})
		}
		for calls.Load() < int64(round) {
			runtime.Gosched()
		}
		all.Go(p.Close)
		p.Close()
		all.Wait()
	}
}

func TestTheZeroPoolHasOneWorker(t *testing.T) {
	p := open(t, new(Pool))
	each(p, 3, func(_, worker int) {
		if worker != 0 || p.Workers() != 1 {
			t.Errorf("worker %d of %d ran", worker, p.Workers())
		}
	})
}
