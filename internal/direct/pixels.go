package direct

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/window"
)

// A segment is neighbouring outputs along an axis that have the same taps inside the image.
type segment struct{ outputs, taps span }

// mostSegments follows from each tap entering the image once, and leaving it once.
func mostSegments(kernel int) int { return 2*kernel + 1 }

// segments cuts the axis, into room.
func (a *Axis) segments(room []segment, kernel int) []segment {
	count := 0
	for output := 0; output < a.Outputs; count++ {
		var taps span
		taps.first, taps.end = window.Inside(a.Start+output*a.Stride, a.Dilation, kernel, a.Size)
		end := a.Outputs
		if taps.first > 0 { // The tap before enters.
			end, _ = a.reached(taps.first - 1)
		}
		if taps.end > 0 { // The last tap leaves.
			_, leaves := a.reached(taps.end - 1)
			end = min(end, leaves)
		}
		room[count] = segment{span{output, end}, taps}
		output = end
	}
	return room[:count]
}

// reached returns the outputs for which a tap lies inside the image.
func (a *Axis) reached(tap int) (first, end int) {
	return window.Inside(a.Start+tap*a.Dilation, a.Stride, a.Outputs, a.Size)
}

// A class is some of the table of pixels. They have the same taps inside the image.
type class struct{ pixels, yTaps, xTaps span }

// sortPixels fills in the table and the classes of a band's pixels, which are numbered line by line and image by image.
func (t *task[W]) sortPixels(band span) {
	width, height := t.X.Outputs, t.Y.Outputs
	lines := span{band.first / width, (band.end-1)/width + 1}
	images := span{lines.first / height, (lines.end-1)/height + 1}
	t.classes = t.classes[:0]
	listed := 0
	for _, y := range t.ySegments {
		for _, x := range t.xSegments {
			first := listed
			for image := images.first; image < images.end; image++ {
				top := image * height
				rows := y.outputs.within(span{lines.first - top, lines.end - top})
				for row := rows.first; row < rows.end; row++ {
					left := (top + row) * width
					if cols := x.outputs.within(span{band.first - left, band.end - left}); cols.size() > 0 {
						t.listLine(t.memory.pixels[listed:][:cols.size()], image, row, cols.first)
						listed += cols.size()
					}
				}
			}
			if listed > first {
				t.classes = append(t.classes, class{span{first, listed}, y.taps, x.taps})
			}
		}
	}
}

// listLine lists neighbouring outputs, from that place in an image on.
func (t *task[W]) listLine(list []scalar.OutputPixel, image, row, col int) {
	y, x := &t.Y, &t.X
	from := (image*y.Size+y.Start+row*y.Stride)*x.Size + x.Start + col*x.Stride
	to := (image*y.DstSize+y.DstFirst+row*y.DstStep)*x.DstSize + x.DstFirst + col*x.DstStep
	srcRow, dstRow, residualRow := t.Src.Stride*floatBytes, t.Dst.Stride*floatBytes, t.ResidualStride*floatBytes
	src, dst, residual := from*srcRow, to*dstRow, to*residualRow
	srcStep, dstStep, residualStep := x.Stride*srcRow, x.DstStep*dstRow, x.DstStep*residualRow
	for i := range list {
		list[i] = scalar.OutputPixel{Src: src, Dst: dst, Residual: residual}
		src, dst, residual = src+srcStep, dst+dstStep, residual+residualStep
	}
}

// listRuns fills in the runs of a class's taps that are within some rows of the weights, which the kernel gets from the first on.
// Neighbouring taps are one run if their pixels touch, which is what makes a first layer of a few channels fast.
func (t *task[W]) listRuns(c *class, depth span) {
	w, list := t.Weights, runList{runs: t.runs}
	tapStep, lineStep := t.X.Dilation*t.Src.Stride, t.Y.Dilation*t.X.Size*t.Src.Stride
	if depth.size() > 0 && c.xTaps.size() > 0 {
		together := 1
		if tapStep == w.groupIn {
			together = c.xTaps.size()
		}
		taps := span{depth.first / w.groupIn, layout.CeilDiv(depth.end, w.groupIn)}
		for ky := c.yTaps.first; ky < c.yTaps.end; ky++ {
			line := c.xTaps.within(span{taps.first - ky*w.Kx, taps.end - ky*w.Kx})
			for kx := line.first; kx < line.end; kx += together {
				first := (ky*w.Kx + kx) * w.groupIn
				rows := span{first, first + min(together, line.end-kx)*w.groupIn}.within(depth)
				list.add(ky*lineStep+kx*tapStep+rows.first-first, rows.first-depth.first, rows.size())
			}
		}
	}
	list.runs[list.count].Steps = 0
}

// A runList follows the kernel's pointers, since each run counts from where the last has left them.
type runList struct {
	runs            []scalar.TapRun
	count, src, row int
}

func (l *runList) add(src, row, steps int) {
	l.runs[l.count] = scalar.TapRun{Src: (src - l.src) * floatBytes, Weights: (row - l.row) * layout.Panel * floatBytes, Steps: steps}
	moved := steps / scalar.RunUnroll * scalar.RunUnroll
	l.count, l.src, l.row = l.count+1, src+moved, row+moved
}
