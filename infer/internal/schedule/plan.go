package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hilo/hilo/infer/internal/paged"
)

// This file decides which sequences have pages and states, and which tokens the next step takes.
//
// A sequence gets pages for the tokens that it has, not for all that it may come to have. When they run out,
// one is evicted: it gives its pages up, waits, and is computed again later, which gives the same bits.
// The oldest sequence may evict any other, so it always gets to its end.

const (
	// StepTokens is the most tokens in a step. A step reads every weight once, which then takes little of its time.
	StepTokens = paged.StepTokens
	// StepParts is the most sequences in a step.
	StepParts = 64
	// mixedTokens is how many of the prompts' tokens join a step that also decodes. More would make those texts stutter.
	mixedTokens = 64

	shortestGrace   = 200 * time.Microsecond
	longestPatience = time.Second
	forever         = time.Duration(math.MaxInt64)
)

// plan sets members and parts. If they are empty, it returns how long that will stay so unless a sequence changes.
func (s *Scheduler) plan() time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.settleGuesses()
	s.dropEnded()
	s.chargeResting()
	s.short = false
	s.extendRunning()
	s.admitWaiting()
	s.chooseParts()

	idle := forever
	for _, q := range s.running {
		if s.short && !q.wanted {
			idle = min(idle, q.patience)
		}
	}
	return idle
}

func (s *Scheduler) dropEnded() {
	for i := len(s.running) - 1; i >= 0; i-- {
		if q := s.running[i]; !q.isLive() {
			s.release(q)
		}
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(q *Sequence) bool { return !q.isLive() })
}

// chargeResting takes the time for which others have lacked pages off the patience of those that wait for their readers.
func (s *Scheduler) chargeResting() {
	now := time.Now()
	for _, q := range s.running {
		if s.short && !q.wanted {
			q.patience -= min(now.Sub(s.planned), now.Sub(q.answered))
		}
	}
	s.planned = now
}

// extendRunning finds pages for the tokens that the readers have added, the oldest sequence first.
func (s *Scheduler) extendRunning() {
	for i := 0; i < len(s.running); i++ {
		q := s.running[i]
		for q.wanted && !s.extend(q, 0) {
			victim := cmp.Or(s.overdue(), s.running[len(s.running)-1])
			if victim == q {
				s.short = true
				break
			}
			s.evict(victim)
			i = slices.Index(s.running, q)
		}
	}
}

// admitWaiting gives out pages in the order of arrival. It leaves one for each running sequence to grow into.
func (s *Scheduler) admitWaiting() {
	active := 0
	for _, q := range s.running {
		if q.wanted {
			active++
		}
	}
	for len(s.waiting) > 0 && active < StepParts && !s.short {
		q := s.waiting[0]
		if s.extend(q, len(s.running)) {
			s.waiting = slices.Delete(s.waiting, 0, 1)
			s.running = append(s.running, q)
			q.isRunning, q.patience = true, shortestGrace
			active++
			continue
		}
		s.book.Release(&q.table)
		if victim := s.overdue(); victim != nil {
			s.evict(victim)
		} else {
			s.short = true
		}
	}
}

// extend is called before every step, so a prompt also reuses what another has computed since it was admitted.
func (s *Scheduler) extend(q *Sequence, others int) bool {
	s.book.Reuse(&q.table, q.tokens)
	q.hasRoom = s.book.Extend(&q.table, len(q.tokens), others)
	return q.hasRoom
}

// overdue returns a sequence whose reader has kept others waiting for too long, or nil.
func (s *Scheduler) overdue() *Sequence {
	for _, q := range s.running {
		if !q.wanted && q.patience <= 0 {
			return q
		}
	}
	return nil
}

// evict puts q first in line. If it is resting, it joins the end of the line when its reader comes back.
func (s *Scheduler) evict(q *Sequence) {
	s.stats.Evictions++
	s.release(q)
	if q.wanted {
		s.waiting = slices.Insert(s.waiting, 0, q)
	}
}

func (s *Scheduler) release(q *Sequence) {
	s.book.Release(&q.table)
	s.running = slices.DeleteFunc(s.running, func(other *Sequence) bool { return other == q })
	q.isRunning = false
}

// chooseParts takes every sequence that needs one token, and then as much of the prompts as there is room for.
func (s *Scheduler) chooseParts() {
	clear(s.members)
	clear(s.parts)
	clear(s.spans)
	s.members, s.parts, s.spans = s.members[:0], s.parts[:0], s.spans[:0]
	var prompts []*Sequence
	for _, q := range s.running {
		switch {
		case !q.wanted || !q.hasRoom:
		case q.remaining() > 1:
			prompts = append(prompts, q)
		case len(s.parts) < StepParts:
			s.addPart(q, 1)
		}
	}

	if len(prompts) == 0 {
		s.addGuesses()
		return
	}

	room := StepTokens
	if len(s.parts) > 0 {
		room = mixedTokens
	}
	// The oldest and the shortest prompts take turns, so a long one neither holds up a short one nor starves.
	if s.stats.Steps%2 == 1 {
		slices.SortStableFunc(prompts, func(a, b *Sequence) int { return a.remaining() - b.remaining() })
	}
	for _, q := range prompts {
		if room == 0 || len(s.parts) == StepParts {
			break
		}
		count := s.book.Cut(&q.table, q.remaining(), room)
		s.addPart(q, count)
		room -= count
	}
}

func (s *Scheduler) addPart(q *Sequence, count int) {
	start, end := q.table.Filled, q.table.Filled+count
	part := Part{Tokens: q.tokens[start:end], Position: start}
	if end == len(q.tokens) {
		part.Logits = s.lendLogits(q)
	}
	s.members, s.parts = append(s.members, q), append(s.parts, part)
	s.spans = append(s.spans, paged.Span{Table: &q.table, Count: count})
}

// lendLogits returns room for the next logits that the step owes q.
func (s *Scheduler) lendLogits(q *Sequence) []float32 {
	logits := s.logits.Get().(*[]float32)
	q.pending = append(q.pending, logits)
	return *logits
}
