package wire

import (
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// This file reads integers of 4 and 2 bits, which run only as the constant codes and zero points of quantized weights.

// narrowTypes has their widths, and the type of byte that holds each.
var narrowTypes = map[tensor.Type]struct {
	bits int
	wide tensor.Type
}{21: {4, tensor.Uint8}, 22: {4, tensor.Int8}, 25: {2, tensor.Uint8}, 26: {2, tensor.Int8}}

// codeInputs is where operators have their codes and zero points.
var codeInputs = map[functionName][]int{
	{name: "DequantizeLinear"}:                              {0, 2},
	{domain: graph.Microsoft, name: "DequantizeLinear"}:     {0, 2},
	{domain: graph.Microsoft, name: "GatherBlockQuantized"}: {0, 3},
}

// widenCodes gives such an operator a byte for each narrow integer.
func (c *constants) widenCodes(operator functionName, inputs []*graph.Value) {
	for _, i := range codeInputs[operator] {
		if i < len(inputs) && inputs[i] != nil && c.widened[inputs[i].Constant] != nil {
			inputs[i] = graph.NewConstant(inputs[i].Name, c.widened[inputs[i].Constant])
		}
	}
}

// noteNarrow prepares a constant for widenCodes, if it is narrow.
func (c *constants) noteNarrow(p *tensorProto) error {
	narrow, ok := narrowTypes[p.t]
	if !ok || p.values != nil {
		return nil
	}
	stored, perByte := *p, 8/narrow.bits
	stored.t, stored.dims = tensor.Uint8, []int64{int64((p.constant.Len() + perByte - 1) / perByte)}
	if err := c.make(&stored); err != nil {
		return err
	}
	wide := graph.Lazy(narrow.wide, p.constant.Shape, func(dst *tensor.Tensor) error {
		return stored.constant.Borrow(func(packed *tensor.Tensor) error {
			unpack(dst.Raw(), packed.Raw(), narrow.bits, narrow.wide == tensor.Int8)
			return nil
		})
	})
	wide.Bits, wide.Packed = narrow.bits, stored.constant
	if c.widened == nil {
		c.widened = map[*graph.Constant]*graph.Constant{}
	}
	c.widened[p.constant] = wide
	return nil
}

// unpack takes the first integer from the lowest bits of a byte.
func unpack(dst, packed []byte, bits int, signed bool) {
	perByte, mask, sign := 8/bits, byte(1<<bits-1), byte(0)
	if signed {
		sign = 1 << (bits - 1)
	}
	var table [256][4]byte
	for value := range table {
		for i := range perByte {
			table[value][i] = byte(value)>>(i*bits)&mask ^ sign - sign
		}
	}
	for _, value := range packed {
		if len(dst) >= 4 { // The next byte's integers overwrite any that are too many.
			*(*[4]byte)(dst) = table[value]
		} else {
			copy(dst, table[value][:])
		}
		dst = dst[min(perByte, len(dst)):]
	}
}
