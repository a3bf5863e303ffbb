package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/nn"
)

// directMethod takes any filter and any window.
type directMethod[W nn.Weight] struct{ weights *direct.Weights[W] }

func packDirect[W nn.Weight](w hilo.Matrix[W], f *Filter) directMethod[W] {
	return directMethod[W]{direct.Pack(w, f.in, f.ky, f.kx, f.groups)}
}

func (m directMethod[W]) convolve(p *pool.Pool, c call) {
	job := direct.Convolution[W]{
		Dst: c.dst, Src: c.x, Weights: m.weights, Epilogue: c.Epilogue,
		Images: c.Images, Y: direct.AxisOf(c.Y), X: direct.AxisOf(c.X),
	}
	job.Compute(p)
}
