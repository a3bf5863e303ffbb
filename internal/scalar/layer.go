package scalar

import "github.com/hilo/hilo/internal/poly"

// The passes that softmax, the norms and RoPE are made of.

func ExpShifted(dst, x []float32, center float32) { ExpScaled(dst, x, center, 1) }

func ExpScaled(dst, x []float32, center, scale float32) {
	var b powers
	for at := 0; at < len(x); at += batchSize {
		batch := batchAt(x, at)
		for i, v := range batch {
			b.arguments[i] = atLeast((v-center)*scale, poly.LiftedLimit)
		}
		b.compute(&poly.PowerE, len(batch))
		for i := range batch {
			dst[at+i] = b.values[i] * twoTo(int32(b.wholes[i])+poly.Lift)
		}
	}
}

func ScaleBy(dst, x []float32, scale float32) {
	for i, v := range x {
		dst[i] = v * scale
	}
}

func ExpShiftedRows(centers, dst, x []float32, cols, dstStride, xStride int) {
	for i, center := range centers {
		ExpShifted(dst[i*dstStride:], x[i*xStride:][:cols], center)
	}
}

// ScaleDown scales lifted exponentials, and takes the lift out. The assembly makes anything of a NaN.
func ScaleDown(dst, x []float32, scale float32) {
	for i, v := range x {
		dst[i] = float32(v*scale) * twoTo(-poly.Lift)
	}
}

func ScaleDownRows(scales, dst, x []float32, cols, dstStride, xStride int) {
	for i, scale := range scales {
		ScaleDown(dst[i*dstStride:], x[i*xStride:][:cols], scale)
	}
}

func DivideBy(dst, x []float32, divisor float32) {
	for i, v := range x {
		dst[i] = v / divisor
	}
}

func ScaleWithGain(dst, x, gain []float32, scale float32) {
	for i, v := range x {
		dst[i] = v * scale * gain[i]
	}
}

func Standardize(dst, x []float32, center, scale, shift float32) {
	for i, v := range x {
		dst[i] = fma(v-center, scale, shift)
	}
}

func StandardizeWithGain(dst, x, gain []float32, center, scale, shift float32) {
	for i, v := range x {
		dst[i] = fma(v-center, scale, shift) * gain[i]
	}
}

func StandardizeWithBias(dst, x, bias []float32, center, scale, shift float32) {
	for i, v := range x {
		dst[i] = fma(v-center, scale, shift) + bias[i]
	}
}

func StandardizeWithBoth(dst, x, gain, bias []float32, center, scale, shift float32) {
	for i, v := range x {
		dst[i] = fma(fma(v-center, scale, shift), gain[i], bias[i])
	}
}

// Rotate turns pairs of elements in each of the heads. Pair i starts at
// i*step, and its second element is distance further on.
func Rotate(cos, sin, dst, x []float32, heads, headDim, step, distance int) {
	for head := range heads {
		for i, c := range cos {
			j := head*headDim + i*step
			a, b := x[j], x[j+distance]
			dst[j], dst[j+distance] = fma(a, c, -(b*sin[i])), fma(b, c, a*sin[i])
		}
	}
}
