package hilo

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/hilo/hilo/internal/tier"
)

// Tier is an instruction set that hilo has kernels for.
type Tier struct{ tier tier.Tier }

// String returns "scalar", "avx2", "avx512" or "neon".
func (t Tier) String() string { return t.tier.String() }

// ActiveTier returns the tier in use: the fastest that the CPU and the
// operating system support, unless the environment variable HILO_TIER named a
// slower one at start-up. The build tag purego leaves only the scalar tier.
func ActiveTier() Tier { return Tier{tier.Active} }

func init() {
	setting := os.Getenv("HILO_TIER")
	var known bool
	if tier.Active, known = capTier(bestTier(), setting); !known {
		os.Stderr.WriteString("hilo: ignoring HILO_TIER=" + strconv.Quote(setting) + ": want scalar, avx2, avx512 or neon\n")
	}
}

func bestTier() tier.Tier {
	x86 := &cpu.X86
	switch {
	case !tier.HasAssembly:
		return tier.Scalar
	case runtime.GOARCH == "arm64":
		return tier.NEON // Go itself needs it.
	case !x86.HasAVX || !x86.HasAVX2 || !x86.HasFMA || !x86.HasF16C: // The first two also ask the operating system.
		return tier.Scalar
	case x86.HasAVX512 && x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL && x86.HasBMI2:
		return tier.AVX512
	}
	return tier.AVX2
}

// capTier applies a value of HILO_TIER. Another architecture's tier caps nothing.
func capTier(best tier.Tier, setting string) (capped tier.Tier, known bool) {
	setting = strings.TrimSpace(setting)
	for t := tier.Scalar; t <= tier.NEON; t++ {
		if strings.EqualFold(setting, t.String()) {
			if t == tier.Scalar || t == tier.AVX2 && best == tier.AVX512 {
				return t, true
			}
			return best, true
		}
	}
	return best, setting == ""
}
