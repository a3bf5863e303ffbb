package linalg

// L1Distance returns the [Sum] of |a[i] - b[i]|. It panics if the lengths differ. [AbsSum] is the L1 norm.
func L1Distance[T Real](a, b []T) T { return l1Distance(a, b) }
