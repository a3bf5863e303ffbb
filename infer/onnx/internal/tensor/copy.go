package tensor

import (
	"slices"

	"github.com/hilo/hilo"
)

// A Job is work in Items that goroutines can share. Each item touches about Cost elements.
type Job struct {
	Items, Cost int
	Do          func(lo, hi int)
}

// Copy sets dst to src now, on this goroutine.
func Copy(dst, src *Tensor) {
	job := PlanCopy(dst, src)
	job.Do(0, job.Items)
}

// PlanCopy returns the job that sets dst to src, which has the same shape and type. They are the same memory, or don't overlap.
func PlanCopy(dst, src *Tensor) Job {
	if dst.Type != src.Type {
		Fail("a tensor is %v where %v is needed", src.Type, dst.Type)
	}
	switch dst.Type.Size() {
	case 1:
		return planCopy[uint8](dst, src)
	case 2:
		return planCopy[uint16](dst, src)
	case 4:
		return planCopy[uint32](dst, src)
	}
	return planCopy[uint64](dst, src)
}

func planCopy[T Integer](dst, src *Tensor) Job {
	l := NewLoop(dst, src)
	length, steps := l.Run()
	along := slices.IndexFunc(l.Strides, func(strides Places) bool { return strides[1] == 1 })
	if steps[0] == 1 && steps[1] > 1 && along >= 0 && l.Sizes[along] <= steps[1] && length*l.Sizes[along] >= leastTransposed {
		return planTranspose[T](dst, src, l, along)
	}
	l.lengthenRuns()
	_, steps = l.Run()
	return Job{l.Len(), 1, func(lo, hi int) {
		to, from := Bits[T](dst), Bits[T](src)
		l.Each(lo, hi, func(at Places, n int) { copyRun(to[at[0]:], from[at[1]:], n, steps) })
	}}
}

func copyRun[T Integer](to, from []T, n int, steps Places) {
	switch {
	case steps[0] == 1 && steps[1] == 1:
		if &to[0] != &from[0] {
			copy(to[:n], from)
		}
	case steps[0] == 1 && steps[1] == 0:
		to[0] = from[0]
		for filled := 1; filled < n; filled *= 2 {
			copy(to[filled:n], to[:filled])
		}
	default:
		for i := range n {
			to[i*steps[0]] = from[i*steps[1]]
		}
	}
}

// leastTransposed is the fewest elements that repay a call of the kernel.
const leastTransposed = 64

// planTranspose copies matrices whose rows in dst are the loop's last axis, and in src another.
// An item is a band of one of them, cut across its longer side.
func planTranspose[T Integer](dst, src *Tensor, l *Loop, along int) Job {
	const band = 64
	last := len(l.Sizes) - 1
	rows, cols := l.Sizes[along], l.Sizes[last]
	dstStride, srcStride := l.Strides[along][0], l.Strides[last][1]
	bandRows, bandCols, bandStep := band, cols, Places{band * dstStride, band}
	if cols > rows {
		bandRows, bandCols, bandStep = rows, band, Places{band, band * srcStride}
	}
	bands := (max(rows, cols) + band - 1) / band
	outer := &Loop{
		Sizes:   slices.Concat(l.Sizes[:along], l.Sizes[along+1:last], []int{bands}),
		Strides: slices.Concat(l.Strides[:along], l.Strides[along+1:last], []Places{bandStep}),
	}
	return Job{outer.Len(), bandRows * bandCols, func(lo, hi int) {
		to, from, first := Bits[T](dst), Bits[T](src), lo%bands
		outer.Each(lo, hi, func(at Places, n int) {
			r, c := min(n*band, rows-first*band), cols
			if cols > rows {
				r, c = rows, min(n*band, cols-first*band)
			}
			transpose(
				hilo.Matrix[T]{Rows: r, Cols: c, Stride: dstStride, Data: to[at[0]:]},
				hilo.Matrix[T]{Rows: c, Cols: r, Stride: srcStride, Data: from[at[1]:]})
			first = 0
		})
	}}
}

// transpose interleaves the three planes of an image itself, since the kernel is slow on so few rows.
func transpose[T Integer](dst, src hilo.Matrix[T]) {
	if src.Rows != 3 {
		hilo.Transpose(dst, src)
		return
	}
	reds, greens, blues := src.Row(0), src.Row(1)[:src.Cols], src.Row(2)[:src.Cols]
	for i, red := range reds[:src.Cols] {
		pixel := (*[3]T)(dst.Data[i*dst.Stride:])
		pixel[0], pixel[1], pixel[2] = red, greens[i], blues[i]
	}
}

// PlanHalves returns the job that widens halves to float32, or rounds float32 to halves.
func PlanHalves(dst, src *Tensor) Job {
	switch {
	case src.Type == Float16:
		return planConversion[float32, hilo.Float16](dst, src)
	case src.Type == BFloat16:
		return planConversion[float32, hilo.BFloat16](dst, src)
	case dst.Type == Float16:
		return planConversion[hilo.Float16, float32](dst, src)
	}
	return planConversion[hilo.BFloat16, float32](dst, src)
}

func planConversion[D, S float32 | hilo.Float16 | hilo.BFloat16](dst, src *Tensor) Job {
	l := NewLoop(dst, src)
	_, steps := l.Run()
	return Job{l.Len(), 1, func(lo, hi int) {
		to, from := Data[D](dst), Data[S](src)
		l.Each(lo, hi, func(at Places, n int) {
			if steps[0] == 1 && steps[1] == 1 {
				hilo.Convert(to[at[0]:][:n], from[at[1]:][:n])
				return
			}
			for i := range n {
				hilo.Convert(to[at[0]+i*steps[0]:][:1], from[at[1]+i*steps[1]:][:1])
			}
		})
	}}
}
