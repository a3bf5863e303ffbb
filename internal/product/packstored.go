package product

import (
	"encoding/binary"
	"io"
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pages"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/quant"
)

// This file packs weights as they are read. A piece is some whole panels' rows. It is read into scratch memory, and packed from
// there while it is in the cache, so the only memory that is written at large is the result.

// pieceBytes repays a system call, and with its packed form takes half of a small second cache.
const pieceBytes = 128 << 10

// Stored is a stack of checked matrices that have at least one input. The Readers stand in for the Data of the Shapes.
type Stored struct {
	Stack   Stack
	Shapes  []quant.Matrix
	Readers []io.ReaderAt

	packed interface{ putPiece(p *piece, rows []byte) }
}

// A piece is some outputs of one format. They may come from several matrices.
type piece struct {
	*Stored
	first, rows, rowBytes int
}

// A Loading is the job of packing many stacks, with a task for each piece. All their memory is allocated first, and so lies side
// by side. Each worker then fills its own stretch of it. If workers took turns, both would zero each huge page that they share.
type Loading struct {
	pieces  []piece
	bytes   float64
	largest int

	mutex  sync.Mutex
	err    error
	failed int // the earliest piece that has, if err is set
}

// Add returns the stack's weights, which Compute will fill.
func (l *Loading) Add(s *Stored) Packed {
	switch s.Shapes[0].Format {
	case quant.F32:
		return addFloats[float32](l, s)
	case quant.F16:
		return addFloats[hilo.Float16](l, s)
	case quant.BF16:
		return addFloats[hilo.BFloat16](l, s)
	}
	q := newQuantized(s.Stack, s.Shapes)
	s.packed = q
	for i := range q.segments {
		l.cut(s, q.segments[i].first, q.segments[i].out, block.Outputs)
	}
	return Packed{s.Stack.Outputs(), s.Shapes[0].Cols, q}
}

func addFloats[W Weight](l *Loading, s *Stored) Packed {
	out, in := s.Stack.Outputs(), s.Shapes[0].Cols
	w, _ := reserveFloatPanels[W](out, in)
	s.packed = w
	if out > 0 {
		l.cut(s, 0, out, packingRows)
	}
	return Packed{out, in, w}
}

// cut adds pieces for so many outputs of one format. Each starts at a multiple of the grain.
func (l *Loading) cut(s *Stored, first, outputs, grain int) {
	matrix, _ := s.Stack.find(first)
	elements, size := s.Shapes[matrix].Format.Block()
	rowBytes := s.Shapes[matrix].Cols / elements * size
	rows := min(max(pieceBytes/rowBytes/grain, 1)*grain, outputs)
	for done := 0; done < outputs; done += rows {
		l.pieces = append(l.pieces, piece{s, first + done, min(rows, outputs-done), rowBytes})
	}
	l.bytes += float64(outputs) * float64(rowBytes)
	l.largest = max(l.largest, rows*rowBytes)
}

// Compute reads and packs all that was added.
func (l *Loading) Compute(p *pool.Pool) error {
	team := p.Begin(packingCost * l.bytes)
	defer team.End()
	team.Run(l, len(l.pieces), layout.Room[byte](l.largest), new(pool.Scratch))
	return l.err
}

// Run takes one piece.
func (l *Loading) Run(task, _ int, scratch []float32) {
	if l.failedBefore(task) {
		return
	}
	p := &l.pieces[task]
	rows := hilo.View[byte](scratch)[:p.rows*p.rowBytes]
	if err := p.read(rows); err != nil {
		l.fail(task, err)
		return
	}
	p.packed.putPiece(p, rows)
}

func (l *Loading) failedBefore(task int) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.err != nil && l.failed < task
}

func (l *Loading) fail(task int, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.err == nil || task < l.failed {
		l.err, l.failed = err, task
	}
}

func (p *piece) read(dst []byte) error {
	for output := p.first; len(dst) > 0; {
		matrix, row := p.Stack.find(output)
		rows := min(p.Stack[matrix]-output, len(dst)/p.rowBytes)
		size := rows * p.rowBytes
		switch n, err := p.Readers[matrix].ReadAt(dst[:size:size], int64(row*p.rowBytes)); {
		case n == size:
		case err == nil || err == io.EOF:
			return io.ErrUnexpectedEOF
		default:
			return err
		}
		output, dst = output+rows, dst[size:]
	}
	return nil
}

func (q *quantized) putPiece(p *piece, rows []byte) {
	s := &q.segments[q.holdingOutput(p.first)]
	panels, _ := s.place(p.first)
	pages.Populate(panels[:layout.CeilDiv(p.rows, block.Outputs)*s.panelStride])
	for done := 0; done < p.rows; {
		done += s.put(p.first+done, rows[done*p.rowBytes:], p.rowBytes)
	}
}

func (w *floatPanels[W]) putPiece(p *piece, bytes []byte) {
	values := hilo.View[W](bytes)
	if cpu.IsBigEndian {
		hilo.Decode[W](values, bytes, binary.LittleEndian)
	}
	rows := hilo.Matrix[W]{Rows: p.rows, Cols: len(values) / p.rows, Data: values}
	w.populatePanels(p.first/layout.Panel, layout.CeilDiv(p.first+p.rows, layout.Panel))
	for done := 0; done < p.rows; done += packingRows {
		w.put(p.first+done, 0, rows.Slice(done, min(done+packingRows, p.rows), 0, rows.Cols))
	}
}

// populatePanels takes the panels from first to end, which lie in one run of memory or in four.
func (w *floatPanels[W]) populatePanels(first, end int) {
	if w.inOneRun() {
		pages.Populate(hilo.View[byte](w.Data[w.panelAt(first) : layout.CeilDiv(end, layout.Group)*w.groupStride]))
		return
	}
	for panel := first; panel < min(first+layout.Group, end); panel++ {
		run := w.Data[w.panelAt(panel):]
		pages.Populate(hilo.View[byte](run[:layout.CeilDiv(end-panel, layout.Group)*w.groupStride]))
	}
}
