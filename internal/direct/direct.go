// Package direct convolves as a matrix product whose left side is read where it lies in the image.
//
// A task takes a band of output pixels at a time, and sorts them into classes by the taps that lie inside the image (pixels.go).
// The pixels of a class then differ only in where their windows start, so one list of runs serves them all, and padding costs
// nothing. The task takes each class past each block of weights, which stays in the second cache (task.go).
//
// Each sum is one chain of fused multiply-adds from +0: tap by tap, and channel by channel under each.
package direct

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/window"
)

// Axis says how the weights' taps slide along one side of the images. Tap k of output i lies on pixel Start + i*Stride + k*Dilation,
// and is left out if that is outside the image. The output goes to pixel DstFirst + i*DstStep of an image of DstSize.
type Axis struct {
	Size, Outputs              int
	Start, Stride, Dilation    int
	DstSize, DstFirst, DstStep int
}

// AxisOf returns the axis of an ordinary convolution.
func AxisOf(a window.Axis) Axis {
	return Axis{Size: a.Size, Outputs: a.Outputs, Start: -a.Before, Stride: a.Stride, Dilation: a.Dilation, DstSize: a.Outputs, DstStep: 1}
}

// fillsDst reports whether every pixel of the result is an output.
func (a *Axis) fillsDst() bool { return a.Outputs == a.DstSize }

// mapsOneToOne reports whether each output has its own pixel under its first tap.
func (a *Axis) mapsOneToOne() bool {
	return a.fillsDst() && a.Outputs == a.Size && a.Start == 0 && a.Stride == 1
}

// Convolution is a call's checked arguments. The matrices have explicit strides.
type Convolution[W product.Weight] struct {
	Dst, Src hilo.Matrix[float32]
	Weights  *Weights[W]
	Images   int
	Y, X     Axis
	product.Epilogue[float32]

	plan
	isProduct bool // Each output has its own pixel and no other, so the images can be one long line.
}

// Compute takes the convolution.
func (c *Convolution[W]) Compute(p *pool.Pool) {
	if !c.prepare() {
		return
	}
	team := p.Begin(c.Weights.work(c.pixels()))
	defer team.End()
	c.cut(c.pixels(), c.Weights.panels, team.Workers(), team.Tasks(tasksPerWorker))
	pool.Execute(team, c, c.down*c.across, c.scratch(&c.Weights.Shape))
}

// ComputeIn takes the outputs of some panels on this goroutine, with MostScratch elements of scratch that start on a cache line.
func (c *Convolution[W]) ComputeIn(scratch []float32, firstPanel, endPanel int) {
	if c.prepare() {
		c.runTask(scratch, span{0, c.pixels()}, span{firstPanel, endPanel}, span{})
	}
}

// Run takes one task.
func (c *Convolution[W]) Run(task, _ int, scratch []float32) {
	pixels, panels := c.area(task, c.pixels(), c.Weights.panels)
	_, nextPanels := c.area(task+1, c.pixels(), c.Weights.panels) // A worker mostly takes its tasks in order.
	if task+1 == c.down*c.across {
		nextPanels = span{}
	}
	c.runTask(scratch, pixels, panels, nextPanels)
}

func (c *Convolution[W]) pixels() int { return c.Images * c.Y.Outputs * c.X.Outputs }

// prepare reports whether there is any work.
func (c *Convolution[W]) prepare() bool {
	pixels, w := c.pixels(), c.Weights
	if pixels == 0 || w.Out == 0 {
		return false
	}
	c.isProduct = w.Ky == 1 && w.Kx == 1 && c.Y.mapsOneToOne() && c.X.mapsOneToOne()
	if c.isProduct {
		line := func(n int) Axis { return Axis{Size: n, Outputs: n, Stride: 1, Dilation: 1, DstSize: n, DstStep: 1} }
		c.Images, c.Y, c.X = 1, line(1), line(pixels)
	}
	c.blocking = w.blocking(isHalf[W](), !c.WorksInPlace())
	c.bandPixels = min(c.bandPixels, pixels)
	if c.isProduct {
		c.bandPixels = min(c.bandPixels, tallestReusedBand)
	}
	return true
}
