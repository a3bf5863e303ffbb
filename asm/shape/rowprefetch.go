package shape

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// rowPrefetch has a scalar.RowWalk's ways to prefetch.
type rowPrefetch struct {
	b        *isa.Builder
	block    int     // elements
	row, way isa.Int // way is the walk's Prefetch, for this row
}

// eachWay emits body once for each way to prefetch ahead of p, so that no loop has to choose between them.
// The body calls prefetch for each block that it reads.
func (r rowPrefetch) eachWay(p isa.Int, body func(prefetch func())) {
	b := r.b
	done := b.Label("after_ways")
	when := func(name string, c isa.Condition, way func(p isa.Int) func()) {
		b.If(name, c, func() {
			body(way(p))
			b.Jump(done)
		})
	}
	b.If("far", r.way.Ne(0), func() {
		when("spread", r.way.Eq(scalar.Spread), r.spread)
		when("every_stream", b.Arg("Back").Ne(0), r.everyStream)
		body(r.along(p))
		b.Jump(done)
	})
	body(func() {})
	b.Mark(done)
}

func (r rowPrefetch) lines(p isa.Int) int { return r.block * p.Elem.Size / layout.CacheLine }

func (r rowPrefetch) along(p isa.Int) func() {
	return func() {
		ahead := p.Add(r.way)
		for i := range r.lines(p) {
			ahead.PrefetchStream(i * layout.CacheLine)
		}
	}
}

func (r rowPrefetch) spread(p isa.Int) func() {
	const page = 4096
	lines := r.lines(p)
	return func() {
		ahead := p.And(-tuning.Streams * page).Add(p.And(tuning.Streams*page - 1).Div(tuning.Streams))
		if lines < tuning.Streams { // Then the blocks take turns at the pages.
			ahead = ahead.Add(p.And(lines * layout.CacheLine).Mul(page / layout.CacheLine))
		}
		for i := range lines {
			ahead.PrefetchStream((tuning.Streams + i) * page)
		}
	}
}

// everyStream asks for each line of halves twice, which is quicker than to choose between the streams.
func (r rowPrefetch) everyStream(p isa.Int) func() {
	front := p.Sub(r.row).Div(tuning.Streams).Add(r.row).Add(r.way)
	gap := r.b.Arg("Stride").Mul(p.Elem.Size)
	return func() {
		ahead := front
		for stream := range tuning.Streams {
			if stream > 0 {
				ahead = ahead.Add(gap)
			}
			ahead.PrefetchStream(0)
		}
		front.Inc(r.block * p.Elem.Size / tuning.Streams)
	}
}
