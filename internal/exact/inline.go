package exact

// Inline returns body(). A function that consists of this call is inlined even
// if body is over the compiler's usual budget, since a function literal that is
// called once has a budget of its own, ten times as large. It is for functions
// of a few instructions that the compiler's estimate makes look large.
// It does not nest: the compiler takes an Inline within body for recursion.
func Inline[T any](body func() T) T { return body() }
