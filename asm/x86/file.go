package x86

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// File returns the assembly of the kernels. Each gets a function for each of its
// versions, and one under its own name that jumps to the best that is active.
func File(kernels []isa.Kernel) (out isa.Assembly, err error) {
	file := ir.NewFile()
	file.Includes = []string{"textflag.h"}
	constants := map[string]constant{}
	for _, k := range kernels {
		versions, err := isa.Versions(k, "amd64", func(s tier.Set) (*ir.Function, error) {
			return function(k, s, machineFor(s), constants)
		})
		if err != nil {
			return out, err
		}
		file.AddSection(targetSwitch(k, versions))
		out.Functions, out.Switches = append(out.Functions, k), true
		for _, v := range versions {
			v.Code.Name += v.Suffix
			file.AddSection(v.Code)
			out.Functions = append(out.Functions, k.Renamed(v.Suffix))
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
	_, out.Text, _ = bytes.Cut(text, []byte("\n\n")) // Avo's header gives way to ours.
	return out, err
}

func machineFor(s tier.Set) func(*isa.Program) isa.Machine {
	if s.Guarantees("AVX512F") {
		return avx512With(s)
	}
	return newAVX2
}

func declare(k isa.Kernel) *ir.Function {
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
	f := ir.NewFunction(k.Name)
	f.SetSignature(signature)
	f.Attributes = attr.NOSPLIT
	return f
}

// targetSwitch is in assembly because a second Go call would cost as much as a short kernel.
func targetSwitch(k isa.Kernel, versions []isa.Version[*ir.Function]) *ir.Function {
	f := declare(k)
	symbol := func(name string) operand.Mem { return operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0) }
	add := func(opcode string, operands ...operand.Op) {
		f.AddInstruction(&ir.Instruction{Opcode: opcode, Operands: operands})
	}
	add("MOVQ", symbol("activeTargets"), reg.RAX)
	for _, v := range slices.Backward(versions[1:]) {
		add("TESTB", operand.U8(v.Set&^v.Parent), operand.Mem{Base: reg.RAX})
		add("JNE", operand.LabelRef(v.Name))
	}
	for i, v := range versions {
		if i > 0 {
			f.AddLabel(ir.Label(v.Name))
		}
		add("JMP", symbol(k.Name+v.Suffix))
	}
	return f
}

func function(k isa.Kernel, s tier.Set, newMachine func(*isa.Program) isa.Machine, constants map[string]constant) (*ir.Function, error) {
	p, _, err := isa.Compile(k, newMachine)
	if err != nil {
		return nil, err
	}
	f := declare(k)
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
		if !s.Guarantees(feature) {
			return nil, fmt.Errorf("needs %s, which its target doesn't check for", feature)
		}
	}
	return f, nil
}
