package resize

import (
	"math"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestFractionRecoversSimpleScales(t *testing.T) {
	for a := int64(1); a <= 300; a++ {
		for b := int64(1); b <= 300; b++ {
			if n, d := fraction(float32(a) / float32(b)); n*b != d*a {
				t.Fatalf("%d/%d became %d/%d", a, b, n, d)
			}
		}
	}
}

func TestFractionHasSmallTerms(t *testing.T) {
	random, scales := kt.Random(), []float32{largestScale, 1.0 / largestScale, 1 + 0x1p-23, 1 - 0x1p-24}
	for range 20000 {
		scales = append(scales, float32(math.Exp2(48*random.Float64()-24)))
	}
	for _, scale := range scales {
		if n, d := fraction(scale); max(n, d) >= 1<<26 || float32(float64(n)/float64(d)) != scale {
			t.Fatalf("%v became %d/%d", scale, n, d)
		}
	}
}

// In float32, the coordinates at the end of so long an axis are 64 pixels apart.
func TestLongAxisIsExact(t *testing.T) {
	a := Spec{From: longest, To: longest - 1}.Check("test", "X", HalfPixel)
	places, weights := make([]int, 2), make([]float32, 2)
	a.locate(places, weights, longest/2-1, 1, Linear)
	if places[0] != longest/2-1 || places[1] != longest/2 || weights[0] != 0.5 || weights[1] != 0.5 {
		t.Errorf("the middle output has pixels %v and weights %v", places, weights)
	}
}
