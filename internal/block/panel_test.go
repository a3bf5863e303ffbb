package block

import (
	"math/rand/v2"
	"testing"
)

func TestPanelsHoldCodesOfAnyWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for bits := 2; bits <= 8; bits++ {
		p := (&Layout{Elements: 2 * Size, Scaling: ScaledHalves, Bits: bits}).Panel()
		data, want := make([]byte, p.Unit), make([]Block, 2*Outputs)
		for i := range want {
			b := &want[i]
			b.Scale, b.Sub = uint16(i/2), [2]uint8{uint8(random.Uint32()), uint8(random.Uint32())}
			for j := range b.Codes {
				b.Codes[j] = random.Uint64() & ((1<<bits - 1) * eachByte)
			}
			p.Put(data, i/2, i%2, b)
		}
		for i := range want {
			var got Block
			p.Get(&got, data, i/2, i%2)
			if got != want[i] {
				t.Fatalf("%d bits, block %d: got %x, want %x", bits, i, got, want[i])
			}
		}
	}
}
