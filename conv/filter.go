package conv

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/window"
	"github.com/hilo/hilo/nn"
)

// Filter is a convolution's weights in the order that [Convolve] reads them. It never changes, so goroutines can share it.
type Filter struct {
	out, in        int // channels of all the groups
	ky, kx, groups int
	method         method
	spoilers       []spoiler
}

// A method is one way to store weights, with its kernels. Unless it is the direct one, its weights are all finite.
type method interface {
	// convolve takes the call by value, since a pointer would escape.
	convolve(p *pool.Pool, c call)
}

// A call is the checked arguments of a convolution that has at least one result. The matrices have explicit strides.
type call struct {
	dst, x hilo.Matrix[float32]
	window.Geometry
	product.Epilogue[float32]
}

// Dims returns the numbers of output and input channels.
func (f *Filter) Dims() (out, in int) { return f.out, f.in }

// Pack copies weights for [Convolve], whose kernel has ky by kx taps. For a signal, ky is 1.
// Halves stay halves, except in a depthwise layer.
//
// w has a row for each output channel, in the order of PyTorch and ONNX: [out, in/groups * ky * kx]. The input and the output
// channels are each cut into that many groups, and an output sees only its own group's inputs. So groups is 1 for an ordinary
// layer, and the number of input channels for a depthwise one.
//
// It panics unless ky, kx and groups are positive, groups divides w's rows, and ky*kx divides its columns.
func Pack[W nn.Weight](w hilo.Matrix[W], ky, kx, groups int) *Filter {
	const function = "conv.Pack"
	dense.Source(function, "w", &w)
	f := newFilter(function, w.Rows, w.Cols, ky, kx, groups)
	if f.spoilers = findSpoilers(w, ky*kx); f.spoilers != nil || w.Rows == 0 || w.Cols == 0 {
		f.method = packDirect(w, f)
	} else {
		f.method = chooseMethod(w, f)
	}
	return f
}

// newFilter checks the sizes of a matrix of weights. It leaves the method to its caller.
func newFilter(function string, rows, cols, ky, kx, groups int) *Filter {
	problem := func(text string) string {
		return check.Message(function, "w is ", rows, " x ", cols, ", the kernel ", ky, " x ", kx, " and groups ", groups, ": ", text)
	}
	if min(ky, kx, groups) < 1 {
		panic(problem("the last three must be positive"))
	}
	taps, fits := window.Product(ky, kx)
	if !fits || cols%taps != 0 {
		panic(problem("a row must be whole kernels"))
	}
	if rows%groups != 0 {
		panic(problem("the rows must be whole groups"))
	}
	in, fits := window.Product(cols/taps, groups)
	if !fits || rows > math.MaxInt/(4*layout.Panel)/max(cols, 1) {
		panic(problem("the sizes overflow an int"))
	}
	return &Filter{out: rows, in: in, ky: ky, kx: kx, groups: groups}
}

// chooseMethod packs finite weights, of which there is at least one. It goes by their shape alone, so that the bits do too.
func chooseMethod[W nn.Weight](w hilo.Matrix[W], f *Filter) method {
	switch {
	case f.groups > 1 && f.in == f.groups && f.out == f.groups:
		return packDepthwise(w)
	default:
		return packWinograd(w, f)
	}
}
