// Package tier holds the instruction set that the kernels of every package use.
package tier

// Tier is an instruction set.
type Tier uint8

const (
	Scalar Tier = iota
	AVX2
	AVX512
	NEON
)

func (t Tier) String() string { return [...]string{"scalar", "avx2", "avx512", "neon"}[t] }

// Active is set once, when package hilo starts. Only tests and cmd/hilo change
// it after that, while no kernel runs.
var Active Tier

// Vectorized reports whether the active tier has assembly.
func Vectorized() bool { return HasAssembly && Active != Scalar }

// UpTo lists t and the tiers that a CPU with t also runs, the slowest first.
func UpTo(t Tier) []Tier {
	switch t {
	case AVX512:
		return []Tier{Scalar, AVX2, AVX512}
	case AVX2, NEON:
		return []Tier{Scalar, t}
	}
	return []Tier{Scalar}
}

// With runs f on the tier t.
func With(t Tier, f func()) {
	defer func(old Tier) { Active = old }(Active)
	Active = t
	f()
}
