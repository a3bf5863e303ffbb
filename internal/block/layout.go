// Package block describes GGUF's block formats, and reads and writes single
// blocks of them: as they lie in a file, and in the panels that nn multiplies.
package block

import "strconv"

// Size is the number of elements in a block. The K formats store eight blocks as one unit.
const Size = 32

// Format is GGUF's tensor type.
type Format uint32

const (
	F32    Format = 0
	F16    Format = 1
	Q4_0   Format = 2
	Q4_1   Format = 3
	Q5_0   Format = 6
	Q5_1   Format = 7
	Q8_0   Format = 8
	Q2_K   Format = 10
	Q3_K   Format = 11
	Q4_K   Format = 12
	Q5_K   Format = 13
	Q6_K   Format = 14
	IQ4_NL Format = 20
	IQ4_XS Format = 23
	BF16   Format = 30
	MXFP4  Format = 39
)

// Scaling says how a block's integers become weights.
type Scaling int

const (
	Unscaled      Scaling = iota // floats, not blocks
	Scaled                       // Scale * value
	PowerOfTwo                   // 2^(Scale-128) * value
	Shifted                      // Scale * value + Minimum
	SubScaled                    // Scale * Sub[0] * value, with a signed Sub
	SubShifted                   // Scale * Sub[0] * value - Minimum * Sub[1]
	ScaledHalves                 // Scale * Sub[half] * value, with signed Subs
	ShiftedHalves                // Scale * (Sub[half] % 16) * value - Minimum * (Sub[half] / 16)
)

// Layout describes a format. A code's value is Table[code] if there is a table, or else code - Center.
type Layout struct {
	Name            string
	Elements, Bytes int // of a unit in a file
	Scaling         Scaling
	Bits            int // of a code
	Center          int // added to any value, it gives an unsigned byte
	Table           *[16]int8
}

// Layouts has an entry for each Format that hilo knows.
var Layouts = [...]Layout{
	F32:  {Name: "F32", Elements: 1, Bytes: 4},
	F16:  {Name: "F16", Elements: 1, Bytes: 2},
	BF16: {Name: "BF16", Elements: 1, Bytes: 2},

	Q4_0: {"Q4_0", 32, 18, Scaled, 4, 8, nil},
	Q4_1: {"Q4_1", 32, 20, Shifted, 4, 0, nil},
	Q5_0: {"Q5_0", 32, 22, Scaled, 5, 16, nil},
	Q5_1: {"Q5_1", 32, 24, Shifted, 5, 0, nil},
	Q8_0: {"Q8_0", 32, 34, Scaled, 8, 128, nil},
	Q2_K: {"Q2_K", 256, 84, ShiftedHalves, 2, 0, nil},
	Q3_K: {"Q3_K", 256, 110, ScaledHalves, 3, 4, nil},
	Q4_K: {"Q4_K", 256, 144, SubShifted, 4, 0, nil},
	Q5_K: {"Q5_K", 256, 176, SubShifted, 5, 0, nil},
	Q6_K: {"Q6_K", 256, 210, ScaledHalves, 6, 32, nil},

	IQ4_NL: {"IQ4_NL", 32, 18, Scaled, 4, 128, &iq4Values},
	IQ4_XS: {"IQ4_XS", 256, 136, SubScaled, 4, 128, &iq4Values},
	MXFP4:  {"MXFP4", 32, 17, PowerOfTwo, 4, 16, &e2m1Doubled},
}

var (
	iq4Values   = [16]int8{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}
	e2m1Doubled = [16]int8{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}
)

// Layout returns nil for a format that hilo lacks.
func (f Format) Layout() *Layout {
	if uint64(f) >= uint64(len(Layouts)) || Layouts[f].Name == "" {
		return nil
	}
	return &Layouts[f]
}

func (f Format) String() string {
	if l := f.Layout(); l != nil {
		return l.Name
	}
	return "Format(" + strconv.FormatUint(uint64(f), 10) + ")"
}

// Blocks is the number of blocks in a unit.
func (l *Layout) Blocks() int { return l.Elements / Size }

// HasMinimum reports whether a unit stores a Minimum.
func (l *Layout) HasMinimum() bool {
	return l.Scaling == Shifted || l.Scaling == SubShifted || l.Scaling == ShiftedHalves
}

// FillsBytes reports whether the values take all the bits of a byte.
func (l *Layout) FillsBytes() bool { return l.Center == 128 }

// InHalves reports whether each half of a block has a Sub of its own.
func (l *Layout) InHalves() bool { return l.Scaling == ScaledHalves || l.Scaling == ShiftedHalves }

// SubBytes is the number of Subs in a block.
func (l *Layout) SubBytes() int {
	switch {
	case l.Scaling == SubScaled:
		return 1
	case l.Scaling == SubShifted || l.InHalves():
		return 2
	}
	return 0
}
