package hilo

import (
	"os"
	"testing"

	"github.com/hilo/hilo/internal/tier"
)

func TestCapTier(t *testing.T) {
	for _, c := range []struct {
		best    tier.Tier
		setting string
		want    tier.Tier
		known   bool
	}{
		{tier.AVX512, "", tier.AVX512, true},
		{tier.AVX512, "AVX2", tier.AVX2, true},
		{tier.AVX512, " Scalar\n", tier.Scalar, true},
		{tier.AVX2, "avx512", tier.AVX2, true},
		{tier.AVX2, "neon", tier.AVX2, true},
		{tier.Scalar, "avx2", tier.Scalar, true},
		{tier.NEON, "avx2", tier.NEON, true},
		{tier.NEON, "scalar", tier.Scalar, true},
		{tier.AVX2, "sse", tier.AVX2, false},
	} {
		if got, known := capTier(c.best, c.setting); got != c.want || known != c.known {
			t.Errorf("capTier(%v, %q) = %v, %v", c.best, c.setting, got, known)
		}
	}
}

// CI names the tier that each emulated CPU should get, so that no run tests the wrong one unnoticed.
func TestExpectedTier(t *testing.T) {
	want := os.Getenv("HILO_TEST_TIER")
	if want == "" {
		t.Skip("HILO_TEST_TIER is not set")
	}
	if got := ActiveTier().String(); got != want {
		t.Errorf("the tier is %s, want %s", got, want)
	}
}
