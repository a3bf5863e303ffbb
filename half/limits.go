package half

// Largest returns the largest finite value of T.
func Largest[T Narrow]() T { return T(formatOf[T]().largest) }

// SmallestNormal returns the smallest positive value of T with full precision.
func SmallestNormal[T Narrow]() T { return 1 << formatOf[T]().fraction }

// SmallestNonzero returns the smallest positive value of T, a subnormal.
func SmallestNonzero[T Narrow]() T { return 1 }

// Epsilon returns the distance from 1 to the next larger value of T.
func Epsilon[T Narrow]() T {
	f := formatOf[T]()
	return T((f.bias - f.fraction) << f.fraction)
}

// Inf returns +Inf if sign >= 0, and -Inf otherwise.
func Inf[H Half](sign int) H {
	if sign < 0 {
		return sign16 | infinity[H]()
	}
	return infinity[H]()
}

// NaN returns a quiet NaN.
func NaN[T Narrow]() T {
	f := formatOf[T]()
	return T((f.largest + 1) | 1<<(f.fraction-1))
}

// IsNaN reports whether x is a NaN, quiet or signalling.
func IsNaN[T Narrow](x T) bool {
	switch any((*T)(nil)).(type) {
	case *Float16:
		return uint16(x)&^sign16 > 0x7C00
	case *BFloat16:
		return uint16(x)&^sign16 > 0x7F80
	case *E5M2:
		return x&0x7F > 0x7C
	}
	return x&0x7F == 0x7F
}

// IsInf reports whether x is +Inf (if sign > 0), -Inf (if sign < 0) or either
// (if sign is 0). No E4M3 is infinite.
func IsInf[T Narrow](x T, sign int) bool {
	f := formatOf[T]()
	inf := T(f.largest + 1)
	return !is[E4M3, T]() && (sign >= 0 && x == inf || sign <= 0 && x == inf|T(f.sign))
}

func infinity[H Half]() H {
	if _, ok := any((*H)(nil)).(*BFloat16); ok { // is, at less cost to the inliner
		return 0x7F80
	}
	return 0x7C00
}

func one[H Half]() H {
	if is[BFloat16, H]() {
		return 0x3F80
	}
	return 0x3C00
}
