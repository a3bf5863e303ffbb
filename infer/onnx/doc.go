// Package onnx runs ONNX models in plain Go, on hilo's kernels.
//
// [Open] reads a file and [Model.Run] runs it, on inputs whose shapes may change from one run to the next.
// The results have the same bits on every CPU, and with any number of threads.
//
// A model runs right or is refused: Open lists all that it lacks in one [UnsupportedError].
// A malformed file or an unsuitable input gets an error, never a panic.
//
// docs/onnx.md has the table of operators, and the limits on a file.
package onnx
