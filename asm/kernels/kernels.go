// Package kernels describes every kernel of hilo, once, for all instruction sets.
package kernels

import (
	"slices"
	"strings"

	"github.com/hilo/hilo/asm/shape"
)

// Package is a Go package that gets generated code.
type Package struct {
	Name, Dir string
	Families  []Family
}

// Family is the functions that share one assembly file for each architecture.
type Family struct {
	Name      string
	Functions []shape.Function
}

// All lists what is generated.
func All() []Package {
	return []Package{
		{"hilo", ".", []Family{
			{"max", elementwiseExtremes()},
			{"reduce", slices.Concat(reductions(), rowsAndColumns())},
			{"convert", slices.Concat(conversions(), integerConversions(), memory())},
			{"gather", gatherSteps()},
		}},
		{"vmath", "vmath", []Family{
			{"arithmetic", arithmetic()},
			{"compare", comparisons()},
			{"mask", masks()},
			{"elementary", elementary()},
			{"angles", slices.Concat(sinesAndCosines(), arctangents())},
			{"pow", pows()},
		}},
		{"quant", "quant", []Family{{"convert", blockConversions()}, {"linear", linearQuantization()}}},
		{"linalg", "linalg", []Family{{"reduce", realReductions()}}},
		{"ann", "ann", []Family{{"codes", codes()}, {"nearest", contests()}}},
		{"pass", "internal/pass", []Family{{"sum", sumSteps()}, {"layer", layerSteps()}, {"column", columnSteps()}, {"gates", gateSteps()}}},
		{"scan", "internal/scan", []Family{{"float", floatMeasures()}, {"count", counts()}}},
		{"attention", "internal/attention", []Family{{"attention", attentionSteps()}}},
		{"activation", "internal/activation", []Family{{"activation", activations()}}},
		{"product", "internal/product", []Family{{"product", products()}, {"quantized", quantizedProducts()}}},
		{"direct", "internal/direct", []Family{{"direct", directConvolutions()}}},
		{"winograd", "internal/winograd", []Family{{"winograd", winogradSteps()}}},
		{"integer", "internal/integer", []Family{{"integer", integerProducts()}}},
		{"depthwise", "internal/depthwise", []Family{{"depthwise", depthwiseKernels()}}},
		{"recurrent", "internal/recurrent", []Family{{"recurrent", recurrentKernels()}}},
		{"pooling", "internal/pooling", []Family{{"pooling", poolingKernels()}}},
		{"resize", "internal/resize", []Family{{"resize", resizeKernels()}}},
		{"blas", "internal/blas", []Family{{"blas", realKernels()}}},
		{"top", "internal/top", []Family{{"select", selections()}}},
		{"kerneltest", "internal/kerneltest", []Family{{"flush", []shape.Function{flushToZero}}}},
		{"vec", "vec", []Family{{"vec", vectors()}}},
	}
}

func functions(maps ...shape.Map) (list []shape.Function) {
	for _, m := range maps {
		list = append(list, m.Function())
	}
	return list
}

// exported fills in the names of m, given its exported function's, such as "hilo.FMax".
func exported(public, signature string, m shape.Map) shape.Map {
	_, name, _ := strings.Cut(public, ".")
	m.Name, m.Public, m.Twin, m.Signature = "map"+name, public, "fallback."+name, signature
	return m
}
