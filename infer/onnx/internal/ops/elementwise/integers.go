package elementwise

import (
	"encoding/binary"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// integerKernel has loops of their own for the operations that make masks and indices. Others call a function for each element.
// A shift by a negative count, or by more than T's bits, moves every bit out.
func integerKernel[T tensor.Integer](op Operation) kernel {
	switch op {
	case Add, Sub, Mul:
		return kernel{each: func(dst, a, b, _ []byte) { calculate(op, as[T](dst), as[T](a), as[T](b)) }}
	case equal, less, lessOrEqual:
		return kernel{each: func(dst, a, b, _ []byte) { compare(op, as[bool](dst), as[T](a), as[T](b)) }}
	case and, or, xor:
		return kernel{each: func(dst, a, b, _ []byte) { combineBits(op, dst, a, b) }}
	}
	var f func(a, b T) T
	switch op {
	case Div:
		f = quotientOf[T]
	case remainder:
		f = remainderOf[T]
	case modulo:
		f = moduloOf[T]
	case Max:
		f = func(a, b T) T { return max(a, b) }
	case Min:
		f = func(a, b T) T { return min(a, b) }
	case shiftLeft:
		f = func(a, b T) T { return a << uint64(b) }
	default:
		f = func(a, b T) T { return a >> uint64(b) }
	}
	return kernel{each: onValues(f), cost: polynomial}
}

func calculate[T tensor.Integer](op Operation, dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	switch op {
	case Add:
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	case Sub:
		for i := range dst {
			dst[i] = a[i] - b[i]
		}
	default:
		for i := range dst {
			dst[i] = a[i] * b[i]
		}
	}
}

func compare[T tensor.Integer](op Operation, dst []bool, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	switch op {
	case equal:
		for i := range dst {
			dst[i] = a[i] == b[i]
		}
	case less:
		for i := range dst {
			dst[i] = a[i] < b[i]
		}
	default:
		for i := range dst {
			dst[i] = a[i] <= b[i]
		}
	}
}

// combineBits takes eight bytes at a time, whatever their type.
func combineBits(op Operation, dst, a, b []byte) {
	order := binary.NativeEndian
	for ; len(dst) >= 8; dst, a, b = dst[8:], a[8:], b[8:] {
		order.PutUint64(dst, bitwise(op, order.Uint64(a), order.Uint64(b)))
	}
	for i := range dst {
		dst[i] = byte(bitwise(op, uint64(a[i]), uint64(b[i])))
	}
}

func bitwise(op Operation, a, b uint64) uint64 {
	switch op {
	case and:
		return a & b
	case or:
		return a | b
	}
	return a ^ b
}

func quotientOf[T tensor.Integer](a, b T) T {
	if b == 0 {
		return 0
	}
	return a / b
}

func remainderOf[T tensor.Integer](a, b T) T {
	if b == 0 {
		return 0
	}
	return a % b
}

func moduloOf[T tensor.Integer](a, b T) T {
	rest := remainderOf(a, b)
	if rest != 0 && rest < 0 != (b < 0) {
		return rest + b
	}
	return rest
}
