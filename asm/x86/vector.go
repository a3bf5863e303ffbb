package x86

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
)

// key finds an instruction by operation and by the kind and size of its lanes.
type key struct {
	op   isa.Op
	kind isa.Kind
	size int
}

func keyOf(op isa.Op, t isa.Type) key { return key{op, t.Kind, t.Size} }

// fused holds the three operand orders of a fused multiply-add. Which one
// needs no copy is known only once registers are assigned.
type fused struct{ form132, form213, form231 any }

// instructions lists what both sets have, and then the rows given.
func instructions(more map[key]any) map[key]any {
	table := map[key]any{}
	for op, pair := range map[isa.Op][2]any{
		isa.Add: {avo.VADDPS, avo.VADDPD}, isa.Sub: {avo.VSUBPS, avo.VSUBPD},
		isa.Mul: {avo.VMULPS, avo.VMULPD}, isa.Div: {avo.VDIVPS, avo.VDIVPD},
		isa.QuickMax: {avo.VMAXPS, avo.VMAXPD}, isa.QuickMin: {avo.VMINPS, avo.VMINPD},
		isa.Sqrt:    {avo.VSQRTPS, avo.VSQRTPD},
		isa.ToInt32: {avo.VCVTTPS2DQ}, isa.RoundToInt32: {avo.VCVTPS2DQ}, isa.FromInt32: {avo.VCVTDQ2PS},
		isa.MulAdd: {
			fused{avo.VFMADD132PS, avo.VFMADD213PS, avo.VFMADD231PS},
			fused{avo.VFMADD132PD, avo.VFMADD213PD, avo.VFMADD231PD},
		},
		isa.NegMulAdd: {
			fused{avo.VFNMADD132PS, avo.VFNMADD213PS, avo.VFNMADD231PS},
			fused{avo.VFNMADD132PD, avo.VFNMADD213PD, avo.VFNMADD231PD},
		},
	} {
		table[keyOf(op, isa.F32)], table[keyOf(op, isa.F64)] = pair[0], pair[1]
	}
	integers := func(op isa.Op, kind isa.Kind, bySize ...any) {
		for i, build := range bySize {
			table[key{op, kind, 1 << i}] = build
		}
	}
	for _, kind := range []isa.Kind{isa.Signed, isa.Unsigned} {
		integers(isa.Add, kind, avo.VPADDB, avo.VPADDW, avo.VPADDD, avo.VPADDQ)
		integers(isa.Sub, kind, avo.VPSUBB, avo.VPSUBW, avo.VPSUBD, avo.VPSUBQ)
		integers(isa.Mul, kind, nil, avo.VPMULLW, avo.VPMULLD)
		integers(isa.ShiftLeft, kind, nil, avo.VPSLLW, avo.VPSLLD, avo.VPSLLQ)
	}
	integers(isa.LookUp, isa.Unsigned, avo.VPSHUFB)
	integers(isa.InterleaveLow, isa.Unsigned, avo.VPUNPCKLBW, avo.VPUNPCKLWD, avo.VPUNPCKLDQ, avo.VPUNPCKLQDQ)
	integers(isa.InterleaveHigh, isa.Unsigned, avo.VPUNPCKHBW, avo.VPUNPCKHWD, avo.VPUNPCKHDQ, avo.VPUNPCKHQDQ)
	integers(isa.ZipLow, isa.Unsigned, nil, avo.VPUNPCKLWD, avo.VPUNPCKLDQ, avo.VPUNPCKLQDQ)
	integers(isa.ZipHigh, isa.Unsigned, nil, avo.VPUNPCKHWD, avo.VPUNPCKHDQ, avo.VPUNPCKHQDQ)
	integers(isa.WidenBytes, isa.Signed, avo.VPMOVSXBD)
	integers(isa.WidenBytes, isa.Unsigned, avo.VPMOVZXBD)
	integers(isa.MulPairs, isa.Signed, nil, avo.VPMADDUBSW, avo.VPMADDWD)
	integers(isa.ShiftRight, isa.Signed, nil, avo.VPSRAW, avo.VPSRAD)
	integers(isa.ShiftRight, isa.Unsigned, nil, avo.VPSRLW, avo.VPSRLD, avo.VPSRLQ)
	integers(isa.Max, isa.Signed, avo.VPMAXSB, avo.VPMAXSW, avo.VPMAXSD)
	integers(isa.Min, isa.Signed, avo.VPMINSB, avo.VPMINSW, avo.VPMINSD)
	integers(isa.Max, isa.Unsigned, avo.VPMAXUB, avo.VPMAXUW, avo.VPMAXUD)
	integers(isa.Min, isa.Unsigned, avo.VPMINUB, avo.VPMINUW, avo.VPMINUD)
	table[keyOf(isa.SumDistances, isa.U64)] = avo.VPSADBW
	table[keyOf(isa.Permute, isa.F32)] = avo.VPERMPS
	table[keyOf(isa.WidenFromInt32, isa.F64)] = avo.VCVTDQ2PD
	maps.Copy(table, more)
	return table
}

// Bitwise instructions, for floats and for integers: crossing between the two costs a cycle.
var logic = map[isa.Op]struct{ floats, vex, evex any }{
	isa.And:    {avo.VANDPS, avo.VPAND, avo.VPANDD},
	isa.Or:     {avo.VORPS, avo.VPOR, avo.VPORD},
	isa.Xor:    {avo.VXORPS, avo.VPXOR, avo.VPXORD},
	isa.AndNot: {avo.VANDNPS, avo.VPANDN, avo.VPANDND},
}

var broadcasts = map[int]any{1: avo.VPBROADCASTB, 2: avo.VPBROADCASTW, 4: avo.VBROADCASTSS, 8: avo.VBROADCASTSD}

// The immediates of VROUNDPS, VRNDSCALEPS and VCVTPS2PH.
var roundings = map[isa.Rounding]operand.U8{isa.Nearest: 0, isa.Down: 1, isa.Up: 2, isa.TowardZero: 3}

// The immediates of VCMPPS that are quiet about NaNs.
var floatRelations = map[isa.Relation]operand.U8{isa.Eq: 0x00, isa.Lt: 0x11, isa.Le: 0x12, isa.Unordered: 0x03}

func (m *base) Has(op isa.Op, t isa.Type) bool { return m.table[keyOf(op, t)] != nil }

func (m *base) lookUp(op isa.Op, t isa.Type) any {
	if l, ok := logic[op]; ok {
		switch {
		case t.Native():
			return l.floats
		case m.width == 64:
			return l.evex
		}
		return l.vex
	}
	if !m.Has(op, t) {
		panic(fmt.Sprintf("there is no %s on %s", op, t.Name))
	}
	return m.table[keyOf(op, t)]
}

func (m *base) Apply(op isa.Op, t isa.Type, r ...isa.Reg) isa.Reg {
	a := m.full(r[0])
	switch op {
	case isa.SplatFirst:
		return m.vector(m.width, broadcasts[t.Size], xmm(r[0]))
	case isa.ReverseBytes:
		order := make([]byte, 16)
		for i := range order {
			order[i] = byte(i ^ (t.Size - 1))
		}
		return m.folding(m.vector(m.width, avo.VPSHUFB, m.full(m.Constant(order)), a), 0)
	case isa.RoundNearest, isa.RoundTowardZero, isa.RoundDown, isa.RoundUp:
		const noInexact = 8
		return m.folding(m.vector(m.width, m.lookUp(isa.RoundNearest, t), roundings[isa.Rounding(slices.Index(isa.Roundings, op))]|noInexact, a), 1)
	}
	build := m.lookUp(op, t)
	switch op {
	case isa.MaxNumber, isa.MinNumber:
		const withItsSign = 4
		return m.folding(m.vector(m.width, build, withItsSign|map[isa.Op]operand.U8{isa.MaxNumber: 1}[op], m.full(r[1]), a), 1, 2)
	case isa.WidenBytes:
		return m.folding(m.vector(m.width, build, xmm(r[0])), 0)
	case isa.NarrowToInt32:
		return m.folding(m.vector(m.width/2, build, a), 0)
	case isa.WidenFromInt32:
		return m.folding(m.vector(m.width, build, sized{r[0], m.width / 2}), 0)
	case isa.InterleaveLow, isa.InterleaveHigh:
		return m.vector(16, build, xmm(r[1]), xmm(r[0]))
	case isa.DotBytes, isa.MulAddPairs:
		return m.update(build, m.full(r[1]), a, r[2])
	case isa.CopyBits:
		const secondWhereThirdElseFirst = operand.U8(0b11011000)
		return m.update(build, secondWhereThirdElseFirst, m.full(r[1]), a, r[2])
	case isa.Sqrt, isa.ToInt32, isa.RoundToInt32, isa.FromInt32, isa.CountBits:
		return m.folding(m.vector(m.width, build, a), 0)
	case isa.MulAdd, isa.NegMulAdd:
		return m.folding(m.vector(m.width, build, a, m.full(r[1]), m.full(r[2])), 0, 1, 2)
	case isa.AndNot, isa.Permute:
		return m.folding(m.vector(m.width, build, a, m.full(r[1])), 0)
	case isa.Sub, isa.Div, isa.QuickMax, isa.QuickMin, isa.MulPairs, isa.PackWithin, isa.LookUp, isa.ZipLow, isa.ZipHigh:
		return m.folding(m.vector(m.width, build, m.full(r[1]), a), 0)
	}
	return m.folding(m.vector(m.width, build, m.full(r[1]), a), 0, 1)
}

func (m *base) ApplyLow(bytes int, op isa.Op, t isa.Type, a, b isa.Reg) isa.Reg {
	return m.vector(bytes, m.lookUp(op, t), sized{b, bytes}, sized{a, bytes})
}

func (m *base) FromScalar(x isa.Reg) isa.Reg { return m.vector(16, avo.VMOVQ, x) }

func (m *base) Shift(op isa.Op, t isa.Type, x isa.Reg, count int) isa.Reg {
	return m.vector(m.width, m.lookUp(op, t), operand.U8(count), m.full(x))
}

func (m *base) Widen(from isa.Type, x isa.Reg) isa.Reg {
	build := map[isa.Type]any{
		isa.F16: avo.VCVTPH2PS, isa.F32: avo.VCVTPS2PD,
		isa.I8: avo.VPMOVSXBW, isa.I16: avo.VPMOVSXWD, isa.I32: avo.VPMOVSXDQ,
		isa.U8: avo.VPMOVZXBW, isa.U16: avo.VPMOVZXWD, isa.U32: avo.VPMOVZXDQ,
	}[from]
	return m.folding(m.vector(m.width, build, sized{x, m.width / 2}), 0)
}

func (m *base) Narrow(from isa.Type, x isa.Reg, mode isa.Rounding) (isa.Reg, bool) {
	switch {
	case from == isa.F32:
		return m.vector(m.width/2, avo.VCVTPS2PH, roundings[mode], m.full(x)), true
	case mode != isa.Nearest:
		return isa.Reg{}, false
	case m.width == 32:
		return m.vector(16, avo.VCVTPD2PSY, ymm(x)), true
	}
	return m.vector(32, avo.VCVTPD2PS, m.full(x)), true
}

func (m *base) Join(lo, hi isa.Reg, bytes int) isa.Reg {
	switch {
	case bytes == 32:
		return m.folding(m.vector(64, avo.VINSERTF64X4, operand.U8(1), ymm(hi), m.full(lo)), 1)
	case bytes == 16 && m.width == 64:
		return m.folding(m.vector(32, avo.VINSERTF32X4, operand.U8(1), xmm(hi), ymm(lo)), 1)
	case bytes == 16:
		return m.folding(m.vector(32, avo.VINSERTF128, operand.U8(1), xmm(hi), ymm(lo)), 1)
	}
	build := map[int]any{1: avo.VPUNPCKLBW, 2: avo.VPUNPCKLWD, 4: avo.VPUNPCKLDQ, 8: avo.VPUNPCKLQDQ}[bytes]
	return m.vector(16, build, xmm(hi), xmm(lo))
}

func (m *base) Upper(x isa.Reg, bytes int) isa.Reg {
	switch {
	case bytes == 32:
		return m.vector(32, avo.VEXTRACTF64X4, operand.U8(1), m.full(x))
	case bytes == 16 && m.width == 64:
		return m.vector(16, avo.VEXTRACTF32X4, operand.U8(1), ymm(x))
	case bytes == 16:
		return m.vector(16, avo.VEXTRACTF128, operand.U8(1), ymm(x))
	case bytes == 8:
		return m.vector(16, avo.VUNPCKHPD, xmm(x), xmm(x))
	case bytes == 4:
		return m.vector(16, avo.VMOVSHDUP, xmm(x))
	}
	return m.vector(16, avo.VPSRLDQ, operand.U8(bytes), xmm(x))
}

// transposePairs is Transpose on blocks of 8 bytes.
func (m *base) transposePairs(a, b isa.Reg) (isa.Reg, isa.Reg) {
	return m.vector(m.width, avo.VUNPCKLPD, m.full(b), m.full(a)), m.vector(m.width, avo.VUNPCKHPD, m.full(b), m.full(a))
}
