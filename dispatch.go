package hilo

import (
	"os"
	"strconv"
	"strings"

	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/internal/tuning"
)

// Tier is an instruction set that hilo has kernels for.
type Tier struct{ set tier.Set }

// String returns "scalar", "avx2", "avx512" or "neon".
func (t Tier) String() string { return t.set.String() }

// ActiveTier returns the tier in use: the fastest that the CPU and the
// operating system support, unless the environment variable HILO_TIER named a
// slower one at start-up. The build tag purego leaves only the scalar tier.
//
// Within a tier, some kernels use optional instructions where the CPU has them.
// Those change no result, and HILO_EXTENSIONS=off turns them off.
func ActiveTier() Tier { return Tier{tier.Active.Tier().Set} }

func init() {
	tier.Active, tuning.Reads = tier.Detect(), tuning.BestReading()
	applySetting("HILO_TIER", capTier, "scalar, avx2, avx512 or neon")
	applySetting("HILO_EXTENSIONS", capExtensions, "on or off")
}

func applySetting(variable string, limit func(tier.Set, string) (tier.Set, bool), want string) {
	setting := os.Getenv(variable)
	var known bool
	if tier.Active, known = limit(tier.Active, setting); !known {
		os.Stderr.WriteString("hilo: ignoring " + variable + "=" + strconv.Quote(setting) + ": want " + want + "\n")
	}
}

// capTier applies a value of HILO_TIER. A tier that the CPU lacks caps nothing.
func capTier(best tier.Set, setting string) (capped tier.Set, known bool) {
	setting = strings.TrimSpace(setting)
	for _, t := range tier.Targets {
		if t.Extension || !strings.EqualFold(setting, t.Name) {
			continue
		}
		if !best.Has(t.Set) {
			return best, true
		}
		capped = t.Set
		for _, extension := range tier.Targets {
			if extension.Extension && capped.Has(extension.Parent) && best.Has(extension.Set) {
				capped |= extension.Set
			}
		}
		return capped, true
	}
	return best, setting == ""
}

// capExtensions applies a value of HILO_EXTENSIONS.
func capExtensions(best tier.Set, setting string) (capped tier.Set, known bool) {
	if setting = strings.TrimSpace(setting); strings.EqualFold(setting, "off") {
		return best.Tier().Set, true
	}
	return best, setting == "" || strings.EqualFold(setting, "on")
}
