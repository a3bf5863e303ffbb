package graph

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hilo/hilo/nn"
)

// staging has the buffers that Lend gives, since fresh memory is slower than reading a cached file.
var staging struct {
	sync.Mutex
	free [][]byte // the smallest first
}

// MostLent is the size up to which they are kept for another constant.
const MostLent = 32 << 20

// Lend calls use on so many bytes, which have arbitrary values.
func Lend(bytes int, use func([]byte)) {
	const worthLending = 4 << 10
	if bytes < worthLending || bytes > MostLent {
		use(nn.MakeLarge[byte](nil, bytes))
		return
	}
	buffer := takeBuffer(bytes)
	if buffer == nil {
		buffer = nn.MakeLarge[byte](nil, bytes)
	}
	use(buffer[:bytes:bytes])
	staging.Lock()
	defer staging.Unlock()
	staging.free = slices.Insert(staging.free, firstToHold(len(buffer)), buffer)
}

// takeBuffer returns the smallest that is large enough. With none, it drops one that a new buffer is to replace.
func takeBuffer(bytes int) (buffer []byte) {
	staging.Lock()
	defer staging.Unlock()
	i := firstToHold(bytes)
	if i < len(staging.free) {
		buffer = staging.free[i]
	} else if i--; i < 0 {
		return nil
	}
	staging.free = slices.Delete(staging.free, i, i+1)
	return buffer
}

func firstToHold(bytes int) int {
	i, _ := slices.BinarySearchFunc(staging.free, bytes, func(buffer []byte, bytes int) int { return cmp.Compare(len(buffer), bytes) })
	return i
}

// DropStaging lets go of Lend's buffers, once a model is open.
func DropStaging() {
	staging.Lock()
	defer staging.Unlock()
	staging.free = nil
}
