package kerneltest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/tier"
)

// Run holds each row, on every tier, to the bits of the scalar tier: at
// lengths 0 to 300 and around the piece boundaries, at every offset, against
// guard pages on both sides, in place, and with each special value at each
// position. It also checks that a row writes nothing outside dst, allocates
// nothing, and panics on misuse before it writes. -short thins the cases out.
func Run(t *testing.T, rows ...Row) {
	var pages [4][]byte
	for i := range pages {
		pages[i] = guardedPages(t, 8*longest+2*margin)
	}
	for _, row := range rows {
		t.Run(row.function+"["+row.types+"]", func(t *testing.T) {
			defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
			r := runner{Row: row, t: t, random: Random(), pages: pages, tiers: tested()}
			r.lengths()
			r.offsets()
			r.specials()
			OnEveryTier(r.contract)
		})
	}
}

const (
	longest = 2*layout.Piece + 1
	margin  = 256 // bytes on each side of dst that must stay as they are
	canary  = 0xa5
	atEnd   = -1 // an offset: against the guard page that follows
)

type runner struct {
	Row
	t      *testing.T
	random *rand.Rand
	pages  [4][]byte
	tiers  []tier.Set
}

// Stride is the step of a sweep: 1, or the one given under -short, which emulators use.
func Stride(short int) int {
	if testing.Short() {
		return short
	}
	return 1
}

func (r *runner) inputs(m mix, n int) (sources []array) {
	for _, e := range r.sources {
		sources = append(sources, e.draw(m, r.random, n))
	}
	return sources
}

func (r *runner) lengths() {
	for n := 0; n <= 300; n += 1 + min(n/34, 1)*(Stride(19)-1) {
		r.compare(r.inputs(mixes[n%len(mixes)], n), 0, atEnd)
	}
	if testing.Short() {
		r.compare(repeated(r.inputs(ordinary, 251), layout.Piece+1), atEnd)
		return
	}
	for i, n := range []int{layout.Piece - 1, layout.Piece, layout.Piece + 1, longest - 1, longest} {
		r.compare(r.inputs([]mix{ordinary, wild}[i%2], n), 0, atEnd)
	}
}

func repeated(sources []array, n int) []array {
	for i, s := range sources {
		sources[i] = s.make(n)
		for rest := sources[i].bytes; len(rest) > 0; {
			rest = rest[copy(rest, s.bytes):]
		}
	}
	return sources
}

func (r *runner) offsets() {
	for offset := 1; offset < 64; offset += Stride(21) {
		r.compare(r.inputs(mixes[offset%2], 131), offset)
	}
}

// specials puts one special value among many of another, or among ordinary ones.
func (r *runner) specials() {
	const n = 67
	backgrounds := []mix{ordinary, negative, positive}
	for k := range r.sources[0].specials {
		backgrounds = append(backgrounds, func(e element, _ *rand.Rand) uint64 { return e.specials[k%len(e.specials)] })
	}
	count := 0
	for b, background := range backgrounds {
		sources := r.inputs(background, n)
		for k := range r.sources[0].specials {
			for i := range n {
				// Among its like, a special value tries a few positions.
				if count++; count%Stride(31) != 0 || b > 0 && count%13 != 0 {
					continue
				}
				s := sources[i%len(sources)]
				old := s.at(i)
				s.set(i, s.specials[k%len(s.specials)])
				r.compare(sources, atEnd)
				s.set(i, old)
			}
		}
	}
}

func (r *runner) outputs(n int) int {
	if r.reduces {
		return 1
	}
	return n
}

// place returns n elements in page set i, and the bytes around them.
func (r *runner) place(i int, e element, n, offset int) (a array, before, after []byte) {
	pages, start := r.pages[i], offset*e.size
	if offset == atEnd {
		start = len(pages) - n*e.size
	}
	end := start + n*e.size
	return array{e, pages[start:end]}, pages[max(start-margin, 0):start], pages[end:min(end+margin, len(pages))]
}

var canaries = bytes.Repeat([]byte{canary}, margin)

func (r *runner) compare(sources []array, offsets ...int) {
	n := sources[0].len()
	want := r.dst.make(r.outputs(n))
	tier.With(r.dst.reference, func() { r.call(want, sources) })
	for _, each := range r.tiers {
		if each == tier.Scalar && len(r.tiers) > 1 && (testing.Short() || n > 40) {
			continue // Plain Go has bounds checks, and its own result to match.
		}
		for _, offset := range offsets {
			tier.With(each, func() { r.try(sources, want, offset, -1) })
		}
		if alias := n % len(sources); !r.reduces && sources[alias].size == r.dst.size {
			tier.With(each, func() { r.try(sources, want, offsets[0], alias) })
		}
	}
}

// try runs one case, with dst on top of the source alias, if there is one.
func (r *runner) try(sources []array, want array, offset, alias int) {
	n := sources[0].len()
	fail := func(format string, args ...any) {
		r.t.Fatalf("%v, length %d, offset %d, in place of source %d: %s", tier.Active, n, offset, alias, fmt.Sprintf(format, args...))
	}
	dst, before, after := r.place(0, r.dst, want.len(), offset)
	copy(before, canaries)
	copy(after, canaries)
	for rest := dst.bytes; len(rest) > 0; {
		rest = rest[copy(rest, canaries):]
	}
	placed := make([]array, len(sources))
	for i, s := range sources {
		if placed[i], _, _ = r.place(i+1, s.element, n, offset); i == alias {
			placed[i].bytes = dst.bytes
		}
		copy(placed[i].bytes, s.bytes)
	}
	r.call(dst, placed)
	if !bytes.HasPrefix(canaries, before) || !bytes.HasPrefix(canaries, after) {
		fail("wrote outside dst")
	}
	for i, s := range sources {
		if i != alias && !bytes.Equal(placed[i].bytes, s.bytes) {
			fail("changed source %d", i)
		}
	}
	if bytes.Equal(dst.bytes, want.bytes) {
		return
	}
	for i := range want.len() {
		if !r.dst.same(dst.at(i), want.at(i)) {
			var operands []uint64
			for _, s := range sources {
				operands = append(operands, s.at(min(i, n-1)))
			}
			fail("element %d is %#x, want %#x; the sources there are %#x", i, dst.at(i), want.at(i), operands)
		}
	}
}

// contract checks allocation and misuse.
func (r *runner) contract() {
	const n = 40
	dst, sources := r.dst.draw(ordinary, r.random, r.outputs(n)), r.inputs(ordinary, n)
	if count := allocations(2, func() { r.call(dst, sources) }); count != 0 {
		r.t.Errorf("%v: %v allocations a call", tier.Active, count)
	}
	longDst, long := r.dst.make(r.outputs(layout.Piece+1)), repeated(slices.Clone(sources), layout.Piece+1)
	if tier.Vectorized() && allocations(1, func() { r.call(longDst, long) }) != 0 {
		r.t.Errorf("%v: a call on more than one piece allocates", tier.Active)
	}
	if r.reduces && len(sources) == 1 {
		return
	}
	refused := func(dst array, sources []array, words ...string) {
		old := slices.Clone(dst.bytes)
		Panics(r.t, func() { r.call(dst, sources) }, append(words, r.function+":")...)
		if !bytes.Equal(dst.bytes, old) {
			r.t.Errorf("%v: wrote before it panicked", tier.Active)
		}
	}
	for i, s := range sources {
		wrong := slices.Clone(sources)
		for _, length := range []int{n - 1, n + 1} {
			wrong[i] = s.draw(ordinary, r.random, length)
			refused(dst, wrong, fmt.Sprint(n), fmt.Sprint(length))
		}
		for _, offsets := range [][2]int{{0, 1}, {1, 0}} {
			if !r.reduces {
				overlapping, _, _ := r.place(0, r.dst, n, offsets[0])
				wrong[i], _, _ = r.place(0, s.element, n, offsets[1])
				refused(overlapping, wrong, "overlap", fmt.Sprint(n))
			}
		}
	}
}
