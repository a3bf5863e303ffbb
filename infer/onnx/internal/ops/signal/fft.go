package signal

import (
	"math/bits"
	"unsafe"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/exact"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A number is complex. Go's own can't be generic in their parts, and their products may be fused.
type number[T tensor.Real] struct{ re, im T }

func (a number[T]) plus(b number[T]) number[T]  { return number[T]{a.re + b.re, a.im + b.im} }
func (a number[T]) minus(b number[T]) number[T] { return number[T]{a.re - b.re, a.im - b.im} }
func (a number[T]) scaled(s T) number[T]        { return number[T]{T(a.re * s), T(a.im * s)} }
func (a number[T]) conjugate() number[T]        { return number[T]{a.re, -a.im} }
func (a number[T]) timesI() number[T]           { return number[T]{-a.im, a.re} }

func (a number[T]) times(b number[T]) number[T] {
	return number[T]{T(a.re*b.re) - T(a.im*b.im), T(a.re*b.im) + T(a.im*b.re)}
}

func numbersOf[T tensor.Real](parts []T) []number[T] {
	return unsafe.Slice((*number[T])(unsafe.Pointer(unsafe.SliceData(parts))), len(parts)/2)
}

func newNumbers[T tensor.Real](c *engine.Call, count int) []number[T] {
	return numbersOf(tensor.Data[T](c.Zeros(tensor.TypeOf[T](), count, 2)))
}

// An fft transforms one length in n log n steps. If the length has only small factors, that is
// Stockham's way, with a pass for each. Otherwise it is Bluestein's, as a convolution of a longer length that does.
type fft[T tensor.Real] struct {
	call    *engine.Call
	size    int // of the passes, and of each of the two buffers that they need
	radices []int
	roots   []number[T] // exp(-2πi k / size)

	chirp, filter []number[T] // Bluestein's
}

const (
	largestRadix = 31
	// longPass is the length from which a transform checks the context as it goes.
	longPass = 1 << 16
)

// rootTable returns exp(-2πi power(k) / n) for each k up to count.
func rootTable[T tensor.Real](c *engine.Call, count, n int, power func(k int) int) []number[T] {
	roots := newNumbers[T](c, count)
	for k := range roots {
		if k%longPass == 0 {
			c.CheckContext()
		}
		sin, cos := exact.SinCosOfTurn(-power(k), n)
		roots[k] = number[T]{T(cos), T(sin)}
	}
	return roots
}

func rootsOfUnity[T tensor.Real](c *engine.Call, n int) []number[T] {
	return rootTable[T](c, n, n, func(k int) int { return k })
}

// factorize returns false if n has a factor past the largest radix.
func factorize(n int) (radices []int, ok bool) {
	for ; n%4 == 0; n /= 4 {
		radices = append(radices, 4)
	}
	for radix := 2; radix <= largestRadix; radix++ {
		for ; n%radix == 0; n /= radix {
			radices = append(radices, radix)
		}
	}
	return radices, n == 1
}

func newFFT[T tensor.Real](c *engine.Call, n int) *fft[T] {
	c.CheckRoom(tensor.TypeOf[T](), n, 2)
	if radices, ok := factorize(n); ok {
		return &fft[T]{call: c, size: n, radices: radices, roots: rootsOfUnity[T](c, n)}
	}
	f := newFFT[T](c, 1<<bits.Len(uint(2*n-2)))
	f.chirp = rootTable[T](c, n, 2*n, func(k int) int {
		high, low := bits.Mul64(uint64(k), uint64(k))
		return int(bits.Rem64(high, low, uint64(2*n)))
	})
	filter := newNumbers[T](c, f.size)
	for k, w := range f.chirp {
		filter[k] = w.conjugate().scaled(1 / T(f.size))
		filter[(f.size-k)%f.size] = filter[k]
	}
	f.filter, _ = f.passes(filter, newNumbers[T](c, f.size))
	return f
}

// transform takes the values at the start of x. It returns their transform, at the start of either buffer.
func (f *fft[T]) transform(x, spare []number[T]) []number[T] {
	if f.chirp == nil {
		x, _ = f.passes(x, spare)
		return x
	}
	for k, w := range f.chirp {
		x[k] = x[k].times(w)
	}
	clear(x[len(f.chirp):])
	x, spare = f.passes(x, spare)
	for k, w := range f.filter {
		x[k] = x[k].times(w).conjugate() // The inverse is the conjugate of the conjugate's transform.
	}
	x, _ = f.passes(x, spare)
	for k, w := range f.chirp {
		x[k] = x[k].conjugate().times(w)
	}
	return x
}

// passes returns the buffer with the result first. Before each pass, stride transforms lie interleaved, and it splits each in radix.
func (f *fft[T]) passes(x, spare []number[T]) (result, other []number[T]) {
	stride := 1
	for _, radix := range f.radices {
		if f.size >= longPass {
			f.call.CheckContext()
		}
		switch radix {
		case 2:
			f.pass2(spare, x, stride)
		case 4:
			f.pass4(spare, x, stride)
		default:
			f.oddPass(spare, x, stride, radix)
		}
		x, spare, stride = spare, x, stride*radix
	}
	return x, spare
}

func (f *fft[T]) pass2(dst, x []number[T], stride int) {
	half := f.size / 2
	for first := 0; first < half; first += stride {
		w := f.roots[first]
		for i := first; i < first+stride; i++ {
			a, b := x[i], x[i+half]
			dst[first+i], dst[first+i+stride] = a.plus(b), a.minus(b).times(w)
		}
	}
}

func (f *fft[T]) pass4(dst, x []number[T], stride int) {
	quarter := f.size / 4
	for first := 0; first < quarter; first += stride {
		w1, w2, w3 := f.roots[first], f.roots[2*first], f.roots[3*first]
		for i := first; i < first+stride; i++ {
			a, b, c, d := x[i], x[i+quarter], x[i+2*quarter], x[i+3*quarter]
			even, odd, near, far := a.plus(c), b.plus(d), a.minus(c), b.minus(d).timesI()
			at := 3*first + i
			dst[at] = even.plus(odd)
			dst[at+stride] = near.minus(far).times(w1)
			dst[at+2*stride] = even.minus(odd).times(w2)
			dst[at+3*stride] = near.plus(far).times(w3)
		}
	}
}

// oddPass pairs each term with its mirror image, whose root has the same cosine and the opposite sine.
func (f *fft[T]) oddPass(dst, x []number[T], stride, radix int) {
	var sums, differences [largestRadix/2 + 1]number[T]
	part := f.size / radix
	for first := 0; first < part; first += stride {
		for i := first; i < first+stride; i++ {
			total, at := x[i], (radix-1)*first+i
			for j := 1; j <= radix/2; j++ {
				a, b := x[i+j*part], x[i+(radix-j)*part]
				sums[j], differences[j] = a.plus(b), a.minus(b)
				total = total.plus(sums[j])
			}
			dst[at] = total
			for k := 1; k <= radix/2; k++ {
				cosines, sines, power := x[i], number[T]{}, 0
				for j := 1; j <= radix/2; j++ {
					power += k * part
					if power >= f.size {
						power -= f.size
					}
					cosines = cosines.plus(sums[j].scaled(f.roots[power].re))
					sines = sines.plus(differences[j].scaled(f.roots[power].im))
				}
				dst[at+k*stride] = cosines.plus(sines.timesI()).times(f.roots[k*first])
				dst[at+(radix-k)*stride] = cosines.minus(sines.timesI()).times(f.roots[(radix-k)*first])
			}
		}
	}
}
