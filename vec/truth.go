package vec

import "github.com/hilo/hilo/half"

// The forms in which a pair's comparison comes back.

const (
	oneFloat16  half.Float16  = 0x3C00
	oneBFloat16 half.BFloat16 = 0x3F80
)

// when returns x if holds is true, and otherwise 0.
func when[T ~uint16 | ~uint32](holds bool, x T) T {
	if holds {
		return x
	}
	return 0
}

func mask(x, y bool) uint32 { return when[uint32](x, 0xFFFF) | when[uint32](y, 0xFFFF0000) }
