package half

// In every comparison -0 equals +0. The six with the suffix U are "unordered":
// true, rather than false, if either operand is NaN.

// Eq reports whether a == b. It is false if either is NaN, and true for -0 and +0.
func Eq[H Half](a, b H) bool { return ordered(a, b) && rank(a) == rank(b) }

// Ne reports whether a < b or a > b. Unlike Go's !=, it is false if either is NaN.
func Ne[H Half](a, b H) bool { return ordered(a, b) && rank(a) != rank(b) }

// Lt reports whether a < b. It is false if either is NaN.
func Lt[H Half](a, b H) bool { return ordered(a, b) && rank(a) < rank(b) }

// Le reports whether a <= b. It is false if either is NaN.
func Le[H Half](a, b H) bool { return ordered(a, b) && rank(a) <= rank(b) }

// Gt reports whether a > b. It is false if either is NaN.
func Gt[H Half](a, b H) bool { return ordered(a, b) && rank(a) > rank(b) }

// Ge reports whether a >= b. It is false if either is NaN.
func Ge[H Half](a, b H) bool { return ordered(a, b) && rank(a) >= rank(b) }

// EqU reports whether a == b, or either is NaN.
func EqU[H Half](a, b H) bool { return !Ne(a, b) }

// NeU reports whether a != b, or either is NaN.
func NeU[H Half](a, b H) bool { return !Eq(a, b) }

// LtU reports whether a < b, or either is NaN.
func LtU[H Half](a, b H) bool { return !Ge(a, b) }

// LeU reports whether a <= b, or either is NaN.
func LeU[H Half](a, b H) bool { return !Gt(a, b) }

// GtU reports whether a > b, or either is NaN.
func GtU[H Half](a, b H) bool { return !Le(a, b) }

// GeU reports whether a >= b, or either is NaN.
func GeU[H Half](a, b H) bool { return !Lt(a, b) }

// ordered reports whether neither operand is NaN.
func ordered[H Half](a, b H) bool { return max(Abs(a), Abs(b)) <= infinity[H]() }

// rank counts the steps from zero to x, and so has the order of the values.
func rank[H Half](x H) int16 {
	negative := int16(x) >> 15
	return (int16(Abs(x)) ^ negative) - negative
}
