package neon

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/hilo/hilo/asm/isa"
)

// File returns the assembly of the kernels.
func File(kernels []isa.Kernel) ([]byte, error) {
	out := bytes.NewBufferString("#include \"textflag.h\"\n")
	for _, k := range kernels {
		p, m, err := isa.Compile(k, newMachine)
		if err != nil {
			return nil, fmt.Errorf("NEON: %w", err)
		}
		printFunction(out, k, p, m.pool)
	}
	return out.Bytes(), nil
}

func printFunction(out *bytes.Buffer, k isa.Kernel, p *isa.Program, pool []byte) {
	flags := "NOSPLIT, "
	if p.Frame > isa.LargestUncheckedFrame {
		flags = ""
	}
	_, argumentBytes := k.Layout()
	fmt.Fprintf(out, "\nTEXT ·%s(SB), %s$%d-%d\n", k.Name, flags, p.Frame, argumentBytes)
	poolName := k.Name + "Constants<>"
	if len(pool) > 0 {
		fmt.Fprintf(out, "\tMOVD $%s(SB), %s\n", poolName, poolRegister)
	}
	for _, inst := range p.Insts {
		switch c := inst.Code.(type) {
		case code:
			fmt.Fprintf(out, "\t%s\n", c.render(p, 0, 5, 16))
		case pair:
			fmt.Fprintf(out, "\t%s\n", c.render(p, 0, 5, 10))
		default:
			fmt.Fprintf(out, map[isa.Flow]string{isa.Mark: "\n%s:\n", isa.Note: "\n\t// %s\n"}[inst.Flow], inst.Text)
		}
	}
	if len(pool) == 0 {
		return
	}
	out.WriteString("\n")
	for offset := 0; offset < len(pool); offset += 8 {
		fmt.Fprintf(out, "DATA %s+%d(SB)/8, $0x%016x\n", poolName, offset, binary.LittleEndian.Uint64(pool[offset:]))
	}
	fmt.Fprintf(out, "GLOBL %s(SB), RODATA|NOPTR, $%d\n", poolName, len(pool))
}

// render fills in the registers, whose fields start at the given bits.
func (c code) render(p *isa.Program, fields ...int) string {
	text, word := c.text, c.word
	for i, r := range c.regs {
		number := p.Physical[r.ID]
		if r.Class == isa.General {
			number = generalRegisters[number]
		}
		text = strings.ReplaceAll(text, "{"+strconv.Itoa(i)+"}", strconv.Itoa(number))
		word |= uint32(number) << fields[i]
	}
	if c.word == 0 {
		return text
	}
	return fmt.Sprintf("WORD $0x%08x // %s", word, text)
}
