package isa

// Op is a lane-by-lane operation.
type Op string

const (
	Add             Op = "Add"
	Sub             Op = "Sub"
	Mul             Op = "Mul"
	Div             Op = "Div"
	Sqrt            Op = "Sqrt"
	MulAdd          Op = "MulAdd"    // a*b + c, fused
	NegMulAdd       Op = "NegMulAdd" // c - a*b, fused
	And             Op = "And"
	Or              Op = "Or"
	Xor             Op = "Xor"
	AndNot          Op = "AndNot" // a &^ b
	ShiftLeft       Op = "ShiftLeft"
	ShiftRight      Op = "ShiftRight" // arithmetic on Signed
	QuickMax        Op = "QuickMax"   // see [Vec.Quick]
	QuickMin        Op = "QuickMin"
	RoundNearest    Op = "RoundNearest"
	RoundTowardZero Op = "RoundTowardZero"
	RoundDown       Op = "RoundDown"
	RoundUp         Op = "RoundUp"
	ToInt32         Op = "ToInt32"   // toward zero, of numbers in range
	FromInt32       Op = "FromInt32" // to nearest
	ReverseBytes    Op = "ReverseBytes"
	RoundToInt32    Op = "RoundToInt32" // to nearest even, of numbers in range
	LookUp          Op = "LookUp"       // among each 16 bytes of a, of the bytes below 16 in b
	SplatFirst      Op = "SplatFirst"   // lane 0 in every lane

	// A machine may lack the rest, at least for some types.

	Max        Op = "Max" // on floats: NaN wins, and -0 < +0
	Min        Op = "Min"
	MaxNumber  Op = "MaxNumber" // as Max, but a quiet NaN loses
	MinNumber  Op = "MinNumber"
	WidenBytes Op = "WidenBytes" // of that type, to 32 bits

	WidenUpper      Op = "WidenUpper" // Widen, of the upper half
	WidenToTop      Op = "WidenToTop" // of the lower half, with zeros below each element
	WidenUpperToTop Op = "WidenUpperToTop"

	PackWithin Op = "PackWithin" // among each 16 bytes, those of a and then of b at half their size, saturating

	SaturateToInt32 Op = "SaturateToInt32" // ToInt32 of any F32: the nearest end of the range, or 0 for NaN
	NarrowToInt32   Op = "NarrowToInt32"   // ToInt32 of F64, into the low half
	WidenFromInt32  Op = "WidenFromInt32"  // to F64, of the low half

	Permute Op = "Permute" // the 32-bit lanes of a that b numbers, across the whole register

	LookUpOver Op = "LookUpOver" // LookUp, with c's bytes where b's are not below 16
	CopyBits   Op = "CopyBits"   // a's bits where b's are set, and c's elsewhere

	Distance     Op = "Distance"     // |a - b|
	SumDistances Op = "SumDistances" // of eight unsigned bytes
	CountBits    Op = "CountBits"

	InterleaveLow  Op = "InterleaveLow" // a[0], b[0], a[1], b[1] and so on, among the first 16 bytes
	InterleaveHigh Op = "InterleaveHigh"
	ZipLow         Op = "ZipLow" // the same, among each 16 bytes
	ZipHigh        Op = "ZipHigh"

	// The products of bytes. The type is the result's.

	DotBytes      Op = "DotBytes"     // c plus four products of unsigned bytes in a and signed ones in b
	DotLikeBytes  Op = "DotLikeBytes" // the same, with bytes of the result's kind in both
	MulPairs      Op = "MulPairs"     // the sum of two products; from bytes as in DotBytes, and saturating
	MulAddPairs   Op = "MulAddPairs"  // MulPairs of 16-bit integers, plus c
	MulLow        Op = "MulLow"       // of the elements in the low halves
	MulHigh       Op = "MulHigh"
	MulAddLow     Op = "MulAddLow" // the same, plus c
	MulAddHigh    Op = "MulAddHigh"
	WidenPairs    Op = "WidenPairs"    // the sums of neighbours
	WidenAddPairs Op = "WidenAddPairs" // the same, plus b
	AddPairs      Op = "AddPairs"      // the sums of a's neighbours, and then of b's

	// A [LanePicker] has these.

	SplatLane    Op = "SplatLane"    // b[lane]
	MulAddLane   Op = "MulAddLane"   // a * b[lane] + c, fused
	DotBytesLane Op = "DotBytesLane" // c plus four products of bytes of the result's kind, in a and in b[lane]
)

// Roundings has the operation that rounds to whole numbers in each direction.
var Roundings = []Op{Nearest: RoundNearest, TowardZero: RoundTowardZero, Down: RoundDown, Up: RoundUp}

// Relation compares two lanes, or two scalars.
type Relation int

const (
	Eq Relation = iota
	Lt
	Le        // not on integer lanes
	Unordered // float lanes only
	Ne        // the rest: scalars only
	Ge
	Gt
	BitClear // a&b == 0, for a constant b with one bit set
)

// Machine is an instruction set. Its methods append to one Program, and those
// that return a register have made a new one.
type Machine interface {
	Width() int // bytes in a vector register
	Registers(Class) int
	Move(dst, src Reg)
	Optimize() // runs before registers are assigned

	ScalarMachine
	VectorMachine
	MemoryMachine
}

// ScalarMachine has the 64-bit integers and the control flow. An operand of
// type any is a Reg or an int.
type ScalarMachine interface {
	Immediate(value int) Reg
	Arithmetic(op Op, a Reg, b any) Reg // Add, Sub, Mul, And, and the shifts
	LoadInt(m Mem, bytes int) Reg       // unsigned
	StoreInt(Mem, Reg)
	FrameAddress(offset int) Reg
	Branch(r Relation, a Reg, b any, label string)
	Jump(label string)
	AlignLoop()
	SetFlushToZero(on bool, spare Mem) // for tests: no kernel changes the control register
	Return()
}

// VectorMachine computes on whole registers.
type VectorMachine interface {
	Has(Op, Type) bool
	Apply(op Op, t Type, operands ...Reg) Reg
	FromScalar(x Reg) Reg // into the low bytes
	Shift(op Op, t Type, x Reg, count int) Reg

	// Compare gives a mask. Integer lanes are compared as signed.
	Compare(r Relation, t Type, a, b Reg) Reg
	CombineMasks(op Op, a, b Reg) Reg // And, Or
	MaskLanes(t Type, mask Reg) Reg   // as lanes of all ones or zeros
	Select(t Type, mask, yes, no Reg) Reg
	BranchAny(mask Reg, label string)

	// Widen doubles the size of the elements in the low half of x: an
	// integer, F16 or F32.
	Widen(from Type, x Reg) Reg
	// Narrow rounds F64 to F32, or F32 to F16, into the low half. It reports
	// false, and emits nothing, if no instruction rounds in that direction.
	Narrow(from Type, x Reg, mode Rounding) (Reg, bool)
	// Pack halves the size of the integers in lo and hi, all of which fit.
	Pack(from Type, lo, hi Reg) Reg

	// Join puts the low bytes of hi after the low bytes of lo. If the rest of
	// both is zero, so is the rest of the result.
	Join(lo, hi Reg, bytes int) Reg
	// Upper moves the second block of that many bytes to the bottom.
	Upper(x Reg, bytes int) Reg
	// Transpose swaps the odd blocks of a with the even blocks of b.
	Transpose(a, b Reg, bytes int) (Reg, Reg)
}

// MemoryMachine moves vectors. A size in bytes is a power of two.
type MemoryMachine interface {
	Load(m Mem, bytes int) Reg // clears the rest
	Store(m Mem, x Reg, bytes int)
	Broadcast(t Type, m Mem) Reg
	AddIndexed(sum, table, index Reg) Reg        // one F32
	LoadIndexed(table, index Reg, bytes int) Reg // one element of 4 or 8 bytes
	Constant(pattern []byte) Reg                 // repeated to fill a register
	Prefetch(m Mem, level int)                   // into the first cache or the second
	StoreStreaming(m Mem, x Reg)                 // m is aligned to a register
	FenceStores()
}

// LanePicker is a Machine whose operations can use one lane of a register in every lane.
type LanePicker interface {
	ApplyLane(op Op, t Type, picked Reg, lane int, others ...Reg) Reg
}

// Narrower is a Machine whose arithmetic is quicker on only the low 16 or 32 bytes of a register.
type Narrower interface {
	ApplyLow(bytes int, op Op, t Type, a, b Reg) Reg
}

// ByteZipper is a Machine that can fill a register's 32-bit lanes from two runs of bytes.
type ByteZipper interface {
	// LoadZipped gives lane i the bytes a[i] and b[i], as unsigned 16-bit integers.
	LoadZipped(a, b Mem) Reg
}

// Tightener is a Machine that can save instructions at the cost of registers. It is asked to if they suffice.
type Tightener interface{ Tighten() }

// Masker is a Machine that loads and stores any number of bytes, below Width, at once.
type Masker interface {
	LoadMasked(m Mem, bytes Reg) Reg
	StoreMasked(m Mem, x, bytes Reg)
}

// NumberSieve is a Machine whose comparisons can narrow a mask at no cost.
type NumberSieve interface {
	// BothNumbers gives the lanes of within, or of all if it is none, in which neither a nor b is NaN.
	BothNumbers(t Type, a, b, within Reg) Reg
}
