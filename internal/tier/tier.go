// Package tier holds the instruction sets that the kernels of every package use.
package tier

import "slices"

// Set is the targets that are switched on, a bit for each. With a target it holds that target's parent.
type Set uint8

// Active is set once, when package hilo starts. Only tests and cmd/hilo change
// it after that, while no kernel runs.
var Active Set

// Vectorized reports whether the active tier has assembly.
func Vectorized() bool { return HasAssembly && Active != Scalar }

// With runs f on the targets of s.
func With(s Set, f func()) {
	defer func(old Set) { Active = old }(Active)
	Active = s
	f()
}

// Has reports whether all of other is in s.
func (s Set) Has(other Set) bool { return s&other == other }

// Tier is the highest tier in s.
func (s Set) Tier() (highest Target) {
	for _, t := range Targets {
		if s.Has(t.Set) && !t.Extension {
			highest = t
		}
	}
	return highest
}

// Extensions names the extensions in s.
func (s Set) Extensions() (names []string) {
	for _, t := range Targets {
		if s.Has(t.Set) && t.Extension {
			names = append(names, t.Name)
		}
	}
	return names
}

// String is the tier's name, and then each extension's: "avx512+vnni".
func (s Set) String() string {
	text := s.Tier().Name
	for _, name := range s.Extensions() {
		text += "+" + name
	}
	return text
}

// Subsets lists what a CPU with s can run: each target with its parents, and s itself.
func (s Set) Subsets() (sets []Set) {
	for _, t := range Targets {
		if s.Has(t.Set) {
			sets = append(sets, t.Set)
		}
	}
	if !slices.Contains(sets, s) {
		sets = append(sets, s)
	}
	return sets
}
