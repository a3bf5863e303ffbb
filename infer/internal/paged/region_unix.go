//go:build unix

package paged

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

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

// discard gives the system back its whole pages between two offsets, which stay usable.
// It maps new ones over them, since madvise frees memory at once only on some systems.
func (r *region) discard(start, end int) error {
	page := unix.Getpagesize()
	start, end = (start+page-1)/page*page, min(end, r.usable)/page*page
	if start >= end {
		return nil
	}
	const access, flags = unix.PROT_READ | unix.PROT_WRITE, unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_FIXED
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&r.mapping[start]), uintptr(end-start), access, flags)
	return err
}

func (r *region) release() error { return unix.Munmap(r.mapping) }
