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

// Scales returns what multiplies a block's values, and what is then added. Both are exact.
// They leave out the Subs of ScaledHalves.
func (l *Layout) Scales(b *Block) (scale, minimum float32) {
	if l.Scaling == PowerOfTwo {
		return math.Float32frombits(uint32(max(int32(b.Scale+1)<<21, (int32(b.Scale)-1)<<23))), 0 // 0 and 1 give subnormals.
	}
	scale, minimum = half.ToFloat32(half.Float16(b.Scale)), half.ToFloat32(half.Float16(b.Minimum))
	if l.Scaling == SubShifted {
		return scale * float32(b.Sub[0]), -(minimum * float32(b.Sub[1]))
	}
	return scale, minimum
}

// Weights sets dst to the block's weights.
func (l *Layout) Weights(dst *[Size]float32, b *Block) {
	var values [Size]int32
	l.Values(&values, b)
	scale, minimum := l.Scales(b)
	scales := [2]float32{scale, scale}
	if l.Scaling == ScaledHalves {
		scales = [2]float32{scale * float32(int8(b.Sub[0])), scale * float32(int8(b.Sub[1]))}
	}
	shifted := l.HasMinimum()
	for i, v := range values {
		if dst[i] = float32(scales[i/16] * float32(v)); shifted {
			dst[i] += minimum
		}
	}
}
