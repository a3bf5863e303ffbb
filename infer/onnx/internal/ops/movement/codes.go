package movement

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A packing says how small codes are stored in words. A group of codes is one number in that radix, the first code lowest,
// and those numbers follow each other bit by bit, the lowest bit first.
type packing struct {
	radix     uint64
	group     int
	groupBits int
	wordBits  int
	axis      int
}

func readPacking(n *engine.Node, word tensor.Type) packing {
	radix, group := n.Int("radix", 0), n.Int("group_size", 0)
	if width := n.Int("bits", 0); width >= 1 && width <= 8 && radix == 0 && group == 0 {
		radix, group = 1<<width, 1
	} else if n.HasAttribute("bits") || radix < 2 || radix > 256 || group < 1 {
		tensor.Fail("bits is %d, radix %d and group_size %d", width, radix, group)
	}
	numbers := uint64(1)
	for range group {
		if numbers > math.MaxInt64/uint64(radix) {
			tensor.Fail("a group of %d in radix %d is past 63 bits", group, radix)
		}
		numbers *= uint64(radix)
	}
	if word != tensor.Uint8 && word != tensor.Uint32 {
		n.Refuse("with words of type %v", word)
	}
	return packing{uint64(radix), group, bits.Len64(numbers - 1), 8 * word.Size(), n.Int("axis", -1)}
}

func (p packing) words(codes int) int {
	groups := (codes + p.group - 1) / p.group
	return (tensor.Count(groups, p.groupBits) + p.wordBits - 1) / p.wordBits
}

// rowsLike returns New rows of that length, as many as x has.
func rowsLike(c *engine.Call, x *tensor.Tensor, t tensor.Type, length int) (y *tensor.Tensor, rows int) {
	outer := x.Shape[:x.Rank()-1]
	return c.New(t, append(slices.Clone(outer), length)...), tensor.Count(outer...)
}

func pack(n *engine.Node) engine.Plan {
	n.Accept(tensor.Set{tensor.Uint8}, 0)
	word := n.ElementType("output_type", tensor.Uint8)
	n.Result(word, 0)
	p := readPacking(n, word)
	return func(c *engine.Call) {
		x := c.Contiguous(c.Strided(0).Moved(p.axis, -1))
		codes := x.Shape[x.Rank()-1]
		words := p.words(codes)
		y, rows := rowsLike(c, x, tensor.Uint32, words)
		c.For(rows, 8*codes, func(lo, hi int) {
			for row := lo; row < hi; row++ {
				p.pack(tensor.Data[uint32](y)[row*words:][:words], x.Raw()[row*codes:][:codes])
			}
		})
		c.Set(0, elementwise.Cast(c, y, word).Moved(-1, p.axis))
	}
}

func (p packing) pack(words []uint32, codes []byte) {
	clear(words)
	at := 0
	for group := range slices.Chunk(codes, p.group) {
		var number uint64
		for _, code := range slices.Backward(group) {
			if uint64(code) >= p.radix {
				tensor.Fail("the code %d is not below %d", code, p.radix)
			}
			number = number*p.radix + uint64(code)
		}
		for bit := range p.groupBits {
			words[at/p.wordBits] |= uint32(number>>bit&1) << (at % p.wordBits)
			at++
		}
	}
}

func unpack(n *engine.Node) engine.Plan {
	n.Accept(tensor.Indices, 1)
	n.Result(tensor.Uint8, 0)
	p := readPacking(n, n.Type(0))
	return func(c *engine.Call) {
		x, codes := c.Contiguous(elementwise.Cast(c, c.Strided(0), tensor.Uint32).Moved(p.axis, -1)), tensor.Count(c.Int(1, 0))
		words := x.Shape[x.Rank()-1]
		if words != p.words(codes) {
			tensor.Fail("%d codes take %d words, and it has %d", codes, p.words(codes), words)
		}
		y, rows := rowsLike(c, x, tensor.Uint8, codes)
		c.For(rows, 8*codes, func(lo, hi int) {
			for row := lo; row < hi; row++ {
				p.unpack(y.Raw()[row*codes:][:codes], tensor.Data[uint32](x)[row*words:])
			}
		})
		c.Set(0, y.Moved(-1, p.axis))
	}
}

func (p packing) unpack(codes []byte, words []uint32) {
	at := 0
	for group := range slices.Chunk(codes, p.group) {
		var number uint64
		for bit := range p.groupBits {
			number |= uint64(words[at/p.wordBits]>>(at%p.wordBits)&1) << bit
			at++
		}
		for i := range group {
			group[i], number = byte(number%p.radix), number/p.radix
		}
	}
}
