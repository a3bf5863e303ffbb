// Package control has the operators that run inner graphs, and those on sequences and optionals.
//
// They learn their outputs' shapes only by computing them, so they do their work while they plan. See engine's eager.go.
package control

import "github.com/hilo/hilo/infer/onnx/internal/engine"

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "Constant", Since: 1, Signature: "-> output", Build: constant},

	{Name: "If", Since: 1, Signature: "cond -> outputs...", Build: branch},
	{Name: "Loop", Since: 1, Signature: "M? cond? v_initial?... -> v_final_and_scan_outputs...", Build: loop},
	{Name: "Scan", Since: 8, Until: 8, Signature: "sequence_lens? states_and_inputs... -> states_and_outputs...", Build: batchedScan},
	{Name: "Scan", Since: 9, Signature: "states_and_inputs... -> states_and_outputs...", Build: scan},

	{Name: "ConcatFromSequence", Since: 11, Signature: "input_sequence -> concat_result", Build: concatFromSequence},
	{Name: "SequenceAt", Since: 11, Signature: "input_sequence position -> tensor", Build: sequenceAt},
	{Name: "SequenceConstruct", Since: 11, Signature: "inputs... -> output_sequence", Build: sequenceConstruct},
	{Name: "SequenceEmpty", Since: 11, Signature: "-> output", Build: sequenceEmpty},
	{Name: "SequenceErase", Since: 11, Signature: "input_sequence position? -> output_sequence", Build: sequenceErase},
	{Name: "SequenceInsert", Since: 11, Signature: "input_sequence tensor position? -> output_sequence", Build: sequenceInsert},
	{Name: "SequenceLength", Since: 11, Signature: "input_sequence -> length", Build: sequenceLength},
	{Name: "SequenceMap", Since: 17, Signature: "input_sequence additional_inputs?... -> out_sequence...", Build: sequenceMap},
	{Name: "SplitToSequence", Since: 11, Signature: "input split? -> output_sequence", Build: splitToSequence},

	{Name: "Optional", Since: 15, Signature: "input? -> output", Build: optional},
	{Name: "OptionalGetElement", Since: 15, Signature: "input -> output", Build: optionalGetElement},
	{Name: "OptionalHasElement", Since: 15, Signature: "input? -> output", Build: optionalHasElement},
}

// constant sees only malformed nodes, since the reader turns the others into constants.
func constant(n *engine.Node) engine.Plan {
	n.Ignore("value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints", "value_string", "value_strings")
	n.Refuse("without exactly one output, and one value of the kind that its name says")
	return nil
}
