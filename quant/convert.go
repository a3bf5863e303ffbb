package quant

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
)

// Dequantize sets dst to the weights in src, with the values that Python's gguf
// package gives. Any bytes are valid, though their scales may be NaN or Inf.
func Dequantize(dst []float32, src []byte, f Format) {
	const function = "quant.Dequantize"
	l := block.Check(function, block.Format(f), 1, len(dst), len(src))
	check.Slice("dst", dst).Apart(function, check.Slice("src", src))
	race.Write(dst)
	race.Read(src)
	for len(dst) > 0 {
		piece := dst[:min(len(dst), layout.Piece)]
		bytes := src[:len(piece)/l.Elements*l.Bytes]
		switch f {
		case F32:
			hilo.Decode[float32](piece, bytes, binary.LittleEndian)
		case F16:
			hilo.Decode[hilo.Float16](piece, bytes, binary.LittleEndian)
		case BF16:
			hilo.Decode[hilo.BFloat16](piece, bytes, binary.LittleEndian)
		default:
			dequantize(block.Format(f), piece, bytes)
		}
		dst, src = dst[len(piece):], src[len(bytes):]
	}
}

// Quantize writes src as Q4_0, Q4_1, Q5_0, Q5_1 or Q8_0, with the bytes that
// Python's gguf package gives. It returns an error, with nothing written, for
// any other format, a NaN or Inf, or a scale or minimum that overflows a Float16.
func Quantize(dst []byte, src []float32, f Format) error {
	const function = "quant.Quantize"
	if f != Q4_0 && f != Q4_1 && f != Q5_0 && f != Q5_1 && f != Q8_0 {
		return errors.New(check.Message(function, "can't write ", f.String(), ", only Q4_0, Q4_1, Q5_0, Q5_1 and Q8_0"))
	}
	l := block.Check(function, block.Format(f), 1, len(src), len(dst))
	check.Slice("dst", dst).Apart(function, check.Slice("src", src))
	for i := 0; i < len(src); i += layout.Piece {
		if err := fits(function, l, src[i:min(i+layout.Piece, len(src))], i); err != nil {
			return err
		}
	}
	race.Write(dst)
	for i := 0; i < len(src); i += layout.Piece {
		quantize(block.Format(f), src[i:min(i+layout.Piece, len(src))], dst[i/block.Size*l.Bytes:])
	}
	return nil
}

// fits says why x, which starts at element first of the source, can't be stored.
func fits(function string, l *block.Layout, x []float32, first int) error {
	if hilo.ReduceAbsMax(x) <= half.ToFloat32(half.Largest[half.Float16]()) { // No scale or minimum is larger.
		return nil
	}
	for i, v := range x {
		if v-v != 0 {
			return errors.New(check.Message(function, "src[", first+i, "] is NaN or Inf, which ", l.Name, " can't hold"))
		}
	}
	overflows := func(v float32) bool { return math.IsInf(half.ToFloat64(half.FromFloat32[half.Float16](v)), 0) }
	for i := 0; i < len(x); i += block.Size {
		if scale, minimum := scalar.BlockScales(l, x[i:]); overflows(scale) || overflows(minimum) {
			return errors.New(check.Message(function, "src[", first+i, ":", first+i+block.Size, "] is too large for ", l.Name, ": its scale or minimum overflows a Float16"))
		}
	}
	return nil
}
