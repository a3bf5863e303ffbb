package exact

import (
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

// A compiler that stops fusing costs only speed, which no other test would notice.
func TestFusesWhereTheCompilerCan(t *testing.T) {
	want := slices.Contains([]string{"arm64", "loong64", "ppc64", "ppc64le", "riscv64", "s390x"}, runtime.GOARCH)
	if runtime.GOARCH == "amd64" {
		info, _ := debug.ReadBuildInfo()
		want = slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "GOAMD64" && s.Value >= "v3" })
	}
	if Fuses() != want {
		t.Errorf("Fuses is %v, want %v", Fuses(), want)
	}
}

// bothWays runs a test on the emulated loops, and on the fused ones.
func bothWays(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	fuses := Fuses()
	t.Run("emulated", func(t *testing.T) {
		fusion.works = false
		defer func() { fusion.works = fuses }()
		test(t, rand.New(rand.NewPCG(3, 4)))
	})
	t.Run("fused", func(t *testing.T) {
		if !fuses {
			t.Skip("this build doesn't fuse")
		}
		test(t, rand.New(rand.NewPCG(3, 4)))
	})
}

func sameBits(t *testing.T, what string, got, want []float32) {
	t.Helper()
	same := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) || a != a && b != b }
	if !slices.EqualFunc(got, want, same) {
		t.Fatalf("%s: got %x, want %x", what, got, want)
	}
}

// checkEachLane has each loop compute a*b + c, in all its lanes and in a tail.
func checkEachLane(t *testing.T, a, b, c, want float32) {
	t.Helper()
	filled := func(x float32) []float32 { return slices.Repeat([]float32{x}, lanes+1) }
	products, rows, polynomials := filled(c), filled(c), filled(0)
	AddProducts(products, filled(a), filled(b))
	AddRows(rows, []float32{a}, filled(b), 0)
	Horner(polynomials, filled(b), []float32{c, a})
	sameBits(t, "AddProducts", products, filled(want))
	sameBits(t, "AddRows", rows, filled(want))
	sameBits(t, "Horner", polynomials, filled(want))
	wide := filled(c)[:lanes]
	AddWideRows(wide, []float32{a}, slices.Repeat([]float64{float64(b)}, lanes), 0)
	sameBits(t, "AddWideRows", wide, filled(want)[:lanes])
}

func TestLoopsRoundOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, random *rand.Rand) {
		nearTies(t, random, 6000, func(a, b, c, want float32) { checkEachLane(t, a, b, c, want) })
	})
}

func TestLoopsOnSpecialValues(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *rand.Rand) {
		specialValues(func(a, b, c, want float32) { checkEachLane(t, a, b, c, want) })
	})
}

func normals(random *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

func TestAddProductsInOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, random *rand.Rand) {
		for _, count := range []int{8, 16, 64} {
			for n := 0; n < 70*count; n += 1 + n/20 {
				a, b, got := normals(random, n), normals(random, n), normals(random, count)
				want := slices.Clone(got)
				for i := range a {
					want[i%count] = FMA32(a[i], b[i], want[i%count])
				}
				AddProducts(got, a, b)
				sameBits(t, "the sums", got, want)
			}
		}
	})
}

func TestAddRowsAndHornerInOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, random *rand.Rand) {
		for n := range 3*lanes + 2 {
			for depth := range 6 {
				stride := n + depth%3
				factors, rows, got := normals(random, depth), normals(random, max(depth-1, 0)*stride+n), normals(random, n)
				want := slices.Clone(got)
				for j := range want {
					for k, factor := range factors {
						want[j] = FMA32(factor, rows[k*stride+j], want[j])
					}
				}
				AddRows(got, factors, rows, stride)
				sameBits(t, "AddRows", got, want)

				coefficients, x := normals(random, depth+1), normals(random, n)
				for j := range want {
					want[j] = coefficients[depth]
					for _, c := range slices.Backward(coefficients[:depth]) {
						want[j] = FMA32(want[j], x[j], c)
					}
				}
				Horner(got, x, coefficients)
				sameBits(t, "Horner", got, want)
			}
		}
	})
}
