// Package neon emits ARMv8.0 Advanced SIMD, and the extensions that a target has.
//
// Go's assembler lacks most vector instructions, so they are encoded here,
// after the Arm Architecture Reference Manual, and printed as WORDs with GNU
// syntax in a comment. A test holds each word against its comment.
package neon

import (
	"math/bits"
	"strconv"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// code is an instruction. In its text, {0} stands for the number of the first
// register, {1} for the second, and so on.
type code struct {
	text string
	regs []isa.Reg
	word uint32 // if not 0, the encoding, less the registers: Rd, Rn and Rm in turn
}

type machine struct {
	p       *isa.Program
	targets tier.Set
	pool    []byte // the function's constants, addressed from poolRegister
}

// R18, R27 and R28 are reserved, and the linker's trampolines use R16 and R17.
var generalRegisters = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25}

const poolRegister = "R26"

func (m *machine) Width() int { return 16 }
func (m *machine) Optimize()  {}

func (m *machine) Registers(c isa.Class) int {
	return map[isa.Class]int{isa.General: len(generalRegisters), isa.Vector: 32}[c]
}

// define appends an instruction that sets a new register, {0}, from the sources.
func (m *machine) define(c isa.Class, word uint32, text string, sources ...isa.Reg) isa.Reg {
	regs := append([]isa.Reg{m.p.New(c)}, sources...)
	m.p.Add(isa.Inst{Defs: regs[:1], Uses: sources, Code: code{text, regs, word}})
	return regs[0]
}

func (m *machine) vector(word uint32, text string, sources ...isa.Reg) isa.Reg {
	return m.define(isa.Vector, word, text, sources...)
}

func (m *machine) general(text string, sources ...isa.Reg) isa.Reg {
	return m.define(isa.General, 0, text, sources...)
}

// update appends an instruction that changes {0}, a copy of old.
func (m *machine) update(word uint32, text string, old isa.Reg, sources ...isa.Reg) isa.Reg {
	regs := append([]isa.Reg{m.p.New(isa.Vector)}, sources...)
	m.Move(regs[0], old)
	m.p.Add(isa.Inst{Defs: regs[:1], Uses: regs, Code: code{text, regs, word}})
	return regs[0]
}

// effect appends an instruction that only reads its registers.
func (m *machine) effect(flow isa.Flow, word uint32, text string, regs ...isa.Reg) {
	m.p.Add(isa.Inst{Flow: flow, Uses: regs, Code: code{text, regs, word}})
}

func (m *machine) Move(dst, src isa.Reg) {
	text := "MOVD R{1}, R{0}"
	if dst.Class == isa.Vector {
		text = "VMOV V{1}.B16, V{0}.B16"
	}
	m.p.Add(isa.Inst{Flow: isa.Copy, Defs: []isa.Reg{dst}, Uses: []isa.Reg{src}, Code: code{text: text, regs: []isa.Reg{dst, src}}})
}

func log2(size int) uint32 { return uint32(bits.TrailingZeros(uint(size))) }

// letter names an element size, and lanes a full register of such elements.
func letter(size int) string { return string("bhsdq"[log2(size)]) }
func lanes(size int) string  { return strconv.Itoa(16/size) + letter(size) }
