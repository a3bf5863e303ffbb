package scalar

// IndexBound joins the largest upper half of the indices, read as 64 unsigned bits, and the largest lower half.
// So no index exceeds it, and it is the largest index if all fit 32 bits.
func IndexBound(indices []int) uint64 {
	var upper, lower uint32
	for _, i := range indices {
		upper, lower = max(upper, uint32(uint64(i)>>32)), max(lower, uint32(i))
	}
	return uint64(upper)<<32 | uint64(lower)
}
