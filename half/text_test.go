package half_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/hilo/hilo/half"
)

func TestEveryValuePrintsAndRoundTrips(t *testing.T) {
	testText(t, bfloat16Grid)
	testText(t, e4m3Grid)
	testText(t, e5m2Grid)
}

func testText[T half.Narrow](t *testing.T, g grid[T]) {
	for b := range 2 * int(g.sign) {
		if testing.Short() && b > 256 && b%127 != 0 {
			continue
		}
		x := T(b)
		if got, want := fmt.Sprint(x), fmt.Sprint(half.ToFloat32(x)); got != want {
			t.Fatalf("%T %#x prints as %s, want %s", x, b, got, want)
		}
		data, err := json.Marshal([]T{x})
		if finite := x&^g.sign < g.overflow(); !finite {
			if err == nil {
				t.Fatalf("%T %v became the JSON %s", x, x, data)
			}
			continue
		}
		var back []T
		var numbers []float32
		if err != nil || json.Unmarshal(data, &back) != nil || json.Unmarshal(data, &numbers) != nil ||
			back[0] != x || numbers[0] != half.ToFloat32(x) {
			t.Fatalf("%T %v: JSON %s, error %v, read back as %v and %v", x, x, data, err, back, numbers)
		}
	}
}

func TestUnmarshalRoundsOnce(t *testing.T) {
	testUnmarshalTies(t, bfloat16Grid, 61)
	testUnmarshalTies(t, e4m3Grid, 1)
	testUnmarshalTies(t, e5m2Grid, 1)
}

// The texts are ties, and numbers nearer to one than any float64 is.
func testUnmarshalTies[T half.Narrow](t *testing.T, g grid[T], stride int) {
	for b := len(g.values) - 2; b >= 0; b -= stride {
		tie := (g.values[b] + g.values[b+1]) / 2
		for _, offset := range []float64{-0x1p-80, 0, 0x1p-80} {
			for _, sign := range []float64{1, -1} {
				x := big.NewFloat(sign * tie).SetPrec(200)
				x.Add(x, big.NewFloat(tie*offset))
				want := g.round(x, half.ToNearestEven)
				for _, text := range []string{x.Text('e', 250), x.Text('f', 250)} {
					var got T
					err := json.Unmarshal([]byte(text), &got)
					if overflows := want&^g.sign == g.overflow(); overflows != (err != nil) || !overflows && got != want {
						t.Fatalf("%s gives the %T %v and error %v, want %v", text, got, got, err, want)
					}
				}
			}
		}
	}
}

func TestUnmarshalLeavesTheValueAlone(t *testing.T) {
	for text, want := range map[string]string{
		`"1"`: "not a number", "true": "not a number", "[1]": "not a number", "": "not a number",
		"NaN": "not a number", "-Inf": "not a number", "0x1p0": "not a number",
		"465": "out of range", "-1e999": "out of range", "null": "<nil>",
	} {
		x := half.E4M3(7)
		if err := x.UnmarshalJSON([]byte(text)); !strings.HasSuffix(fmt.Sprint(err), want) || x != 7 {
			t.Errorf("%q: bits %#x and error %v, want 0x7 and %s", text, x.Bits(), err, want)
		}
	}
}

func TestVerbs(t *testing.T) {
	x := half.FromFloat32[half.BFloat16](1.5)
	got := fmt.Sprintf("%.2f %6v %+v %e %s %#x %d %#v %g", x, x, x, x, x, x, half.E4M3(0x38), x, []half.E5M2{0x3c})
	if want := "1.50    1.5 1.5 1.500000e+00 1.5 0x3fc0 56 0x3fc0 [1]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
