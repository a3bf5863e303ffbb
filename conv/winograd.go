package conv

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/direct"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/winograd"
	"github.com/hilo/hilo/nn"
)

// winogradMethod has the direct method's weights, and takes Winograd's shortcut with the windows for which that pays.
type winogradMethod[W nn.Weight] struct{ filter []winograd.Filter[W] }

func packWinograd[W nn.Weight](w hilo.Matrix[W], f *Filter) winogradMethod[W] {
	return winogradMethod[W]{[]winograd.Filter[W]{winograd.NewFilter(packDirect(w, f).weights)}}
}

func (m winogradMethod[W]) convolve(p *pool.Pool, c call) {
	job := direct.Convolution[W]{Dst: c.dst, Src: c.x, Epilogue: c.Epilogue, Images: c.Images, Y: direct.AxisOf(c.Y), X: direct.AxisOf(c.X)}
	winograd.Compute(p, &job, m.filter)
}
