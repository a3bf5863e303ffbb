package nn

import (
	"encoding/binary"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/quant"
)

// segments is quantized weights.
type segments []segment

// A segment is neighbouring outputs of one format, in panels as package block describes them.
type segment struct {
	block.Panel
	format      block.Format
	first, out  int
	firstPanel  int // among all segments'
	panelStride int
	data        []byte
}

func (s *segment) panels() int { return layout.CeilDiv(s.out, block.Outputs) }

// PackQuantized is [Pack] for block formats. The matrices may differ in format,
// as Q, K and V do in a Q4_K_M file, and any bytes are valid. A large result is
// within 1.15x of their size. [Linear] says how it multiplies by them.
//
// Matrices that are all F32, all F16 or all BF16 get what Pack gives. It panics
// if those are mixed with another format, if the numbers of inputs differ, or
// if a matrix is invalid as package quant describes.
func PackQuantized(w ...quant.Matrix) *Packed {
	const function = "nn.PackQuantized"
	var list segments
	var out, in int
	for _, m := range w {
		f := block.Format(m.Format)
		l := block.Check(function, f, m.Rows, m.Cols, len(m.Data))
		race.Read(m.Data)
		in = w[0].Cols
		check.Shape(function, "a "+l.Name+" matrix", m.Rows, m.Cols, m.Rows, in)
		if m.Format != w[0].Format && (l.Scaling == block.Unscaled || list[0].Scaling == block.Unscaled) {
			panic(check.Message(function, "a ", m.Rows, " x ", in, " matrix of ", l.Name, " can't join one of ", list[0].Name, ": floats mix with no other format"))
		}
		if len(list) == 0 || list[len(list)-1].format != f {
			list = append(list, segment{Panel: l.Panel(), format: f, first: out})
		}
		out = addOutputs(function, out, m.Rows, in)
		list[len(list)-1].out += m.Rows
	}
	switch {
	case len(w) == 0 || in == 0 || w[0].Format == quant.F32:
		return packFloats[float32](w, out, in)
	case w[0].Format == quant.F16:
		return packFloats[hilo.Float16](w, out, in)
	case w[0].Format == quant.BF16:
		return packFloats[hilo.BFloat16](w, out, in)
	}
	panels := 0
	for i := range list {
		s := &list[i]
		s.firstPanel, panels = panels, panels+s.panels()
		// An odd number of lines keeps the panels that are read side by side out of each other's cache sets.
		s.panelStride = (layout.CeilDiv(in/s.Elements*s.Unit, layout.CacheLine) | 1) * layout.CacheLine
		s.data = layout.Aligned[byte](s.panels() * s.panelStride)
	}
	output := 0
	for _, m := range w {
		for i := 0; i < m.Rows; {
			count := list.holding(output).put(output, m.Data[i*(len(m.Data)/m.Rows):], len(m.Data)/m.Rows)
			i, output = i+count, output+count
		}
	}
	return &Packed{out, in, list}
}

func packFloats[W Weight](w []quant.Matrix, out, in int) *Packed {
	p := newPacker[W](out, in)
	for _, m := range w {
		_, size := m.Format.Block()
		p.add(m.Rows, func(dst []W, i, k int) { hilo.Decode[W](dst, m.Row(i)[k*size:][:len(dst)*size], binary.LittleEndian) })
	}
	return p.finish()
}

func (list segments) holding(output int) *segment {
	i := 0
	for output >= list[i].first+list[i].out {
		i++
	}
	return &list[i]
}

// place returns an output's panel, and its lane there.
func (s *segment) place(output int) ([]byte, int) {
	output -= s.first
	return s.data[output/block.Outputs*s.panelStride:], output % block.Outputs
}

// put stores as many of the rows as the output's plane has room for, and counts them.
func (s *segment) put(output int, rows []byte, rowBytes int) int {
	panel, first := s.place(output)
	count := min(block.PlaneOutputs-first%block.PlaneOutputs, len(rows)/rowBytes)
	for unit, units, step := 0, rowBytes/s.Bytes, 4096/s.Elements; unit < units; unit += step {
		packBlocks(s.format, panel[unit*s.Unit:], rows[unit*s.Bytes:], first, count, rowBytes, min(step, units-unit))
	}
	return count
}

func (s *segment) row(dst []float32, output int) {
	var b block.Block
	for panel, lane := s.place(output); len(dst) > 0; panel = panel[s.Unit:] {
		for i := range s.Blocks() {
			s.Get(&b, panel, lane, i)
			s.Weights((*[block.Size]float32)(dst), &b)
			dst = dst[block.Size:]
		}
	}
}
