package linear

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// An operand has a letter for each axis. The axes of an ellipsis get letters below 'A', counted from its end.
type operand struct {
	*tensor.Tensor
	letters []byte
}

const ellipsis = "..."

func einsum(n *engine.Node) engine.Plan {
	acceptNumbers(n)
	n.Require("equation")
	equation := strings.ReplaceAll(engine.Attribute(n, "equation", ""), " ", "")
	left, output, explicit := strings.Cut(equation, "->")
	inputs := strings.Split(left, ",")
	isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
	isInvalid := func(term string) bool { return strings.ContainsFunc(strings.Replace(term, ellipsis, "", 1), isOther) }
	if len(inputs) != n.Inputs() || isInvalid(output) || slices.ContainsFunc(inputs, isInvalid) {
		tensor.Fail("the equation %.100q is not one of %d inputs", equation, n.Inputs())
	}
	if !explicit {
		output = ellipsis
		for letter := 'A'; letter <= 'z'; letter++ {
			if strings.Count(left, string(letter)) == 1 {
				output += string(letter)
			}
		}
	}
	return func(c *engine.Call) {
		operands, ellipsisRank := make([]operand, len(inputs)), 0
		for i, term := range inputs {
			x := c.Strided(i)
			rank := x.Rank() - len(strings.Replace(term, ellipsis, "", 1))
			if rank < 0 || rank > 0 && !strings.Contains(term, ellipsis) {
				tensor.Fail("%q doesn't describe %v", term, x)
			}
			operands[i], ellipsisRank = operand{x, lettersOf(term, rank)}.diagonal(), max(ellipsisRank, rank)
		}
		c.Set(0, contractAll(c, operands, lettersOf(output, ellipsisRank)))
	}
}

func lettersOf(term string, ellipsisRank int) []byte {
	var hidden []byte
	for i := range ellipsisRank {
		hidden = append(hidden, byte(ellipsisRank-i))
	}
	return []byte(strings.Replace(term, ellipsis, string(hidden), 1))
}

// diagonal merges the axes that have the same letter.
func (o operand) diagonal() operand {
	d := operand{Tensor: &tensor.Tensor{Type: o.Type, Offset: o.Offset, Storage: o.Storage}}
	for axis, letter := range o.letters {
		switch first := bytes.IndexByte(d.letters, letter); {
		case first < 0:
			d.letters, d.Shape, d.Strides = append(d.letters, letter), append(d.Shape, o.Shape[axis]), append(d.Strides, o.Strides[axis])
		case d.Shape[first] != o.Shape[axis]:
			tensor.Fail("the axes %c of %v differ in size", letter, o.Tensor)
		default:
			d.Strides[first] += o.Strides[axis]
		}
	}
	return d
}

// contractAll multiplies from left to right, and sums over a letter as soon as nothing later has it.
func contractAll(c *engine.Call, operands []operand, output []byte) *tensor.Tensor {
	var sizes [128]int
	var needs [128]int // how many of the operands and the output still have each letter
	for _, o := range operands {
		for axis, letter := range o.letters {
			if needs[letter] == 0 {
				sizes[letter] = 1
			}
			sizes[letter] = tensor.Broadcast(sizes[letter:][:1], o.Shape[axis:][:1])[0]
			needs[letter]++
		}
	}
	for i, letter := range output {
		if needs[letter] == 0 || bytes.IndexByte(output, letter) != i {
			tensor.Fail("the output's axis %c is in no input, or comes twice", letter)
		}
		needs[letter]++
	}
	var result operand
	for i, o := range operands {
		shape := make([]int, len(o.letters))
		for axis, letter := range o.letters {
			shape[axis] = sizes[letter]
			needs[letter]--
		}
		o.Tensor = o.Expanded(shape...)
		o = o.sumOver(c, func(letter byte) bool { return needs[letter] == 0 && !result.has(letter) })
		if i > 0 {
			o = contract(c, result, o, func(letter byte) bool { return needs[letter] == 0 })
		}
		result = o
	}
	return result.arranged(output)
}

func (o operand) has(letter byte) bool { return bytes.IndexByte(o.letters, letter) >= 0 }

func (o operand) where(f func(letter byte) bool) []byte {
	return slices.DeleteFunc(slices.Clone(o.letters), func(letter byte) bool { return !f(letter) })
}

// arranged returns the view with the axes in that order.
func (o operand) arranged(letters ...[]byte) *tensor.Tensor {
	var order []int
	for _, letter := range slices.Concat(letters...) {
		order = append(order, bytes.IndexByte(o.letters, letter))
	}
	return o.Transposed(order...)
}

func (o operand) sizes(letters []byte) (sizes []int) {
	for _, letter := range letters {
		sizes = append(sizes, o.Shape[bytes.IndexByte(o.letters, letter)])
	}
	return sizes
}

// sumOver is a product with ones.
func (o operand) sumOver(c *engine.Call, summed func(letter byte) bool) operand {
	letters := o.where(summed)
	if len(letters) == 0 {
		return o
	}
	ones := elementwise.Cast(c, tensor.Scalar[float32](1), o.Type).Expanded(o.sizes(letters)...)
	return contract(c, o, operand{ones, letters}, summed)
}

// contract is one batch of matrix products.
func contract(c *engine.Call, a, b operand, summed func(letter byte) bool) operand {
	batch := a.where(func(letter byte) bool { return b.has(letter) && !summed(letter) })
	depth := a.where(func(letter byte) bool { return b.has(letter) && summed(letter) })
	rows := a.where(func(letter byte) bool { return !b.has(letter) })
	cols := b.where(func(letter byte) bool { return !a.has(letter) })
	matrices := func(o operand, down, across []byte) *tensor.Tensor {
		shape := append(o.sizes(batch), tensor.Count(o.sizes(down)...), tensor.Count(o.sizes(across)...))
		return c.Reshaped(o.arranged(batch, down, across), shape...)
	}
	y := MatMul(c, matrices(a, rows, depth), matrices(b, depth, cols))
	return operand{y.Reshaped(slices.Concat(a.sizes(batch), a.sizes(rows), b.sizes(cols))...), slices.Concat(batch, rows, cols)}
}
