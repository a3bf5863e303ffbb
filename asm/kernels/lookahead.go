package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tuning"
)

// lookAhead prefetches the rows of attention's cache that Ahead lists. The kernels read rows column by
// column, but memory gives more when it is read as a few streams, each in the order of its addresses.
type lookAhead struct {
	b            *isa.Builder
	rows, column isa.Int
}

func newLookAhead(b *isa.Builder) lookAhead {
	return lookAhead{b, b.Arg("Ahead"), b.Int(0)}
}

// step prefetches that many cache lines of each stream.
func (l lookAhead) step(lines int) {
	next := l.b.Arg("next").Add(l.column)
	for stream := range tuning.Streams {
		row := l.rows.LoadInt(stream).Add(next)
		for line := range lines {
			row.PrefetchStream(line * layout.CacheLine)
		}
	}
	l.column.Inc(lines * layout.CacheLine)
	l.b.Seldom("next_rows", l.column.Ge(l.b.Arg("RowBytes")), func() {
		l.column.Set(l.column.Sub(l.b.Arg("RowBytes")))
		l.rows.IncElements(tuning.Streams)
	})
}

// keepUp prefetches as much as a loop reads, which is that many bytes while its counter moves by one stride.
func (l lookAhead) keepUp(bytes int, counter isa.Int, stride int) {
	const least = tuning.Streams * layout.CacheLine
	if bytes < least {
		l.b.If("prefetch", counter.And((least/bytes-1)*stride).Eq(0), func() { l.step(1) })
		return
	}
	// Two lines to a step halve the work of finding them.
	lines := min(bytes/least, 2)
	for range bytes / least / lines {
		l.step(lines)
	}
}

// prefetchHead asks for that many bytes of each row. The stride is in bytes too.
func prefetchHead(b *isa.Builder) {
	rows, n := b.Arg("rows"), b.Arg("n")
	b.While("rows", n.Ne(0), func() {
		start := b.Arg("cache").Add(rows.LoadInt(0).Mul(b.Arg("stride")))
		line, end := start.And(-layout.CacheLine), start.Add(b.Arg("bytes"))
		b.DoWhile("lines", line.Lt(end), func() {
			line.PrefetchStream(0)
			line.Inc(layout.CacheLine)
		})
		rows.IncElements(1)
		n.Inc(-1)
	})
}
