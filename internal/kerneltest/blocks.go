package kerneltest

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/block"
)

// BlockFormats lists the quantized formats, as values of F.
func BlockFormats[F ~uint32]() (formats []F) {
	for f, l := range block.Layouts {
		if l.Scaling != block.Unscaled {
			formats = append(formats, F(f))
		}
	}
	return formats
}

// Noise returns n seeded bytes.
func Noise(r *rand.Rand, n int) []byte {
	data := make([]byte, 0, n+8)
	for len(data) < n {
		data = binary.LittleEndian.AppendUint64(data, r.Uint64())
	}
	return data[:n]
}

// Blocks returns that many elements of a format, with any codes, and small scales of either sign.
func Blocks[F ~uint32](r *rand.Rand, f F, elements int) []byte {
	l := block.Format(f).Layout()
	data := Noise(r, elements/l.Elements*l.Bytes)
	SetScales(f, data, func() float32 { return float32(r.IntN(2001)-1000) / (1 << 16) })
	return data
}

// SetScales gives each unit in data a scale, and any minimum, from next. A power of two gets its exponent.
func SetScales[F ~uint32](f F, data []byte, next func() float32) {
	l := block.Format(f).Layout()
	put := func(at []byte) { binary.LittleEndian.PutUint16(at, uint16(half.FromFloat32[half.Float16](next()))) }
	for ; len(data) > 0; data = data[l.Bytes:] {
		switch l.Scaling {
		case block.PowerOfTwo:
			data[0] = byte(half.FromFloat32[half.BFloat16](next()) >> 7)
		case block.ScaledHalves:
			put(data[l.Bytes-2:])
		case block.ShiftedHalves:
			put(data[l.Bytes-4:])
			put(data[l.Bytes-2:])
		default:
			if put(data); l.HasMinimum() {
				put(data[2:])
			}
		}
	}
}
