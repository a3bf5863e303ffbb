package neon

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// compiled is a function less its name.
type compiled struct {
	frame int
	body  string
	pool  []byte
}

// File returns the assembly of the kernels. One with several versions gets a
// function for each, and one under its own name that jumps to the best that is active.
func File(kernels []isa.Kernel) (file isa.Assembly, err error) {
	out := bytes.NewBufferString("#include \"textflag.h\"\n")
	for _, k := range kernels {
		versions, err := isa.Versions(k, "arm64", func(s tier.Set) (compiled, error) {
			p, m, err := isa.Compile(k, func(p *isa.Program) *machine { return &machine{p: p, targets: s} })
			if err != nil {
				return compiled{}, err
			}
			return compiled{p.Frame, body(p), m.pool}, nil
		})
		if err != nil {
			return file, err
		}
		file.Functions = append(file.Functions, k)
		if len(versions) == 1 {
			printFunction(out, k, versions[0].Code)
			continue
		}
		printFunction(out, k, targetSwitch(k, versions))
		for _, v := range versions {
			printFunction(out, k.Renamed(v.Suffix), v.Code)
			file.Functions, file.Switches = append(file.Functions, k.Renamed(v.Suffix)), true
		}
	}
	file.Text = out.Bytes()
	return file, nil
}

func targetSwitch(k isa.Kernel, versions []isa.Version[compiled]) compiled {
	text := "\tMOVD ·activeTargets(SB), R0\n\tMOVBU (R0), R0\n"
	for _, v := range slices.Backward(versions[1:]) {
		text += fmt.Sprintf("\tTBNZ $%d, R0, %s\n", log2(int(v.Set&^v.Parent)), v.Name)
	}
	for i, v := range versions {
		if i > 0 {
			text += "\n" + v.Name + ":\n"
		}
		text += "\tB ·" + k.Name + v.Suffix + "(SB)\n"
	}
	return compiled{body: text}
}

func body(p *isa.Program) string {
	out := new(strings.Builder)
	for _, inst := range p.Insts {
		switch c := inst.Code.(type) {
		case code:
			fmt.Fprintf(out, "\t%s\n", c.render(p, 0, 5, 16))
		case step:
			fmt.Fprintf(out, "\t%s\n", c.render(p, 0, 5, 16))
		case access:
			fmt.Fprintf(out, "\t%s\n", c.code().render(p, 0, 5, 16))
		case pair:
			fmt.Fprintf(out, "\t%s\n", c.render(p, 0, 5, 10))
		default:
			fmt.Fprintf(out, map[isa.Flow]string{isa.Mark: "\n%s:\n", isa.Note: "\n\t// %s\n"}[inst.Flow], inst.Text)
		}
	}
	return out.String()
}

func printFunction(out *bytes.Buffer, k isa.Kernel, c compiled) {
	flags := "NOSPLIT, "
	if c.frame > isa.LargestUncheckedFrame {
		flags = ""
	}
	_, argumentBytes := k.Layout()
	fmt.Fprintf(out, "\nTEXT ·%s(SB), %s$%d-%d\n", k.Name, flags, c.frame, argumentBytes)
	pool, poolName := c.pool, k.Name+"Constants<>"
	if len(pool) > 0 {
		fmt.Fprintf(out, "\tMOVD $%s(SB), %s\n", poolName, poolRegister)
	}
	out.WriteString(c.body)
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
