package exact

// These are the loops of fused.go for a build that doesn't fuse. They differ only in taking FMA32's steps.

func emulatedProducts(sums, a, b []float32, stride int) {
	for first := 0; first < len(sums); first += lanes {
		s := lanesAt(sums, first)
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for at := first; at < len(a); at += stride {
			x, y := lanesAt(a, at), lanesAt(b, at)
			s0 = FMA32(x[0], y[0], s0)
			s1 = FMA32(x[1], y[1], s1)
			s2 = FMA32(x[2], y[2], s2)
			s3 = FMA32(x[3], y[3], s3)
			s4 = FMA32(x[4], y[4], s4)
			s5 = FMA32(x[5], y[5], s5)
			s6 = FMA32(x[6], y[6], s6)
			s7 = FMA32(x[7], y[7], s7)
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

func emulatedRows[R Float](sums, factors []float32, rows []R, stride int) {
	for first := 0; first < len(sums); first += lanes {
		s, at := lanesAt(sums, first), first
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for _, factor := range factors {
			x := lanesAt(rows, at)
			s0 = addProduct(float64(x[0])*float64(factor), s0)
			s1 = addProduct(float64(x[1])*float64(factor), s1)
			s2 = addProduct(float64(x[2])*float64(factor), s2)
			s3 = addProduct(float64(x[3])*float64(factor), s3)
			s4 = addProduct(float64(x[4])*float64(factor), s4)
			s5 = addProduct(float64(x[5])*float64(factor), s5)
			s6 = addProduct(float64(x[6])*float64(factor), s6)
			s7 = addProduct(float64(x[7])*float64(factor), s7)
			at += stride
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

func emulatedHorner(dst, points, lower []float32, highest float32) {
	for first := 0; first < len(dst); first += lanes {
		s, x := lanesAt(dst, first), lanesAt(points, first)
		s0, s1, s2, s3, s4, s5, s6, s7 := highest, highest, highest, highest, highest, highest, highest, highest
		for i := len(lower) - 1; i >= 0; i-- {
			c := lower[i]
			s0 = FMA32(x[0], s0, c)
			s1 = FMA32(x[1], s1, c)
			s2 = FMA32(x[2], s2, c)
			s3 = FMA32(x[3], s3, c)
			s4 = FMA32(x[4], s4, c)
			s5 = FMA32(x[5], s5, c)
			s6 = FMA32(x[6], s6, c)
			s7 = FMA32(x[7], s7, c)
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}
