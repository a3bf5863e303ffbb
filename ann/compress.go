package ann

import (
	"math"
	"math/bits"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
)

// Quantize sets dst[i] to (x[i]-offset) / step, truly divided, rounded to nearest
// even and kept within B's range. NaN gives 0. It panics if the lengths differ.
func Quantize[B Byte](dst []B, x []float32, step, offset float32) { quantize(dst, x, step, offset) }

// Dequantize sets dst[i] to codes[i]*step + offset, rounded once. It panics if the lengths differ.
func Dequantize[B Byte](dst []float32, codes []B, step, offset float32) {
	dequantize(dst, codes, step, offset)
}

// SignBits sets bit i%64 of dst[i/64] if x[i] > 0, which a zero or NaN is not, and
// clears the other bits. It panics unless dst has (len(x)+63)/64 words.
func SignBits(dst []uint64, x []float32) {
	const function, word = "ann.SignBits", 64
	if want := layout.CeilDiv(len(x), word); len(dst) != want {
		panic(check.Message(function, "len(dst) is ", len(dst), " but ", len(x), " elements take ", want, " words"))
	}
	check.Slice("dst", dst).Apart(function, check.Slice("x", x))
	race.Write(dst)
	race.Read(x)
	whole := len(x) / word
	for i := 0; i < whole; i += layout.Piece / word {
		signBits(dst[i:min(i+layout.Piece/word, whole)], x[i*word:])
	}
	if whole < len(dst) {
		var padded [word]float32
		copy(padded[:], x[whole*word:])
		signBits(dst[whole:], padded[:])
	}
}

// Hadamard sets dst to the Walsh-Hadamard transform of x, in Sylvester's order and
// scaled by 1/sqrt(len(x)). So it keeps lengths and distances, and is its own inverse.
// dst may be x itself. It panics unless the lengths are the same power of two, or 0.
func Hadamard(dst, x []float32) {
	const function = "ann.Hadamard"
	check.Elementwise(function, dst, "x", x)
	if len(x)&(len(x)-1) != 0 {
		panic(check.Message(function, "len(x) is ", len(x), ", which is no power of two"))
	}
	race.Write(dst)
	race.Read(x)
	// With the scale taken first, no step overflows unless the result does.
	if scale := float32(1 / math.Sqrt(float64(len(x)))); len(x) < layout.HadamardBlock {
		scalar.HadamardBlocks(dst, x, scale)
	} else {
		transform(dst, x, scale)
	}
}

// transform finishes each part while it is in the cache, and then joins the parts.
func transform(dst, x []float32, scale float32) {
	const inCache = 4096
	part := layout.HadamardBlock
	if len(x) <= inCache {
		hadamardBlocks(dst, x, scale)
	} else {
		part = len(x) / 4
		for i := 0; i < len(x); i += part {
			transform(dst[i:i+part], x[i:i+part], scale)
		}
	}
	for part < len(x) {
		ways := 4 >> (bits.TrailingZeros(uint(len(x)/part)) % 2)
		for i := 0; i < len(x); i += ways * part {
			for j := i; j < i+part; j += inCache {
				joinTransforms(dst[j:j+min(part, inCache)], part, ways)
			}
		}
		part *= ways
	}
}
