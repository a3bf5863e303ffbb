package x86

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	avo "github.com/mmcloughlin/avo/x86"

	"github.com/hilo/hilo/asm/isa"
)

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
	case indexed:
		table, index := generalRegisters[r.p.Physical[o.table.ID]], generalRegisters[r.p.Physical[o.index.ID]]
		return operand.Mem{Base: table, Index: index, Scale: uint8(o.bytes)}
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
