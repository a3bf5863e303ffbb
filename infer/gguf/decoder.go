package gguf

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// The types of metadata, as a file numbers them.
const (
	typeUint8 = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

// A decoder reads a header's values in order. After an error it returns zeros.
type decoder struct {
	r              *bufio.Reader
	position, size int64
	buffer         []byte
	err            error
}

func newDecoder(r io.ReaderAt, size int64) *decoder {
	size = max(size, 0)
	return &decoder{r: bufio.NewReaderSize(io.NewSectionReader(r, 0, size), int(min(size, 64<<10))), size: size}
}

// fits reports whether count items of at least that size can follow. Nothing is allocated on the file's word alone.
func (d *decoder) fits(count uint64, size int) bool {
	switch {
	case d.err != nil:
	case count > uint64(d.size-d.position)/uint64(size):
		d.err = fmt.Errorf("the file is truncated or damaged: its header runs past its %d bytes", d.size)
	case count > uint64(largestHeader-d.position)/uint64(size):
		d.err = fmt.Errorf("the header is damaged, or longer than the limit of %d bytes", largestHeader)
	}
	return d.err == nil
}

// next returns the bytes of count items, until the next call. It returns nil on an error.
func (d *decoder) next(count uint64, size int) []byte {
	if !d.fits(count, size) {
		return nil
	}
	n := int(count) * size
	if n > cap(d.buffer) {
		d.buffer = make([]byte, n)
	}
	if _, err := io.ReadFull(d.r, d.buffer[:n]); err != nil {
		d.err = fmt.Errorf("reading the header: %w", err)
		return nil
	}
	d.position += int64(n)
	return d.buffer[:n]
}

func (d *decoder) uint32() uint32 {
	if data := d.next(1, 4); data != nil {
		return binary.LittleEndian.Uint32(data)
	}
	return 0
}

func (d *decoder) uint64() uint64 {
	if data := d.next(1, 8); data != nil {
		return binary.LittleEndian.Uint64(data)
	}
	return 0
}

func (d *decoder) string() string { return string(d.next(d.uint64(), 1)) }

func (d *decoder) value(kind uint32) any {
	switch kind {
	case typeString:
		return d.string()
	case typeArray:
		return d.array(1)
	}
	_, first := d.numbers(kind, 1)
	return first
}

func (d *decoder) array(depth int) any {
	kind, count := d.uint32(), d.uint64()
	switch {
	case d.err != nil:
		return nil
	case depth > deepestArray:
		d.err = fmt.Errorf("arrays are nested deeper than the limit of %d", deepestArray)
		return nil
	case kind == typeString:
		if !d.fits(count, 8) {
			return nil
		}
		list := make([]string, count)
		for i := range list {
			list[i] = d.string()
		}
		return list
	case kind == typeArray:
		list := []any{}
		for ; count > 0 && d.err == nil; count-- {
			list = append(list, d.array(depth+1))
		}
		return list
	}
	list, _ := d.numbers(kind, count)
	return list
}

// numbers reads values of a fixed size. It returns their slice, and the first if there is one.
func (d *decoder) numbers(kind uint32, count uint64) (list, first any) {
	switch kind {
	case typeUint8:
		return numbers[uint8](d, count)
	case typeInt8:
		return numbers[int8](d, count)
	case typeUint16:
		return numbers[uint16](d, count)
	case typeInt16:
		return numbers[int16](d, count)
	case typeUint32:
		return numbers[uint32](d, count)
	case typeInt32:
		return numbers[int32](d, count)
	case typeUint64:
		return numbers[uint64](d, count)
	case typeInt64:
		return numbers[int64](d, count)
	case typeFloat32:
		return numbers[float32](d, count)
	case typeFloat64:
		return numbers[float64](d, count)
	case typeBool:
		return numbers[bool](d, count)
	}
	d.err = fmt.Errorf("unknown type %d", kind)
	return nil, nil
}

func numbers[T any](d *decoder, count uint64) (list, first any) {
	data := d.next(count, binary.Size(new(T)))
	if d.err != nil || count == 0 {
		return []T{}, nil
	}
	values := make([]T, count)
	_, d.err = binary.Decode(data, binary.LittleEndian, values)
	return values, values[0]
}
