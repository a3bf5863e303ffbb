package nn

import (
	"math"
	"strconv"

	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pass"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/internal/scalar"
)

// RoPE applies a rotary position embedding to each head of headDim elements
// in x, as Llama does: it turns element i with element i+len(cos) by the angle
// that cos[i] and sin[i] give. Elements from 2*len(cos) on are copied. It
// panics unless x is whole heads, each at least that long.
func RoPE(dst, x, cos, sin []float32, headDim int) {
	heads := startRotation("nn.RoPE", dst, x, cos, sin, headDim)
	for b := range layout.Blocks(heads, len(cos)) {
		at := b.Row*headDim + b.Col
		pass.RotateHalves(cos[b.Col:][:b.Cols], sin[b.Col:], dst[at:], x[at:], b.Rows, headDim, len(cos))
	}
}

// RoPEInterleaved is [RoPE] with element 2i paired with 2i+1, as in GPT-J.
func RoPEInterleaved(dst, x, cos, sin []float32, headDim int) {
	heads := startRotation("nn.RoPEInterleaved", dst, x, cos, sin, headDim)
	for b := range layout.Blocks(heads, len(cos)) {
		at := b.Row*headDim + 2*b.Col
		pass.RotateNeighbours(cos[b.Col:][:b.Cols], sin[b.Col:], dst[at:], x[at:], b.Rows, headDim, 1)
	}
}

// startRotation checks the arguments, copies what doesn't turn, and counts the heads.
func startRotation(function string, dst, x, cos, sin []float32, headDim int) int {
	check.Elementwise(function, dst, "x", x)
	check.Length(function, "sin", len(sin), "len(cos)", len(cos))
	if headDim <= 0 || len(x)%headDim != 0 || len(cos) > headDim/2 {
		panic(check.Message(function, "len(x) is ", len(x), " and len(cos) is ", len(cos), ", which don't fit heads of ", headDim))
	}
	check.Slice("dst", dst).Apart(function, check.Slice("cos", cos), check.Slice("sin", sin))
	race.Write(dst)
	race.Read(x)
	race.Read(cos)
	race.Read(sin)
	if len(x) > 0 && 2*len(cos) < headDim && &dst[0] != &x[0] {
		for head := 0; head < len(x); head += headDim {
			scalar.Copy(dst[head+2*len(cos):head+headDim], x[head+2*len(cos):head+headDim])
		}
	}
	return len(x) / headDim
}

// RoPETable sets cos[i] and sin[i] for the angle position * theta^(-i/len(cos)),
// which it computes in float64. Unlike math.Pow, it gives the same bits
// everywhere. It panics unless theta is positive and finite.
func RoPETable(cos, sin []float32, position int, theta float64) {
	const function = "nn.RoPETable"
	checkTable(function, cos, sin)
	frequency, ratio := 1.0, frequencyRatio(function, theta, len(cos))
	for i := range cos {
		cos[i], sin[i] = scalar.CosSin(float64(float64(position) * frequency))
		frequency *= ratio
	}
}

// RoPEFrequencies sets dst[i] to theta^(-i/len(dst)). With [RoPEAngles] it gives the bits of
// [RoPETable] in two steps, so that a caller can scale the frequencies, as Llama 3 and YaRN do.
// It panics unless theta is positive and finite.
func RoPEFrequencies(dst []float64, theta float64) {
	frequency, ratio := 1.0, frequencyRatio("nn.RoPEFrequencies", theta, len(dst))
	for i := range dst {
		dst[i] = frequency
		frequency *= ratio
	}
}

// RoPEAngles sets cos[i] and sin[i] for the angle position * frequencies[i], or to NaN
// if that isn't finite. It panics if the lengths differ, or the slices overlap.
func RoPEAngles(cos, sin []float32, position int, frequencies []float64) {
	const function = "nn.RoPEAngles"
	check.Length(function, "frequencies", len(frequencies), "len(cos)", len(cos))
	check.Slice("frequencies", frequencies).Apart(function, check.Slice("cos", cos), check.Slice("sin", sin))
	checkTable(function, cos, sin)
	for i, frequency := range frequencies {
		cos[i], sin[i] = scalar.CosSin(float64(float64(position) * frequency))
	}
}

func checkTable(function string, cos, sin []float32) {
	check.Length(function, "sin", len(sin), "len(cos)", len(cos))
	check.Slice("cos", cos).Apart(function, check.Slice("sin", sin))
}

func frequencyRatio(function string, theta float64, n int) float64 {
	if !(theta > 0) || theta > math.MaxFloat64 {
		panic(check.Message(function, "theta is ", strconv.FormatFloat(theta, 'g', -1, 64), " but must be positive and finite"))
	}
	return scalar.FrequencyRatio(theta, n)
}
