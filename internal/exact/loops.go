package exact

// This file has loops of fused multiply-adds, each with the bits of FMA32. They are faster than a loop that calls
// it: they keep several independent sums in registers, and use the CPU's own instruction if the build [Fuses].

// lanes is the number of sums that a loop takes side by side. Those that are left over take FMA32.
const lanes = 8

func lanesAt[T Float](x []T, at int) *[lanes]T { return (*[lanes]T)(x[at : at+lanes]) }

// AddProducts adds each a[i]*b[i], in order, to sums[i%len(sums)]. If a is longer than the sums, their number
// must be a multiple of 8. They must not overlap a or b.
func AddProducts(sums, a, b []float32) {
	// The loops pass over a stretch once for each 8 sums, so it must stay in the first cache.
	stretch, whole := 32*len(sums), len(a)/lanes*lanes
	for first := 0; first < whole; first += stretch {
		end := min(first+stretch, whole)
		used := sums[:min(end-first, len(sums))]
		if Fuses() {
			fusedProducts(used, a[first:end], b[first:end], len(sums))
		} else {
			emulatedProducts(used, a[first:end], b[first:end], len(sums))
		}
	}
	if whole == len(a) {
		return
	}
	rest := sums[whole%len(sums):]
	for i, v := range a[whole:] {
		rest[i] = FMA32(v, b[whole+i], rest[i])
	}
}

// AddRows adds each factors[k] * rows[k*stride+j], in order, to sums[j]. The sums must not overlap the others.
func AddRows(sums, factors, rows []float32, stride int) {
	whole := len(sums) / lanes * lanes
	if Fuses() {
		fusedRows(sums[:whole], factors, rows, stride)
	} else {
		emulatedRows(sums[:whole], factors, rows, stride)
	}
	rest := sums[whole:]
	if len(rest) == 0 {
		return
	}
	for k, factor := range factors {
		for j, v := range rows[k*stride+whole:][:len(rest)] {
			rest[j] = FMA32(v, factor, rest[j])
		}
	}
}

// AddWideRows is AddRows on float32 values that are already widened, for a number of sums that is a multiple of 8.
// It always emulates, which takes a fifth less time without the rows' conversions.
// If it were inlined, the compiler would lose sight of the generic loop, and move the arguments to the heap.
//
//go:noinline
func AddWideRows(sums, factors []float32, rows []float64, stride int) {
	emulatedRows(sums, factors, rows, stride)
}

// Horner sets dst[i] to a polynomial's value at x[i], by Horner's rule. The coefficients run from the lowest power up.
func Horner(dst, x, coefficients []float32) {
	lower, highest := coefficients[:len(coefficients)-1], coefficients[len(coefficients)-1]
	whole := len(x) / lanes * lanes
	if Fuses() {
		fusedHorner(dst[:whole], x, lower, highest)
	} else {
		emulatedHorner(dst[:whole], x, lower, highest)
	}
	for i := whole; i < len(x); i++ {
		sum := highest
		for k := len(lower) - 1; k >= 0; k-- {
			sum = FMA32(x[i], sum, lower[k])
		}
		dst[i] = sum
	}
}
