//go:build unix

package paged

import "golang.org/x/sys/unix"

// A region is memory that grows in place, up to a limit. It lies outside Go's heap, where growing
// would copy it, and where the collector would let as much garbage pile up beside it.
type region struct {
	mapping []byte
	usable  int
}

// reserve takes only addresses: the system doesn't count memory that can't be touched.
func reserve(limit int) (*region, error) {
	mapping, err := unix.Mmap(-1, 0, limit, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return &region{mapping: mapping}, err
}

// grow returns the first size bytes, with what they held.
func (r *region) grow(size int) ([]byte, error) {
	if size > r.usable {
		usable := min(max(size, r.usable+r.usable/4), len(r.mapping))
		if err := unix.Mprotect(r.mapping[:usable], unix.PROT_READ|unix.PROT_WRITE); err != nil {
			return nil, err
		}
		r.usable = usable
	}
	return r.mapping[:size], nil
}

func (r *region) release() error { return unix.Munmap(r.mapping) }
