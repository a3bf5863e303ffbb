package neon

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
)

type typedOp struct {
	op isa.Op
	t  isa.Type
}

// specialForm is an instruction whose registers differ in their lanes.
type specialForm struct {
	word        uint32
	text        string
	accumulates bool   // It adds to its last operand.
	feature     string // if it is past ARMv8.0
}

var specialForms = map[typedOp]specialForm{
	{isa.LookUp, isa.U8}:           {word: 0x4e000000, text: "tbl v{0}.16b, {v{1}.16b}, v{2}.16b"},
	{isa.LookUpOver, isa.U8}:       {word: 0x4e001000, text: "tbx v{0}.16b, {v{1}.16b}, v{2}.16b", accumulates: true},
	{isa.CopyBits, isa.U8}:         {word: 0x6ea01c00, text: "bit v{0}.16b, v{1}.16b, v{2}.16b", accumulates: true},
	{isa.WidenUpper, isa.F16}:      {word: 0x4e217800, text: "fcvtl2 v{0}.4s, v{1}.8h"},
	{isa.WidenToTop, isa.U16}:      {word: 0x2e613800, text: "shll v{0}.4s, v{1}.4h, #16"},
	{isa.WidenUpperToTop, isa.U16}: {word: 0x6e613800, text: "shll2 v{0}.4s, v{1}.8h, #16"},
	{isa.MulLow, isa.I16}:          {word: 0x0e20c000, text: "smull v{0}.8h, v{1}.8b, v{2}.8b"},
	{isa.MulHigh, isa.I16}:         {word: 0x4e20c000, text: "smull2 v{0}.8h, v{1}.16b, v{2}.16b"},
	{isa.MulAddLow, isa.I16}:       {word: 0x0e208000, text: "smlal v{0}.8h, v{1}.8b, v{2}.8b", accumulates: true},
	{isa.MulAddHigh, isa.I16}:      {word: 0x4e208000, text: "smlal2 v{0}.8h, v{1}.16b, v{2}.16b", accumulates: true},
	{isa.WidenPairs, isa.I32}:      {word: 0x4e602800, text: "saddlp v{0}.4s, v{1}.8h"},
	{isa.WidenAddPairs, isa.I32}:   {word: 0x4e606800, text: "sadalp v{0}.4s, v{1}.8h", accumulates: true},
	{isa.MulLow, isa.U16}:          {word: 0x2e20c000, text: "umull v{0}.8h, v{1}.8b, v{2}.8b"},
	{isa.MulHigh, isa.U16}:         {word: 0x6e20c000, text: "umull2 v{0}.8h, v{1}.16b, v{2}.16b"},
	{isa.WidenPairs, isa.U16}:      {word: 0x6e202800, text: "uaddlp v{0}.8h, v{1}.16b"},
	{isa.WidenAddPairs, isa.U32}:   {word: 0x6e606800, text: "uadalp v{0}.4s, v{1}.8h", accumulates: true},
	{isa.MulAddLow, isa.I32}:       {word: 0x0e608000, text: "smlal v{0}.4s, v{1}.4h, v{2}.4h", accumulates: true},
	{isa.MulAddHigh, isa.I32}:      {word: 0x4e608000, text: "smlal2 v{0}.4s, v{1}.8h, v{2}.8h", accumulates: true},
	{isa.MulAdd, isa.I32}:          {word: 0x4ea09400, text: "mla v{0}.4s, v{1}.4s, v{2}.4s", accumulates: true},
	{isa.CountBits, isa.U8}:        {word: 0x4e205800, text: "cnt v{0}.16b, v{1}.16b"},
	{isa.DotLikeBytes, isa.I32}:    {word: 0x4e809400, text: "sdot v{0}.4s, v{1}.16b, v{2}.16b", accumulates: true, feature: "ASIMDDP"},
	{isa.DotLikeBytes, isa.U32}:    {word: 0x6e809400, text: "udot v{0}.4s, v{1}.16b, v{2}.16b", accumulates: true, feature: "ASIMDDP"},
	{isa.MulAddLane, isa.F32}:      {word: 0x4f801000, text: "fmla v{0}.4s, v{1}.4s, v{2}.s", accumulates: true},
	{isa.MulAddLane, isa.F64}:      {word: 0x4fc01000, text: "fmla v{0}.2d, v{1}.2d, v{2}.d", accumulates: true},
	{isa.DotBytesLane, isa.I32}:    {word: 0x4f80e000, text: "sdot v{0}.4s, v{1}.16b, v{2}.4b", accumulates: true, feature: "ASIMDDP"},
	{isa.DotBytesLane, isa.U32}:    {word: 0x6f80e000, text: "udot v{0}.4s, v{1}.16b, v{2}.4b", accumulates: true, feature: "ASIMDDP"},
}

func (m *machine) special(f specialForm, r ...isa.Reg) isa.Reg {
	if last := len(r) - 1; f.accumulates {
		return m.update(f.word, f.text, r[last], r[:last]...)
	}
	return m.vector(f.word, f.text, r...)
}

func (m *machine) ApplyLane(op isa.Op, t isa.Type, picked isa.Reg, lane int, r ...isa.Reg) isa.Reg {
	if op == isa.SplatLane {
		text := fmt.Sprintf("dup v{0}.%s, v{1}.%s[%d]", lanes(t.Size), letter(t.Size), lane)
		return m.vector(0x4e000400|uint32((2*lane+1)*t.Size)<<16, text, picked)
	}
	m.require(op, t)
	f := specialForms[typedOp{op, t}]
	word := lane * t.Size / 4
	f.word, f.text = f.word|uint32(word&1)<<21|uint32(word>>1)<<11, fmt.Sprintf("%s[%d]", f.text, lane)
	return m.special(f, r[0], picked, r[1])
}
