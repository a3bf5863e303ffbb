package block

import (
	"math"

	"github.com/hilo/hilo/half"
)

// Block is one block of any format, with a byte for each code.
type Block struct {
	Codes          [Size / 8]uint64 // the first code in the lowest byte
	Scale, Minimum uint16           // the unit's
	Sub            [2]uint8
}

// eachByte, times a byte, repeats it.
const eachByte = 0x0101010101010101

// Values sets dst to the integers that the codes stand for.
func (l *Layout) Values(dst *[Size]int32, b *Block) {
	for i := range dst {
		code := uint8(b.Codes[i/8] >> (i % 8 * 8))
		if dst[i] = int32(code) - int32(l.Center); l.Table != nil {
			dst[i] = int32(l.Table[code%16])
		}
	}
}

// Scales are the numbers that make a block's values its weights. All are exact.
// A weight is Scale * Factors[half] * value + Minimum * MinimumFactors[half].
type Scales struct {
	Scale, Minimum          float32
	Factors, MinimumFactors [2]int32
}

// Scales works them out for a block.
func (l *Layout) Scales(b *Block) Scales {
	s := Scales{half.ToFloat32(half.Float16(b.Scale)), half.ToFloat32(half.Float16(b.Minimum)), [2]int32{1, 1}, [2]int32{1, 1}}
	switch l.Scaling {
	case PowerOfTwo:
		s.Scale = math.Float32frombits(uint32(max(int32(b.Scale+1)<<21, (int32(b.Scale)-1)<<23))) // 0 and 1 give subnormals.
	case SubScaled:
		s.Scale *= float32(int8(b.Sub[0]))
	case SubShifted:
		s.Scale, s.Minimum = s.Scale*float32(b.Sub[0]), -(s.Minimum * float32(b.Sub[1]))
	case ScaledHalves:
		s.Factors = [2]int32{int32(int8(b.Sub[0])), int32(int8(b.Sub[1]))}
	case ShiftedHalves:
		s.Minimum = -s.Minimum
		for i, sub := range b.Sub {
			s.Factors[i], s.MinimumFactors[i] = int32(sub%16), int32(sub/16)
		}
	}
	return s
}

// Weights sets dst to the block's weights.
func (l *Layout) Weights(dst *[Size]float32, b *Block) {
	var values [Size]int32
	l.Values(&values, b)
	s, shifted := l.Scales(b), l.HasMinimum()
	for half := range 2 {
		scale, minimum := s.Scale*float32(s.Factors[half]), float32(s.Minimum*float32(s.MinimumFactors[half]))
		for i := half * Size / 2; i < (half+1)*Size/2; i++ {
			dst[i] = float32(scale * float32(values[i]))
			if shifted {
				dst[i] += minimum
			}
		}
	}
}
