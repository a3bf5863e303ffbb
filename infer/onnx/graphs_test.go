package onnx_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

var alwaysTrue = node("Constant", "-> true", attribute("value", field(5, vector("", tensor.Bool, 1), numbers(5, 1))))

// ifTrue returns the attributes of an If whose other branch gives x.
func ifTrue(parts ...string) string {
	return inner("then_branch", parts...) + inner("else_branch", output("x"))
}

func TestWhatExportersWrite(t *testing.T) {
	negate := inputX + node("Neg", "x -> y") + output("y")
	for name, file := range map[string]string{
		"the domain ai.onnx":   field(7, inputX, node("ai.onnx.Neg", "x -> y"), output("y")) + opset(8, "ai.onnx", 13),
		"an opset named twice": modelOf(negate) + opset(8, "", 1),
		"an unused opset":      modelOf(negate) + opset(8, "ai.onnx.ml", 3),
		"a graph in two parts": modelOf(output("y"), inputX) + field(7, node("Neg", "x -> y")),
		"empty names":          modelOf(inputX, node("Neg", "x _ _ -> y _"), output("y")),
		"a field given twice":  modelOf(inputX, node("Abs", "x -> y", field(4, "Neg")), output("y")),
		"unknown fields":       modelOf(negate, numbers(99, 1), float(98, 1), field(97, "?"), tag(96, 1), raw(0.0)),
		"a size of -1":         modelOf(input("x", tensor.Float32, -1), node("Neg", "x -> y"), output("y")),
		"an unused string":     modelOf(negate, initializer(vector("s", 8, 1), field(6, "text"))),
		"an output twice":      modelOf(negate, output("y")),
		"an initializer twice": modelOf(inputX, floats("w", 5), floats("w", -1), node("Mul", "x w -> y"), output("y")),
		"an initializer among the inputs": modelOf(
			input("w", tensor.Float32, 1), inputX, floats("w", -1), node("Mul", "x w -> y"), output("y")),
	} {
		t.Run(name, func(t *testing.T) { computes(t, file, -1, 2) })
	}
}

func TestUnsortedNodes(t *testing.T) {
	parts := []string{
		node("If", "true -> y", ifTrue(node("Add", "inner b -> z"), node("Neg", "a -> inner"), output("z"))),
		node("Mul", "a a -> b"), node("Add", "x x -> a"), alwaysTrue,
	}
	computes(t, modelOf(inputX, strings.Join(parts, ""), output("y")), 2, 20)
}

func TestShadowedNames(t *testing.T) {
	for branch, want := range map[string][]float32{
		floats("x", 7) + output("x"):        {7},
		node("Neg", "x -> y") + output("y"): {-1, 2},
		node("Neg", "x -> x") + output("x"): {-1, 2},
		node("Neg", "x -> a") + node("Abs", "a -> x") + node("Add", "a x -> z") + output("z"): {0, 4},
	} {
		computes(t, modelOf(inputX, alwaysTrue, node("If", "true -> y", ifTrue(branch)), output("y")), want...)
	}
}

func TestMalformedGraphs(t *testing.T) {
	named := field(3, "culprit")
	for nodes, words := range map[string]string{
		node("Add", "x b -> y") + node("Neg", "y -> b", named): `cycle: the Neg node "culprit" needs "y"`,
		node("Neg", "y -> y"): `cycle: the Neg node that makes "y"`,
		alwaysTrue + node("If", "true -> y", ifTrue(output("y"))): `cycle: the If node`,
		node("Neg", "z -> y", named):                              `"culprit" uses the value "z", which nothing defines`,
		node("Neg", "x -> y") + node("Abs", "x -> y", named):      `"y" is defined twice, the second time by the Abs node "culprit"`,
		node("Neg", "x -> x"):                                     `"x" is defined twice`,
		inputX:                                                    `"x" is defined twice`,
		"":                                                        `list of outputs uses the value "y"`,
		node("hilo.Neg", "x -> y", named):                         `"culprit" has the domain "hilo", which is reserved`,
		node("Elu", "x -> y", reference("alpha", "a")):                              "outside any function",
		field(11, field(1, "y")):                                                    `the input "y" has no type`,
		node("Elu", "x -> y", strings.Repeat(attribute("alpha", float(2, 1)), 2)):   `the attribute "alpha" twice`,
		node("Elu", "x -> y", strings.Repeat(attribute("alpha", float(2, 1)), 257)): "limit of 256",
		input("y", tensor.Float32, slices.Repeat([]any{1}, 17)...):                  "17 axes",
	} {
		refused(t, modelOf(inputX, nodes, output("y")), words)
	}
	refused(t, modelOf(inputX), "no outputs")
}

func TestFunctions(t *testing.T) {
	half := field(11, field(1, "slope"), float(2, 0.5))
	functions := function("Leaky", "a -> b", half, step("LeakyRelu", "a -> b", reference("alpha", "slope"))) +
		function("Leaky", "a -> b", field(13, "negate"), step("Neg", "a -> b")) +
		function("Twice", "a -> b", step("local.Leaky", "t -> b"), step("local.Leaky", "a -> t", reference("slope", "first"))) +
		function("Scale", "a -> b", step("Constant", "-> c", reference("value_float", "by")), step("Mul", "a c -> b")) +
		function("Clamp", "a lo hi -> b", step("Clip", "a lo hi -> b")) +
		function("OldClamp", "a -> b", opset(9, "", 7), step("Clip", "a -> b", attribute("max", float(2, 0)))) +
		function("Many", "a -> a b b", step("Neg", "a -> b")) +
		function("Branch", "x -> b", step("Neg", "x -> secret"), step("Constant", "-> c", attribute("value_int", numbers(3, 1))),
			step("Cast", "c -> true", attribute("to", numbers(3, int64(tensor.Bool)))),
			step("If", "true -> b", reference("then_branch", "then"), inner("else_branch", output("secret")))) +
		function("Nested", "x true -> b",
			step("If", "true -> b", ifTrue(node("LeakyRelu", "x -> z", reference("alpha", "by")), output("z"))))
	by := func(name string, value float32) string { return attribute(name, float(2, value)) }
	for nodes, want := range map[string][]float32{
		node("local.Leaky", "x -> y"):                     {1, -1},
		node("local.Leaky", "x -> y", by("slope", 3)):     {1, -6},
		node("local.Leaky", "x -> y", field(8, "negate")): {-1, 2},
		node("local.Twice", "x -> y"):                     {1, -0.5},
		node("local.Twice", "x -> y", by("first", 4)):     {1, -4},
		node("local.Clamp", "x -> y"):                     {1, -2},
		node("local.OldClamp", "x -> y"):                  {0, -2},
		node("local.Many", "x -> y"):                      {1, -2},
		node("local.Many", "x -> _ _ y"):                  {-1, 2},
		node("local.Many", "x -> _ y z"):                  {-1, 2},

		floats("hi", 0) + node("local.Clamp", "x _ hi -> y"):                                    {0, -2},
		node("local.Scale", "a -> y", by("by", 2)) + node("local.Scale", "x -> a", by("by", 5)): {10, -20},
		alwaysTrue + node("local.Nested", "x true -> y", by("by", 4)):                           {1, -8},
		floats("secret", 9) + node("local.Branch", "x -> y", inner("then", output("secret"))):   {9},
	} {
		computes(t, modelOf(inputX, nodes, output("y"))+functions, want...)
	}
	call := modelOf(inputX, node("local.F", "x -> y", field(3, "call")), output("y"))
	refused(t, call+function("F", "a -> b", step("Neg", "x -> b")), `the value "x", which nothing defines`)
	refused(t, call+function("F", "-> b"), "has 1 inputs and 1 outputs, and its function has 0 and 1")
	refused(t, call+function("F", "a -> b", step("Nope", "a -> b", field(3, "inside"))), `"call/inside"`)
	refused(t, call+function("F", "a -> b", step("local.G", "a -> b"))+function("G", "a -> b", step("local.F", "a -> b")), "calls itself")
}

func TestExponentialExpansionIsRefusedCheaply(t *testing.T) {
	byCalls := modelOf(inputX, node("local.F0", "x -> y"), output("y"))
	for i := range 40 {
		next := fmt.Sprint("local.F", i+1)
		byCalls += function(fmt.Sprint("F", i), "a -> b", step(next, "a -> t"), step(next, "t -> b"))
	}
	nodes := node("Neg", "x -> y")
	for range 25 {
		nodes = node("local.Both", "true -> y", inner("g", nodes, output("y")))
	}
	both := function("Both", "c -> b", step("If", "c -> b", reference("then_branch", "g"), reference("else_branch", "g")))
	for _, file := range []string{byCalls, modelOf(inputX, alwaysTrue, nodes, output("y")) + both} {
		if allocated := modeltest.Allocated(func() { refused(t, file, "limit of") }); allocated > 64<<20 {
			t.Errorf("%d bytes were allocated for a file of %d", allocated, len(file))
		}
	}
}

func TestNestingHasALimit(t *testing.T) {
	nested := func(depth int) string {
		nodes := node("Neg", "x -> y")
		for range depth {
			nodes = node("If", "true -> y", ifTrue(nodes, output("y")))
		}
		return modelOf(inputX, alwaysTrue, nodes, output("y"))
	}
	computes(t, nested(64), -1, 2)
	refused(t, nested(65), "nested past the limit of 64")
}

func TestMemoryIsInStepWithTheNodes(t *testing.T) {
	// Each takes a count, and returns nodes from x to y.
	shapes := map[string]func(count int) string{
		"a chain in reverse": func(count int) string {
			nodes := []string{node("Neg", "v0 -> y")}
			for i := range count {
				nodes = append(nodes, node("Neg", fmt.Sprint("v", i+1, " -> v", i)))
			}
			return strings.Join(nodes, "") + node("Neg", fmt.Sprint("x -> v", count))
		},
		"many captured values": func(count int) string {
			var nodes, values strings.Builder
			for i := range count {
				nodes.WriteString(node("Neg", fmt.Sprint("x -> v", i)))
				fmt.Fprint(&values, " v", i)
			}
			return nodes.String() + alwaysTrue + node("If", "true -> y", ifTrue(node("Max", values.String()+" -> z"), output("z")))
		},
	}
	for name, nodes := range shapes {
		allocated := func(count int) int {
			file := modelOf(inputX, nodes(count), output("y"))
			return modeltest.Allocated(func() {
				_, err := load(t, file, onnx.Options{}).Run(t.Context(), someX)
				modeltest.Must(t, err)
			})
		}
		if few, many := allocated(500), allocated(5000); many > 15*few {
			t.Errorf("%s: 500 nodes took %d bytes, and 5,000 took %d", name, few, many)
		}
	}
}
