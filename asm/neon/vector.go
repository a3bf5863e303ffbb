package neon

import (
	"fmt"

	"github.com/hilo/hilo/asm/isa"
)

// form is an instruction on full registers, encoded for its smallest lanes.
// The lane size goes in at bit 22.
type form struct {
	mnemonic string
	word     uint32
}

var (
	floatForms = map[isa.Op]form{
		isa.Add: {"fadd", 0x4e20d400}, isa.Sub: {"fsub", 0x4ea0d400},
		isa.Mul: {"fmul", 0x6e20dc00}, isa.Div: {"fdiv", 0x6e20fc00}, isa.Sqrt: {"fsqrt", 0x6ea1f800},
		isa.MulAdd: {"fmla", 0x4e20cc00}, isa.NegMulAdd: {"fmls", 0x4ea0cc00},
		isa.Max: {"fmax", 0x4e20f400}, isa.Min: {"fmin", 0x4ea0f400},
		isa.QuickMax: {"fmax", 0x4e20f400}, isa.QuickMin: {"fmin", 0x4ea0f400},
		isa.MaxNumber: {"fmaxnm", 0x4e20c400}, isa.MinNumber: {"fminnm", 0x4ea0c400},
		isa.RoundNearest: {"frintn", 0x4e218800}, isa.RoundTowardZero: {"frintz", 0x4ea19800},
		isa.RoundDown: {"frintm", 0x4e219800}, isa.RoundUp: {"frintp", 0x4ea18800},
		isa.ToInt32: {"fcvtzs", 0x4ea1b800}, isa.RoundToInt32: {"fcvtns", 0x4e21a800}, isa.FromInt32: {"scvtf", 0x4e21d800},
		isa.SaturateToInt32: {"fcvtzs", 0x4ea1b800},
	}
	integerForms = map[isa.Kind]map[isa.Op]form{
		isa.Signed: {
			isa.Add: {"add", 0x4e208400}, isa.Sub: {"sub", 0x6e208400}, isa.Mul: {"mul", 0x4e209c00}, isa.AddPairs: {"addp", 0x4e20bc00},
			isa.Max: {"smax", 0x4e206400}, isa.Min: {"smin", 0x4e206c00}, isa.Distance: {"sabd", 0x4e207400},
			isa.ShiftLeft: {"shl", 0x4f005400}, isa.ShiftRight: {"sshr", 0x4f000400},
		},
		isa.Unsigned: {
			isa.Add: {"add", 0x4e208400}, isa.Sub: {"sub", 0x6e208400}, isa.Mul: {"mul", 0x4e209c00}, isa.AddPairs: {"addp", 0x4e20bc00},
			isa.Max: {"umax", 0x6e206400}, isa.Min: {"umin", 0x6e206c00}, isa.Distance: {"uabd", 0x6e207400},
			isa.ShiftLeft: {"shl", 0x4f005400}, isa.ShiftRight: {"ushr", 0x6f000400},
			isa.InterleaveLow: zip1, isa.InterleaveHigh: {"zip2", 0x4e007800},
		},
	}
	logicForms = map[isa.Op]form{
		isa.And: {"and", 0x4e201c00}, isa.AndNot: {"bic", 0x4e601c00},
		isa.Or: {"orr", 0x4ea01c00}, isa.Xor: {"eor", 0x6e201c00},
	}
	reversals = map[int]form{2: {"rev16", 0x4e201800}, 4: {"rev32", 0x6e200800}, 8: {"rev64", 0x4e200800}}

	// Each of these tests its second operand against its first.
	floatComparisons   = map[isa.Relation]form{isa.Eq: {"fcmeq", 0x4e20e400}, isa.Lt: {"fcmgt", 0x6ea0e400}, isa.Le: {"fcmge", 0x6e20e400}}
	integerComparisons = map[isa.Relation]form{isa.Eq: {"cmeq", 0x6e208c00}, isa.Lt: {"cmgt", 0x4e203400}}

	not, bsl, umaxp        = form{"mvn", 0x6e205800}, form{"bsl", 0x6e601c00}, form{"umaxp", 0x6e20a400}
	uzp1, zip1, trn1, trn2 = form{"uzp1", 0x4e001800}, form{"zip1", 0x4e003800}, form{"trn1", 0x4e002800}, form{"trn2", 0x4e006800}
)

// on returns the encoding and text of f on that many registers of type t.
func (f form) on(t isa.Type, registers int) (uint32, string) {
	size := log2(t.Size)
	if t.Kind == isa.Float {
		size -= 2
	}
	text := f.mnemonic + " v{0}." + lanes(t.Size)
	for i := 1; i < registers; i++ {
		text += fmt.Sprintf(", v{%d}.%s", i, lanes(t.Size))
	}
	return f.word | size<<22, text
}

func (m *machine) emit(f form, t isa.Type, sources ...isa.Reg) isa.Reg {
	word, text := f.on(t, 1+len(sources))
	return m.vector(word, text, sources...)
}

func lookUp(op isa.Op, t isa.Type) (f form, ok bool) {
	if t.Native() {
		f, ok = floatForms[op]
	} else if t.Size < 8 || op != isa.Max && op != isa.Min && op != isa.Mul {
		f, ok = integerForms[t.Kind][op]
	}
	return f, ok
}

func (m *machine) Has(op isa.Op, t isa.Type) bool {
	if f, ok := specialForms[typedOp{op, t}]; ok {
		return f.feature == "" || m.targets.Guarantees(f.feature)
	}
	_, ok := lookUp(op, t)
	return ok
}

func (m *machine) require(op isa.Op, t isa.Type) {
	if !m.Has(op, t) {
		panic(fmt.Sprintf("there is no %s on %s", op, t.Name))
	}
}

func (m *machine) Apply(op isa.Op, t isa.Type, r ...isa.Reg) isa.Reg {
	switch op {
	case isa.And, isa.AndNot, isa.Or, isa.Xor:
		return m.emit(logicForms[op], isa.U8, r...)
	case isa.ReverseBytes:
		return m.emit(reversals[t.Size], isa.U8, r...)
	case isa.SplatFirst:
		return m.ApplyLane(isa.SplatLane, t, r[0], 0)
	}
	m.require(op, t)
	if f, ok := specialForms[typedOp{op, t}]; ok {
		return m.special(f, r...)
	}
	f, _ := lookUp(op, t)
	switch op {
	case isa.MulAdd, isa.NegMulAdd:
		word, text := f.on(t, 3)
		return m.update(word, text, r[2], r[0], r[1])
	}
	return m.emit(f, t, r...)
}

func (m *machine) FromScalar(x isa.Reg) isa.Reg { return m.vector(0, "FMOVD R{1}, F{0}", x) }

func (m *machine) Shift(op isa.Op, t isa.Type, x isa.Reg, count int) isa.Reg {
	f := integerForms[t.Kind][op]
	field := t.Bits() + count
	if op == isa.ShiftRight {
		field = 2*t.Bits() - count
	}
	_, text := f.on(t, 2)
	return m.vector(f.word|uint32(field)<<16, fmt.Sprintf("%s, #%d", text, count), x)
}

func (m *machine) InsertRight(top, below isa.Reg, count int) isa.Reg {
	return m.update(0x6f004400|uint32(16-count)<<16, fmt.Sprintf("sri v{0}.16b, v{1}.16b, #%d", count), top, below)
}

func (m *machine) Compare(r isa.Relation, t isa.Type, a, b isa.Reg) isa.Reg {
	switch {
	case t.Kind != isa.Float:
		return m.emit(integerComparisons[r], t, b, a)
	case r != isa.Unordered:
		return m.emit(floatComparisons[r], t, b, a)
	case a != b:
		a = m.Apply(isa.Max, t, a, b)
	}
	return m.emit(not, isa.U8, m.Compare(isa.Eq, t, a, a))
}

func (m *machine) CombineMasks(op isa.Op, a, b isa.Reg) isa.Reg { return m.Apply(op, isa.U8, a, b) }
func (m *machine) MaskLanes(_ isa.Type, mask isa.Reg) isa.Reg   { return mask }

func (m *machine) Select(_ isa.Type, mask, yes, no isa.Reg) isa.Reg {
	word, text := bsl.on(isa.U8, 3)
	return m.update(word, text, mask, yes, no)
}

func (m *machine) BranchAny(mask isa.Reg, label string) {
	m.jump(isa.Fork, "CBNZ R{0},", label, m.general("FMOVD F{1}, R{0}", m.emit(umaxp, isa.U32, mask, mask)))
}

func (m *machine) Widen(from isa.Type, x isa.Reg) isa.Reg {
	operands := fmt.Sprintf(" v{0}.%s, v{1}.%d%s", lanes(2*from.Size), 8/from.Size, letter(from.Size))
	switch from.Kind {
	case isa.Signed:
		return m.vector(0x0f00a400|uint32(from.Bits())<<16, "sxtl"+operands, x)
	case isa.Unsigned:
		return m.vector(0x2f00a400|uint32(from.Bits())<<16, "uxtl"+operands, x)
	}
	return m.vector(0x0e217800|(log2(from.Size)-1)<<22, "fcvtl"+operands, x)
}

func (m *machine) Narrow(from isa.Type, x isa.Reg, mode isa.Rounding) (isa.Reg, bool) {
	if mode != isa.Nearest { // Other directions would need the control register.
		return isa.Reg{}, false
	}
	text := fmt.Sprintf("fcvtn v{0}.%d%s, v{1}.%s", 16/from.Size, letter(from.Size/2), lanes(from.Size))
	return m.vector(0x0e216800|(log2(from.Size)-2)<<22, text, x), true
}

func (m *machine) Pack(from isa.Type, lo, hi isa.Reg) isa.Reg {
	return m.emit(uzp1, isa.Integer(isa.Unsigned, from.Size/2), lo, hi)
}

func (m *machine) Join(lo, hi isa.Reg, bytes int) isa.Reg {
	return m.emit(zip1, isa.Integer(isa.Unsigned, bytes), lo, hi)
}

func (m *machine) Upper(x isa.Reg, bytes int) isa.Reg {
	return m.emit(trn2, isa.Integer(isa.Unsigned, bytes), x, x)
}

func (m *machine) Transpose(a, b isa.Reg, bytes int) (isa.Reg, isa.Reg) {
	block := isa.Integer(isa.Unsigned, bytes)
	return m.emit(trn1, block, a, b), m.emit(trn2, block, a, b)
}
