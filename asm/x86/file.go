package x86

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

type set struct {
	name       string
	features   []string
	newMachine func(*isa.Program) isa.Machine
}

var sets = []set{{"AVX2", avx2Features, newAVX2}, {"AVX512", avx512Features, newAVX512}}

// Suffixes are appended to a kernel's name for its version in each instruction set.
var Suffixes = []string{sets[0].name, sets[1].name}

// File returns the assembly of the kernels. Each gets one function for each
// instruction set, and one under its own name that jumps to the active tier's.
func File(kernels []isa.Kernel) ([]byte, error) {
	file := ir.NewFile()
	file.Includes = []string{"textflag.h"}
	constants := map[string]constant{}
	for _, k := range kernels {
		file.AddSection(tierSwitch(k))
		for _, s := range sets {
			f, err := function(k, s, constants)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			file.AddSection(f)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		global := ir.NewStaticGlobal(name)
		global.Attributes = attr.RODATA | attr.NOPTR
		for word := range slices.Chunk([]byte(constants[name]), 8) {
			global.Append(operand.U64(binary.LittleEndian.Uint64(word)))
		}
		file.AddSection(global)
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, text, _ = bytes.Cut(text, []byte("\n\n")) // Avo's header gives way to ours.
	return text, err
}

func declare(k isa.Kernel, suffix string) *ir.Function {
	list := func(params []isa.Param) string {
		var fields []string
		for _, p := range params {
			fields = append(fields, p.Name+" "+strings.Replace(p.GoType(), "unsafe.Pointer", "uintptr", 1))
		}
		return "(" + strings.Join(fields, ", ") + ")"
	}
	signature, err := gotypes.ParseSignature("func" + list(k.Params) + list(k.Results))
	if err != nil {
		panic(err)
	}
	f := ir.NewFunction(k.Name + suffix)
	f.SetSignature(signature)
	f.Attributes = attr.NOSPLIT
	return f
}

// tierSwitch is in assembly because a second Go call would cost as much as a short kernel.
func tierSwitch(k isa.Kernel) *ir.Function {
	f := declare(k, "")
	symbol := func(name string) operand.Mem { return operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0) }
	add := func(opcode string, operands ...operand.Op) {
		f.AddInstruction(&ir.Instruction{Opcode: opcode, Operands: operands})
	}
	add("MOVQ", symbol("activeTier"), reg.RAX)
	add("CMPB", operand.Mem{Base: reg.RAX}, operand.U8(tier.AVX512))
	add("JEQ", operand.LabelRef("wide"))
	add("JMP", symbol(k.Name+sets[0].name))
	f.AddLabel("wide")
	add("JMP", symbol(k.Name+sets[1].name))
	return f
}

func function(k isa.Kernel, s set, constants map[string]constant) (*ir.Function, error) {
	p, _, err := isa.Compile(k, s.newMachine)
	if err != nil {
		return nil, err
	}
	f := declare(k, s.name)
	if f.LocalSize = p.Frame; p.Frame > isa.LargestUncheckedFrame {
		f.Attributes = 0
	}
	r := resolver{p, constants}
	for _, inst := range p.Insts {
		switch inst.Flow {
		case isa.Mark:
			f.AddLabel(ir.Label(inst.Text))
		case isa.Note:
			f.AddComment(inst.Text)
		default:
			for _, built := range r.instructions(inst.Code.(*code)) {
				f.AddInstruction(built)
				f.ISA = append(f.ISA, built.ISA...)
			}
		}
	}
	slices.Sort(f.ISA)
	f.ISA = slices.Compact(f.ISA)
	for _, feature := range f.ISA {
		if !slices.Contains(s.features, feature) {
			return nil, fmt.Errorf("%s needs %s, which its tier doesn't check for", k.Name, feature)
		}
	}
	return f, nil
}

// resolver turns instructions on virtual registers into Avo's.
type resolver struct {
	p         *isa.Program
	constants map[string]constant
}

func (r resolver) instructions(c *code) []*ir.Instruction {
	var operands []operand.Op
	for _, o := range c.operands {
		operands = append(operands, r.operand(o))
	}
	switch build := c.build.(type) {
	case directive:
		return []*ir.Instruction{{Opcode: string(build), Operands: operands}}
	case fused:
		return build.choose(operands[0], operands[1], operands[2], operands[3])
	}
	return []*ir.Instruction{construct(c.build, operands...)}
}

// choose returns dst = a*b + c.
func (f fused) choose(a, b, c, dst operand.Op) []*ir.Instruction {
	if b == dst || operand.IsMem(a) {
		a, b = b, a
	}
	switch {
	case c == dst:
		if operand.IsMem(a) {
			a, b = b, a
		}
		return []*ir.Instruction{construct(f.form231, b, a, dst)}
	case a == dst && operand.IsMem(b):
		return []*ir.Instruction{construct(f.form132, b, c, dst)}
	case a == dst:
		return []*ir.Instruction{construct(f.form213, c, b, dst)}
	}
	return []*ir.Instruction{construct(avo.VMOVUPS, c, dst), construct(f.form231, b, a, dst)}
}

func construct(build any, operands ...operand.Op) *ir.Instruction {
	var args []reflect.Value
	for _, o := range operands {
		args = append(args, reflect.ValueOf(o))
	}
	results := reflect.ValueOf(build).Call(args)
	if !results[1].IsNil() {
		panic(fmt.Sprint(results[1], ": ", operands))
	}
	return results[0].Interface().(*ir.Instruction)
}

func (r resolver) operand(o any) operand.Op {
	switch o := o.(type) {
	case isa.Reg:
		if o.Class == isa.Predicate {
			return reg.Opmask.Lookup(reg.Index(r.p.Physical[o.ID]+1), reg.S64)
		}
		return generalRegisters[r.p.Physical[o.ID]]
	case sized:
		if o.Class == isa.General {
			return generalRegisters[r.p.Physical[o.ID]].As32()
		}
		return reg.Vector.Lookup(reg.Index(r.p.Physical[o.ID]), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[o.bytes])
	case isa.Mem:
		if o.Name != "" {
			return operand.NewParamAddr(o.Name, o.Offset)
		}
		return operand.Mem{Base: generalRegisters[r.p.Physical[o.Base.ID]], Disp: o.Offset}
	case frame:
		return operand.NewStackAddr(int(o))
	case constant:
		r.constants[o.name()] = o
		return operand.NewDataAddr(operand.NewStaticSymbol(o.name()), 0)
	}
	return o.(operand.Op)
}

// name shows the repeating unit of c, if it has a short one.
func (c constant) name() string {
	for _, size := range []int{2, 4, 8} {
		if unit := []byte(c[:size]); strings.Repeat(string(unit), len(c)/size) == string(c) {
			slices.Reverse(unit)
			return fmt.Sprintf("each_%x", unit)
		}
	}
	hash := fnv.New64()
	hash.Write([]byte(c))
	return fmt.Sprintf("lanes_%x", hash.Sum64())
}
