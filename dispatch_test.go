package hilo

import (
	"os"
	"strings"
	"testing"

	"github.com/hilo/hilo/internal/tier"
)

func TestCapTier(t *testing.T) {
	for _, c := range []struct {
		best    tier.Set
		setting string
		want    tier.Set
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
		{tier.AVX512VNNI, "avx512", tier.AVX512VNNI, true},
		{tier.AVX512Count, "avx512", tier.AVX512Count, true},
		{tier.AVX512VNNI, "avx2", tier.AVX2, true},
		{tier.AVX512VNNI, "vnni", tier.AVX512VNNI, false},
		{tier.AVX512, "avx512", tier.AVX512, true},
		{tier.NEONDot, "neon", tier.NEONDot, true},
		{tier.NEONDot, "scalar", tier.Scalar, true},
	} {
		if got, known := capTier(c.best, c.setting); got != c.want || known != c.known {
			t.Errorf("capTier(%v, %q) = %v, %v", c.best, c.setting, got, known)
		}
	}
}

func TestCapExtensions(t *testing.T) {
	for _, c := range []struct {
		best    tier.Set
		setting string
		want    tier.Set
		known   bool
	}{
		{tier.AVX512VNNI, "", tier.AVX512VNNI, true},
		{tier.AVX512VNNI, "on", tier.AVX512VNNI, true},
		{tier.AVX512VNNI, " OFF\n", tier.AVX512, true},
		{tier.AVX512Count, "off", tier.AVX512, true},
		{tier.NEONDot, "off", tier.NEON, true},
		{tier.AVX2, "off", tier.AVX2, true},
		{tier.NEONDot, "0", tier.NEONDot, false},
	} {
		if got, known := capExtensions(c.best, c.setting); got != c.want || known != c.known {
			t.Errorf("capExtensions(%v, %q) = %v, %v", c.best, c.setting, got, known)
		}
	}
}

// CI names the tier and extensions that each emulated CPU should get, so that no run tests the wrong one unnoticed.
func TestExpectedTier(t *testing.T) {
	want := os.Getenv("HILO_TEST_TIER")
	if want == "" {
		t.Skip("HILO_TEST_TIER is not set")
	}
	if name, _, _ := strings.Cut(want, "+"); tier.Active.String() != want || ActiveTier().String() != name {
		t.Errorf("the tier is %v, with extensions %v; want %s", ActiveTier(), tier.Active, want)
	}
}
