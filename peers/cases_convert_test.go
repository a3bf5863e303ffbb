package main

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/hilo/hilo"
)

func TestConvertMatchesNumpy(t *testing.T) {
	singles := float32Inputs()
	checkConversionsFrom(t, float64Inputs(singles))
	checkConversionsFrom(t, singles)
	checkConversionsFrom(t, everyValue[hilo.Float16](16))
	checkConversionsFrom(t, everyValue[hilo.BFloat16](16))
	checkConversionsFrom(t, everyValue[hilo.E4M3](8))
	checkConversionsFrom(t, everyValue[hilo.E5M2](8))
}

func everyValue[T ~uint8 | ~uint16](bits int) []T {
	values := make([]T, 1<<bits)
	for i := range values {
		values[i] = T(i)
	}
	return values
}

// float32Inputs are every narrower format's values and ties, their neighbours, and random bits.
func float32Inputs() []float32 {
	random := rand.New(rand.NewPCG(1, 2))
	var bits []uint32
	for high := range uint32(1 << 20) {
		bits = append(bits, high<<12-1, high<<12, high<<12+1, random.Uint32())
	}
	return hilo.View[float32](bits)
}

// float64Inputs are those ties and their own neighbours, which rounding twice gets wrong.
func float64Inputs(singles []float32) []float64 {
	values := []float64{math.MaxFloat64, -math.MaxFloat64}
	random := rand.New(rand.NewPCG(3, 4))
	for i := 0; i < len(singles); i += 4 {
		tie, other := float64(singles[i+1]), math.Float64bits(float64(singles[i+3]))
		values = append(values, tie, math.Nextafter(tie, math.Inf(1)), math.Nextafter(tie, math.Inf(-1)),
			math.Float64frombits(other|random.Uint64N(4)<<27))
	}
	return values
}

func checkConversionsFrom[S hilo.Format](t *testing.T, values []S) {
	checkConversion[float64](t, values)
	checkConversion[float32](t, values)
	checkConversion[hilo.Float16](t, values)
	checkConversion[hilo.BFloat16](t, values)
	checkConversion[hilo.E4M3](t, values)
	checkConversion[hilo.E5M2](t, values)
}

// ml_dtypes can take a float64 through float32, which rounds twice. Rounding to odd first makes
// its second rounding the right one.
const roundToOdd = `
near = x.astype('float32')
inexact, too_far = near != x, abs(near) > abs(x)
x = ((near.view('uint32') - too_far) | inexact).view('float32')`

func checkConversion[D, S hilo.Format](t *testing.T, values []S) {
	from, to := typeName[S](), typeName[D]()
	t.Run(from+" to "+to, func(t *testing.T) {
		b, n := newBench(t), len(values)
		x, got, want := zeros[S](b, "x", n), zeros[D](b, "got", n), zeros[D](b, "want", n)
		bothNaN := zeros[bool](b, "both_nan", n)
		copy(x, values)
		hilo.Convert(got, x)

		library, prepare := numpyOrMLDtypes(from, to), ""
		if from == "float64" && library == "ml_dtypes" {
			prepare = roundToOdd
		}
		runPython(t, b, library, "numpy.seterr(all='ignore')", prepare,
			"want[...] = x.astype(want.dtype)", "both_nan[...] = numpy.isnan(got) & numpy.isnan(want)")

		size := int(reflect.TypeFor[D]().Size())
		gotBytes, wantBytes := hilo.View[byte](got), hilo.View[byte](want)
		for i := range gotBytes {
			if at := i / size; gotBytes[i] != wantBytes[i] && !bothNaN[at] {
				t.Fatalf("input %d, %v: hilo gives %v, %s %v", at, x[at], got[at], library, want[at])
			}
		}
	})
}
