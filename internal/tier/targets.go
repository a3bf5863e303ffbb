package tier

import (
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"
)

// Each of these is a target's own bit, and its parent's set.
const (
	Scalar      Set = 0
	AVX2            = 1<<0 | Scalar
	AVX512          = 1<<1 | AVX2
	AVX512VNNI      = 1<<2 | AVX512
	AVX512Count     = 1<<3 | AVX512VNNI
	NEON            = 1<<4 | Scalar
	NEONDot         = 1<<5 | NEON
)

// A Target is a tier, or an extension: an optional feature within a tier, which
// changes speed and never bits.
type Target struct {
	Name        string // in HILO_TIER, and in messages
	Suffix      string // of its kernels' symbols
	Arch        string
	Set, Parent Set
	Extension   bool
	Needs       []Feature // beyond its parent's
}

// A Feature has the name that the generator knows its instructions by.
type Feature struct {
	Name    string
	Present *bool // nil if every CPU of the architecture has it
}

// Targets drives detection, HILO_TIER, the generator and the tests. Parents come before their children.
var Targets = [...]Target{
	{Name: "scalar"},
	{Name: "avx2", Suffix: "AVX2", Arch: "amd64", Set: AVX2, Parent: Scalar, Needs: []Feature{
		{"MMX+", nil}, {"SSE", nil}, {"SSE2", nil},
		{"AVX", &cpu.X86.HasAVX}, {"AVX2", &cpu.X86.HasAVX2}, // These two also ask the operating system.
		{"FMA3", &cpu.X86.HasFMA}, {"F16C", &cpu.X86.HasF16C},
	}},
	{Name: "avx512", Suffix: "AVX512", Arch: "amd64", Set: AVX512, Parent: AVX2, Needs: []Feature{
		{"AVX512", &cpu.X86.HasAVX512}, {"AVX512F", &cpu.X86.HasAVX512F}, {"AVX512DQ", &cpu.X86.HasAVX512DQ},
		{"AVX512BW", &cpu.X86.HasAVX512BW}, {"AVX512VL", &cpu.X86.HasAVX512VL}, {"BMI2", &cpu.X86.HasBMI2},
	}},
	{Name: "vnni", Suffix: "AVX512VNNI", Arch: "amd64", Set: AVX512VNNI, Parent: AVX512, Extension: true, Needs: []Feature{
		{"AVX512VNNI", &cpu.X86.HasAVX512VNNI},
	}},
	// Every CPU of the tier that has this has VNNI too.
	{Name: "vpopcntdq", Suffix: "AVX512Count", Arch: "amd64", Set: AVX512Count, Parent: AVX512VNNI, Extension: true, Needs: []Feature{
		{"AVX512VPOPCNTDQ", &cpu.X86.HasAVX512VPOPCNTDQ},
	}},
	{Name: "neon", Suffix: "NEON", Arch: "arm64", Set: NEON, Parent: Scalar}, // Go itself needs it.
	{Name: "dotprod", Suffix: "NEONDot", Arch: "arm64", Set: NEONDot, Parent: NEON, Extension: true, Needs: []Feature{
		{"ASIMDDP", &cpu.ARM64.HasASIMDDP},
	}},
}

// Detect returns every target that this build, CPU and operating system support.
func Detect() (supported Set) {
	absent := func(f Feature) bool { return f.Present != nil && !*f.Present }
	for _, t := range Targets {
		if HasAssembly && t.Arch == runtime.GOARCH && supported.Has(t.Parent) && !slices.ContainsFunc(t.Needs, absent) {
			supported |= t.Set
		}
	}
	return supported
}

// Guarantees reports whether a CPU that runs s has the feature.
func (s Set) Guarantees(feature string) bool {
	return slices.ContainsFunc(Targets[:], func(t Target) bool {
		return s.Has(t.Set) && slices.ContainsFunc(t.Needs, func(f Feature) bool { return f.Name == feature })
	})
}
