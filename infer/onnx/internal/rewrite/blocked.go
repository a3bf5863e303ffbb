package rewrite

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// These rules keep quantized weights small, where folding would make them floats.

const dequantizedWeights = "weights:DequantizeLinear(w, scales, zeros?)"

// findBlockedProduct is for weights that have a scale for each block of inputs.
var findBlockedProduct = rule{
	name:    "blocked product",
	pattern: "MatMul(x, " + dequantizedWeights + ")",
	replace: func(m *match) *graph.Value {
		b, ok := blocksOf(m, 0)
		if !ok {
			return nil
		}
		in, out := m.constant("w").Shape[0], m.constant("w").Shape[1]
		b.attributes["K"], b.attributes["N"] = int64(in), int64(out)
		return m.Op("com.microsoft.MatMulNBits", m.value("x"), b.codes, b.scales, b.zeros, b.attributes)
	},
}

// findQuantizedTable dequantizes only the rows that are looked up.
var findQuantizedTable = rule{
	name:    "quantized table",
	pattern: "Gather(" + dequantizedWeights + ", indices)",
	shared:  true,
	replace: func(m *match) *graph.Value {
		w, zeros, indices := m.constant("w"), m.value("zeros"), m.value("indices")
		if w == nil || m.constant("scales") == nil || zeros != nil && zeros.Constant == nil {
			return nil
		}
		if m.constant("scales").Len() == 1 && (zeros == nil || zeros.Constant.Len() == 1) {
			rows := m.Op("Gather", m.value("w"), indices, m.root.Attributes)
			return m.Op("DequantizeLinear", rows, m.value("scales"), zeros, m.node("weights").Attributes)
		}
		b, ok := blocksOf(m, 1)
		if !ok || attribute[int64](m.root, "axis", 0) != 0 {
			return nil
		}
		b.attributes["columns"] = int64(w.Shape[1])
		return m.Op("hilo.GatherBlocks", b.codes, indices, b.scales, b.zeros, b.attributes)
	},
}

// blocks is a matrix as MatMulNBits has it, in rows that are cut into blocks.
type blocks struct {
	codes, scales, zeros *graph.Value
	attributes           graph.Attributes
}

// blocksOf reports false unless the match's weights are a constant matrix with such blocks along that axis.
func blocksOf(m *match, axis int) (b blocks, ok bool) {
	n, w, scales, zeros := m.node("weights"), m.constant("w"), m.constant("scales"), m.constant("zeros")
	block, given := tensor.Int(attribute[int64](n, "block_size", 0)), tensor.Int(attribute[int64](n, "axis", 1))
	if w == nil || scales == nil || len(w.Shape) != 2 || w.Len() == 0 || !tensor.Bytes.Has(w.Type) || given != axis && given != axis-2 {
		return b, false
	}
	if block < 16 || block > 1024 || block&(block-1) != 0 || scales.Type != n.Outputs[0].Type || scales.Type == tensor.Float64 {
		return b, false
	}
	shape := slices.Clone(w.Shape)
	shape[axis] = (shape[axis] + block - 1) / block
	zerosFit := m.value("zeros") == nil || zeros != nil && zeros.Bits == w.Bits && slices.Equal(zeros.Shape, shape)
	const mostPadding = 8 // times the codes
	if !zerosFit || !slices.Equal(scales.Shape, shape) || block > mostPadding*w.Shape[axis] || !m.editor.mayDerive(w) {
		return b, false
	}

	bits := w.Bits
	if bits == 0 {
		bits = 8
	}
	b.attributes = graph.Attributes{"bits": int64(bits), "block_size": int64(block)}
	b.codes = packedRows(m.value("w"), axis, shape[axis]*block, bits)
	b.scales = inRows(m.value("scales"), axis, scales.Type, shape[axis], tensor.Copy)
	switch {
	case zeros != nil:
		b.zeros = packedRows(m.value("zeros"), axis, shape[axis], bits)
	case w.Type == tensor.Uint8: // With none, the zero point would be the middle code.
		none := graph.NewConstant("", graph.Known(tensor.Zeros(w.Type, shape...)))
		b.zeros = packedRows(none, axis, shape[axis], bits)
	}
	return b, true
}

// inRows returns a constant with rows of that type and length. convert makes them of a matrix's rows, or for axis 0 of its columns.
func inRows(v *graph.Value, axis int, t tensor.Type, length int, convert func(dst, rows *tensor.Tensor)) *graph.Value {
	source := v.Constant
	return graph.NewConstant(v.Name, graph.Lazy(t, []int{source.Shape[1-axis], length}, func(dst *tensor.Tensor) error {
		return source.Borrow(func(matrix *tensor.Tensor) error {
			convert(dst, matrix.Moved(axis, 1))
			return nil
		})
	}))
}

// packedRows pads the rows to so many codes and then to whole bytes. It moves signed codes up by half their range.
func packedRows(v *graph.Value, axis, codes, bits int) *graph.Value {
	var sign byte
	if v.Type == tensor.Int8 {
		sign = 1 << (bits - 1)
	}
	perByte := 8 / bits
	if c := v.Constant; c.Packed != nil && axis == 1 && c.Shape[1] == codes && codes%perByte == 0 { // The file has just these rows.
		signs := sign * byte(255/(int(1)<<bits-1))
		return graph.NewConstant(v.Name, graph.Lazy(tensor.Uint8, []int{c.Shape[0], codes / perByte}, func(dst *tensor.Tensor) error {
			err := c.Packed.ReadInto(dst.Reshaped(dst.Len()))
			bytes := dst.Raw()
			for i := range bytes {
				bytes[i] ^= signs
			}
			return err
		}))
	}
	return inRows(v, axis, tensor.Uint8, (codes+perByte-1)/perByte, func(dst, rows *tensor.Tensor) {
		const band = 64
		rows = rows.As(tensor.Uint8)
		padded := tensor.Zeros(tensor.Uint8, min(band, rows.Shape[0]), dst.Shape[1]*perByte)
		for first := 0; first < rows.Shape[0]; first += band {
			count := min(band, rows.Shape[0]-first)
			tensor.Copy(padded.Sliced(0, 0, count, 1).Sliced(1, 0, rows.Shape[1], 1), rows.Sliced(0, first, count, 1))
			pack(dst.Sliced(0, first, count, 1).Raw(), padded.Raw(), bits, sign)
		}
	})
}

// pack puts the first code in the lowest bits of a byte.
func pack(dst, codes []byte, bits int, sign byte) {
	clear(dst)
	perByte, mask := 8/bits, byte(1<<bits-1)
	for place := range perByte {
		shift := uint(place*bits) % 8
		for i := range dst {
			dst[i] |= (codes[i*perByte+place] ^ sign) & mask << shift
		}
	}
}
