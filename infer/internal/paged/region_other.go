//go:build !unix

package paged

// A region is memory that grows up to a limit. Without mmap it is on Go's heap, and is copied as it doubles.
type region struct {
	data  []byte
	limit int
}

func reserve(limit int) (*region, error) { return &region{limit: limit}, nil }

// grow returns the first size bytes, with what they held.
func (r *region) grow(size int) ([]byte, error) {
	if size > len(r.data) {
		larger := make([]byte, min(max(size, 2*len(r.data)), r.limit))
		copy(larger, r.data)
		r.data = larger
	}
	return r.data[:size], nil
}

// discard does nothing: the heap can't take back a part of a slice.
func (r *region) discard(start, end int) error { return nil }

func (r *region) release() error {
	r.data = nil
	return nil
}
