// Package conv has convolution, pooling and resizing, in one and two dimensions.
//
// Images are channels-last: a matrix with a row for each pixel, line after line and image after image, and a column for
// each channel. So [nn.Linear] and the norms of rows work on them as they are, and column slices of one matrix are a
// concatenation. A signal is an image one pixel high.
//
// A result has the same bits on every CPU, on any pool, and alone as in a batch. Scratch memory doesn't grow with
// the image, and a call allocates nothing once warm. Misuse panics before anything is written.
package conv
