package hilo

// ReduceFMax returns the maximum of x, where -0 < +0, or -Inf if x is empty.
// It ignores NaNs, and returns one only if x holds nothing else.
func ReduceFMax[T Float](x []T) T { return reduceFMax(x, 0) }

// ReduceFMin returns the minimum of x, where -0 < +0, or +Inf if x is empty.
// It ignores NaNs, and returns one only if x holds nothing else.
func ReduceFMin[T Float](x []T) T { return reduceFMin(x, 0) }

// ReduceMax returns the maximum of x, where -0 < +0, or -Inf if x is empty.
// It returns NaN if x holds one.
func ReduceMax[T Float](x []T) T { return reduceMax(x, 0) }

// ReduceMin returns the minimum of x, where -0 < +0, or +Inf if x is empty.
// It returns NaN if x holds one.
func ReduceMin[T Float](x []T) T { return reduceMin(x, 0) }

// ReduceAbsMax returns the largest magnitude in x: NaN if x holds one, and +0 if x is empty.
func ReduceAbsMax[T Float](x []T) T { return reduceAbsMax(x, 0) }
