package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/depthwise"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/nn"
)

// depthwiseMethod takes a filter whose groups are each one channel, in and out.
type depthwiseMethod struct{ weights *depthwise.Weights }

func packDepthwise[W nn.Weight](w hilo.Matrix[W]) depthwiseMethod {
	return depthwiseMethod{depthwise.Pack(w)}
}

func (m depthwiseMethod) convolve(p *pool.Pool, c call) {
	job := depthwise.Convolution{Dst: c.dst, Src: c.x, Weights: m.weights, Geometry: c.Geometry, Epilogue: c.Epilogue}
	job.Compute(p)
}
