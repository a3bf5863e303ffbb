package exact

import "sync"

// Go has no float32 form of math.FMA. A compiler may turn x*y + z into the CPU's fused instruction, and on most
// 64-bit targets it does, but the language leaves that open for each expression. So the loops of this file
// run only once they have given a fused result in every lane. They are never inlined, which makes the
// machine code that was tried the code that runs.

var fusion struct {
	tried sync.Once
	works bool
}

// Fuses reports whether AddProducts, AddRows and Horner use the CPU's fused multiply-add. That changes only their speed.
func Fuses() bool {
	fusion.tried.Do(func() { fusion.works = loopsRoundOnce() })
	return fusion.works
}

// loopsRoundOnce tries the loops on a*b + c, where a*b is a little under half of c's last place. One rounding
// gives c. Rounding the product first, or the sum to float64, makes a tie, which goes to c's even neighbour.
func loopsRoundOnce() bool {
	const a, b, c = 0x1p-24 + 0x1p-47, 1 - 0x1p-23, 1 + 0x1p-23
	as, bs, want := inEachLane(a), inEachLane(b), inEachLane(c)
	products, rows, polynomials := want, want, inEachLane(0)
	fusedProducts(products[:], as[:], bs[:], lanes)
	fusedRows(rows[:], as[:1], bs[:], lanes)
	fusedHorner(polynomials[:], bs[:], want[:1], a)
	return products == want && rows == want && polynomials == want
}

func inEachLane(x float32) [lanes]float32 { return [lanes]float32{x, x, x, x, x, x, x, x} }

// On amd64, float32(x[0]) keeps the compiler from making the load part of a multiplication, which it would then not fuse.

//go:noinline
func fusedProducts(sums, a, b []float32, stride int) {
	for first := 0; first < len(sums); first += lanes {
		s := lanesAt(sums, first)
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for at := first; at < len(a); at += stride {
			x, y := lanesAt(a, at), lanesAt(b, at)
			s0 = float32(x[0])*float32(y[0]) + s0
			s1 = float32(x[1])*float32(y[1]) + s1
			s2 = float32(x[2])*float32(y[2]) + s2
			s3 = float32(x[3])*float32(y[3]) + s3
			s4 = float32(x[4])*float32(y[4]) + s4
			s5 = float32(x[5])*float32(y[5]) + s5
			s6 = float32(x[6])*float32(y[6]) + s6
			s7 = float32(x[7])*float32(y[7]) + s7
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

//go:noinline
func fusedRows(sums, factors, rows []float32, stride int) {
	for first := 0; first < len(sums); first += lanes {
		s, at := lanesAt(sums, first), first
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for _, factor := range factors {
			x := lanesAt(rows, at)
			s0 = float32(x[0])*factor + s0
			s1 = float32(x[1])*factor + s1
			s2 = float32(x[2])*factor + s2
			s3 = float32(x[3])*factor + s3
			s4 = float32(x[4])*factor + s4
			s5 = float32(x[5])*factor + s5
			s6 = float32(x[6])*factor + s6
			s7 = float32(x[7])*factor + s7
			at += stride
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

//go:noinline
func fusedHorner(dst, points, lower []float32, highest float32) {
	for first := 0; first < len(dst); first += lanes {
		s, x := lanesAt(dst, first), lanesAt(points, first)
		s0, s1, s2, s3, s4, s5, s6, s7 := highest, highest, highest, highest, highest, highest, highest, highest
		for i := len(lower) - 1; i >= 0; i-- {
			c := lower[i]
			s0 = float32(x[0])*s0 + c
			s1 = float32(x[1])*s1 + c
			s2 = float32(x[2])*s2 + c
			s3 = float32(x[3])*s3 + c
			s4 = float32(x[4])*s4 + c
			s5 = float32(x[5])*s5 + c
			s6 = float32(x[6])*s6 + c
			s7 = float32(x[7])*s7 + c
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}
