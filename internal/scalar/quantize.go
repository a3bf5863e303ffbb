package scalar

import (
	"encoding/binary"
	"math"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/block"
)

// Dequantize sets dst, which is whole units, to the weights in src.
func Dequantize(f block.Format, dst []float32, src []byte) {
	l := f.Layout()
	var b block.Block
	for ; len(dst) > 0; src = src[l.Bytes:] {
		for i := range l.Blocks() {
			b.Read(f, src, i)
			l.Weights((*[block.Size]float32)(dst), &b)
			dst = dst[block.Size:]
		}
	}
}

// BlockScales returns the scale and minimum that Quantize gives a block, before they are rounded to Float16.
func BlockScales(l *block.Layout, x []float32) (scale, minimum float32) {
	lowest, highest, farthest := x[0], x[0], x[0]
	for _, v := range x[1:block.Size] {
		if lowest, highest = min(lowest, v), max(highest, v); abs(v) > abs(farthest) {
			farthest = v
		}
	}
	switch {
	case l.HasMinimum():
		return (highest - lowest) / float32(int(1)<<l.Bits-1), lowest
	case l.Bits == 8:
		return abs(farthest) / 127, 0
	}
	return farthest / -float32(l.Center), 0 // The farthest from zero gets code 0.
}

// Quantize writes src, which is whole blocks of numbers that fit, as Q4_0, Q4_1, Q5_0, Q5_1 or Q8_0.
func Quantize(f block.Format, src []float32, dst []byte) {
	l := f.Layout()
	for ; len(src) > 0; src, dst = src[block.Size:], dst[l.Bytes:] {
		scale, minimum := BlockScales(l, src)
		out := binary.LittleEndian.AppendUint16(dst[:0], uint16(half.FromFloat32[half.Float16](scale)))
		if l.HasMinimum() {
			out = binary.LittleEndian.AppendUint16(out, uint16(half.FromFloat32[half.Float16](minimum)))
		}
		inverse, bias := 1/scale, float32(l.Center)+0.5
		if scale == 0 {
			inverse = 0
		} else if abs(inverse) > math.MaxFloat32 { // The stored scale is zero. Python's codes are too.
			inverse, bias = 0, 0
		}
		if l.Bits == 8 {
			for _, v := range src[:block.Size] {
				out = append(out, byte(int8(math.Round(float64(float32(v*inverse))))))
			}
			continue
		}
		var codes [block.Size]byte
		var fifthBits uint32
		for i := range codes {
			codes[i] = min(byte(float32((src[i]-minimum)*inverse)+bias), 1<<l.Bits-1)
			fifthBits |= uint32(codes[i]>>4) << i
		}
		if l.Bits == 5 {
			out = binary.LittleEndian.AppendUint32(out, fifthBits)
		}
		for i, low := range codes[:16] {
			out = append(out, low&15|codes[16+i]<<4)
		}
	}
}
