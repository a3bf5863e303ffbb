package onnx

// For tests that compare tensors.
var (
	VectorOf = vectorOf
	DataOf   = dataOf
)
