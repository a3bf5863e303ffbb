// Package nn has the kernels of inference and vector search.
//
// Activations are float32. Weights and caches are float32, Float16 or BFloat16,
// widened in registers, and summed in a fixed order. Weights may also be in GGUF's
// block formats: see [PackQuantized]. Outside the matrix products, a sum of any
// length is off by at most 2e-5 times the sum of its terms' magnitudes.
// A result has the same bits on every CPU, for any batch and any [Pool].
//
// A function panics, before it writes anything, if sizes don't match, if a
// matrix doesn't fit its data, or if dst overlaps a source. In the activations,
// softmax, the norms and RoPE, dst may be exactly one of the sources. Nothing
// allocates, except that a function which takes a *Pool first grows its scratch memory.
package nn
