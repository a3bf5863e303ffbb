// Package movement has the operators that rearrange elements without computing on them. Many are only views.
package movement

import "github.com/hilo/hilo/infer/onnx/internal/engine"

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "Identity", Since: 1, Signature: "input -> output", Build: identity},
	{Name: "Transpose", Since: 1, Signature: "data -> transposed", Build: transpose},
}
