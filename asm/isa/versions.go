package isa

import (
	"fmt"
	"reflect"

	"github.com/hilo/hilo/internal/tier"
)

// Version is a kernel's code for one target.
type Version[Code any] struct {
	tier.Target
	Code Code
}

// Versions compiles k for each target of an architecture, parents first. An
// extension's version is kept only if it differs from its parent's. Whatever
// stops a compilation, a missing operation included, becomes an error that names the kernel.
func Versions[Code any](k Kernel, arch string, compile func(tier.Set) (Code, error)) (versions []Version[Code], err error) {
	var target tier.Target
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
		if err != nil {
			err = fmt.Errorf("%s: %s: %w", target.Suffix, k.Name, err)
		}
	}()
	compiled := map[tier.Set]Code{}
	for _, target = range tier.Targets {
		if target.Arch != arch {
			continue
		}
		if compiled[target.Set], err = compile(target.Set); err != nil {
			return nil, err
		}
		if !target.Extension || !reflect.DeepEqual(compiled[target.Set], compiled[target.Parent]) {
			versions = append(versions, Version[Code]{target, compiled[target.Set]})
		}
	}
	return versions, nil
}

// Assembly is one architecture's file.
type Assembly struct {
	Text      []byte
	Functions []Kernel // each under its symbol's name
	Switches  bool     // some function reads the variable activeTargets
}

// Renamed returns k with a suffix to its name.
func (k Kernel) Renamed(suffix string) Kernel {
	k.Name += suffix
	return k
}
