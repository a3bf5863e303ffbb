package integer

import "github.com/hilo/hilo/internal/window"

// A cursor walks through the outputs of a convolution, in the order of the result's rows.
type cursor struct {
	*window.Geometry
	image, y, x                int
	interiorFirst, interiorEnd int // along X
}

func cursorAt(g *window.Geometry, row int) cursor {
	c := cursor{Geometry: g, image: row / g.Outputs(), y: row % g.Outputs() / g.X.Outputs, x: row % g.X.Outputs}
	c.interiorFirst, c.interiorEnd = g.X.Interior()
	return c
}

// advance passes so many outputs, which are in one row of the image.
func (c *cursor) advance(count int) {
	if c.x += count; c.x < c.X.Outputs {
		return
	}
	c.x = 0
	if c.y++; c.y == c.Y.Outputs {
		c.image, c.y = c.image+1, 0
	}
}

// alike counts the outputs from here on that are sure to have the same taps inside the image.
func (c *cursor) alike() int {
	if c.x < c.interiorFirst || c.x >= c.interiorEnd {
		return 1
	}
	return c.interiorEnd - c.x
}

// inside is the taps of a window that lie inside the image.
type inside struct{ top, bottom, left, right int }

func (c *cursor) inside() (in inside) {
	in.top, in.bottom = c.Y.Taps(c.y)
	in.left, in.right = c.X.Taps(c.x)
	return in
}

func (c *cursor) isPadded(in inside) bool { return in != inside{0, c.Y.Kernel, 0, c.X.Kernel} }

// pixel is the source's row under a tap that lies inside the image.
func (c *cursor) pixel(ky, kx int) int {
	return (c.image*c.Y.Size+c.Y.Start(c.y)+ky*c.Y.Dilation)*c.X.Size + c.X.Start(c.x) + kx*c.X.Dilation
}

// gather returns the band's windows, slabDepth apart: their elements from k on, tap after tap. Padding gets the zero point.
func (b *band) gather(k, depth int) []byte {
	g, x, stride := &b.window, &b.X, b.W.slabDepth
	rows, padding := b.scratch[gatheredRows], b.scratch[gatheredRows][b.Rows*stride:][:depth]
	fill(padding, x.zeros[0])
	channels := b.W.In / g.Taps()
	adjacent := g.X.Dilation == 1 && x.Stride == channels // Neighbouring taps are one run of memory.
	firstTap, lastTap := k/channels, (k+depth-1)/channels
	firstRow, lastRow := firstTap/g.X.Kernel, lastTap/g.X.Kernel

	for c, done := cursorAt(g, b.Row), 0; done < b.Rows; {
		count, in, dst := min(c.alike(), b.Rows-done), c.inside(), rows[done*stride:]
		if c.isPadded(in) {
			copyRows(dst, padding, count, depth, stride, 0)
		}
		for ky := max(in.top, firstRow); ky < min(in.bottom, lastRow+1); ky++ {
			rowTap := ky * g.X.Kernel
			for kx, end := max(in.left, firstTap-rowTap), min(in.right, lastTap+1-rowTap); kx < end; {
				taps := 1
				if adjacent {
					taps = end - kx
				}
				start := (rowTap+kx)*channels - k // of the run, in a gathered row. The slab may cut off either end.
				from, to := max(start, 0), min(start+taps*channels, depth)
				src := x.Data[c.pixel(ky, kx)*x.Stride+b.group*channels+from-start:]
				copyRows(dst[from:], src, count, to-from, stride, g.X.Stride*x.Stride)
				kx += taps
			}
		}
		c.advance(count)
		done += count
	}
	return rows
}
