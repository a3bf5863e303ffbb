package elementwise

import (
	"slices"
	"sync"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A program computes a formula in pieces, in the order that its result lies in memory.
// Its values are numbered: first the sources, and then the results of the steps.
type program struct {
	dst     *tensor.Tensor
	sources []source
	steps   []step

	piece   int // the most elements at a time
	stretch int // No piece crosses a multiple of this.
	// The scratch is buffers for the values that can't be read or written where they lie.
	buffers, bufferSize int
}

type step struct {
	run       pieceFunc
	arguments [3]int // Those past the last are 0, and not read.
	size      int    // of an element of the result
	buffer    int    // The last step writes to dst instead.
}

const (
	// pieceLength is a balance: a formula's buffers share the first cache, and each call of a kernel has a fixed cost.
	pieceLength = 2048
	// runPerStep is the length from which it is cheaper to call a kernel on each run of a source than to gather the runs.
	runPerStep = 32
	// Tasks are cut at multiples of this, which keeps their pieces aligned.
	taskUnit = 256
)

// schedule adds the action that sets dst, which has no gaps, to the last of the steps.
func schedule(c *engine.Call, dst *tensor.Tensor, leaves, steps []*Term) {
	count := dst.Len()
	if count == 0 {
		return
	}
	p := &program{dst: dst, piece: min(pieceLength, count), stretch: count, sources: make([]source, len(leaves))}
	longRun := min(runPerStep*len(steps), pieceLength/2, count)
	for i, leaf := range leaves {
		p.sources[i] = newSource(c, dst, leaf.tensor, longRun)
		p.stretch = min(p.stretch, p.sources[i].stretch)
	}
	p.addSteps(leaves, steps)
	p.addSourceBuffers()
	if p.buffers == 0 {
		p.piece = count
	}

	cost := 0
	for _, x := range steps {
		cost += 1 + x.cost
	}
	// Each task fills its buffers anew, so a large result is cut no finer than the pool needs.
	const enoughForAnyPool = 1 << 19
	cost = min(cost, max(enoughForAnyPool/count, 1))
	c.For((count+taskUnit-1)/taskUnit, cost*taskUnit, func(lo, hi int) { p.run(lo*taskUnit, min(hi*taskUnit, count)) })
}

// addSteps picks each kernel's form, and gives each result a buffer that an earlier one no longer needs.
func (p *program) addSteps(leaves, steps []*Term) {
	p.steps = make([]step, len(steps))
	var holders []*Term // of each buffer
	for i, x := range steps {
		s := &p.steps[i]
		s.size = x.Type.Size()
		count := 0
		for _, argument := range x.arguments {
			if argument == nil {
				break
			}
			s.arguments[count] = slices.Index(leaves, argument)
			if s.arguments[count] < 0 {
				s.arguments[count] = len(leaves) + slices.Index(steps, argument)
			}
			count++
		}
		s.run = p.chooseForm(&x.kernel, s.arguments[:count])
		if i == len(steps)-1 {
			break
		}
		s.buffer = slices.IndexFunc(holders, func(old *Term) bool {
			isNeeded := slices.ContainsFunc(steps[i+1:], func(later *Term) bool { return later.takes(old) })
			return !isNeeded && (old.Type == x.Type || !x.takes(old))
		})
		if s.buffer < 0 {
			s.buffer, holders = p.buffers, append(holders, nil)
			p.buffers++
		}
		holders[s.buffer] = x
		p.makeRoom(p.piece * s.size)
	}
}

func (x *Term) takes(argument *Term) bool { return slices.Contains(x.arguments[:], argument) }

// chooseForm may swap the arguments. It notes which sources are needed as whole pieces.
func (p *program) chooseForm(k *kernel, arguments []int) pieceFunc {
	varies := func(value int) bool { return value >= len(p.sources) || !p.sources[value].isScalar() }
	if k.commutes && !varies(arguments[0]) {
		arguments[0], arguments[1] = arguments[1], arguments[0]
	}
	run, whole := k.each, arguments
	if k.each == nil || k.withScalars != nil && !slices.ContainsFunc(arguments[1:], varies) {
		run, whole = k.withScalars, arguments[:1]
	}
	for _, value := range whole {
		if value < len(p.sources) {
			p.sources[value].isWhole = true
		}
	}
	return run
}

func (p *program) addSourceBuffers() {
	for i := range p.sources {
		if s := &p.sources[i]; s.needsBuffer() {
			s.buffer = p.buffers
			p.buffers++
			p.makeRoom((p.piece + s.period) * s.size)
		}
	}
}

// makeRoom keeps the buffers aligned, and not a multiple of 4 KiB apart, where they would slow each other down.
func (p *program) makeRoom(bytes int) {
	const cacheLine = 64
	p.bufferSize = max(p.bufferSize, (bytes/cacheLine+5)*cacheLine)
}

// A workspace is what one task needs.
type workspace struct {
	scratch []byte
	pieces  [][]byte // of each value
	readers []reader
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (p *program) newWorkspace() *workspace {
	w := workspaces.Get().(*workspace)
	if need := p.buffers * p.bufferSize; len(w.scratch) < need {
		const aligned = 64 << 10 // Go starts an allocation of this size on a page.
		w.scratch = tensor.Allocate(max(need, aligned))
	}
	w.pieces = slices.Grow(w.pieces[:0], len(p.sources)+len(p.steps))[:len(p.sources)+len(p.steps)]
	w.readers = w.readers[:0]
	for i := range p.sources {
		s := &p.sources[i]
		w.readers = append(w.readers, reader{source: s, data: s.tensor.Raw(), memory: w.scratch[s.buffer*p.bufferSize:]})
	}
	return w
}

func (w *workspace) release() {
	clear(w.pieces) // so that no tensor is kept alive
	clear(w.readers)
	workspaces.Put(w)
}

func (p *program) run(lo, hi int) {
	w, dst := p.newWorkspace(), p.dst.Raw()
	pieces, results := w.pieces, w.pieces[len(p.sources):]
	for stretchEnd := lo - lo%p.stretch; lo < hi; {
		if lo >= stretchEnd {
			stretchEnd += p.stretch
		}
		n := min(p.piece, hi-lo, stretchEnd-lo)
		for i := range w.readers {
			pieces[i] = w.readers[i].read(lo, n)
		}
		for i := range p.steps {
			s := &p.steps[i]
			if i == len(p.steps)-1 {
				results[i] = dst[lo*s.size:][:n*s.size]
			} else {
				results[i] = w.scratch[s.buffer*p.bufferSize:][:n*s.size]
			}
			s.run(results[i], pieces[s.arguments[0]], pieces[s.arguments[1]], pieces[s.arguments[2]])
		}
		lo += n
	}
	w.release()
}
