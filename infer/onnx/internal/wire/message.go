package wire

import (
	"encoding/binary"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// windowSize is small, since most of what follows a tensor's name is weights that aren't wanted yet.
const windowSize = 16 << 10

// A source reads a file through a window, so that what is skipped is never read.
type source struct {
	file   io.ReaderAt
	size   int64
	window []byte
	start  int64 // of the window
	budget budget
}

// view returns n bytes of the file, which last until the next call.
func (s *source) view(at int64, n int) []byte {
	if at < s.start || at+int64(n) > s.start+int64(len(s.window)) {
		length := int(min(int64(max(n, windowSize)), s.size-at))
		s.window, s.start = append(s.window[:0], make([]byte, length)...), at
		if err := readAt(s.file, s.window, at); err != nil {
			tensor.Fail("%v", err)
		}
	}
	return s.window[at-s.start:][:n]
}

func readAt(file io.ReaderAt, dst []byte, at int64) error {
	if n, err := file.ReadAt(dst, at); n < len(dst) {
		return fmt.Errorf("reading %d bytes at %d: %w", len(dst), at, err)
	}
	return nil
}

// A message is the part of a protocol buffer that is still to be read. Its methods fail on anything malformed.
type message struct {
	*source
	at, end int64
	depth   int // counts the graphs around it

	// The field that next has found. One of the methods below must then read or skip it.
	number protowire.Number
	kind   protowire.Type
}

func newMessage(file io.ReaderAt, size int64) message {
	return message{source: &source{file: file, size: size}, end: size}
}

// next moves to the next field, and reports whether there is one.
func (m *message) next() bool {
	if m.at == m.end {
		return false
	}
	m.number, m.kind = protowire.DecodeTag(m.varint())
	if !m.number.IsValid() {
		m.damaged("a field has no valid number")
	}
	return true
}

func (m *message) damaged(problem string) {
	tensor.Fail("the file is damaged near byte %d: %s", m.at, problem)
}

// take passes over n bytes, and returns where they start.
func (m *message) take(n uint64) int64 {
	if left := uint64(m.end - m.at); n > left {
		if m.end == m.size {
			tensor.Fail("the file is truncated: it ends after %d bytes, and at least %d more should follow", m.size, n-left)
		}
		m.damaged("a field runs past the end of its message")
	}
	m.at += int64(n)
	return m.at - int64(n)
}

func (m *message) varint() uint64 {
	bytes := m.view(m.at, int(min(binary.MaxVarintLen64, m.end-m.at)))
	value, n := protowire.ConsumeVarint(bytes)
	if n < 0 && len(bytes) == binary.MaxVarintLen64 {
		m.damaged("a number has more than 64 bits")
	}
	if n < 0 {
		n = len(bytes) + 1
	}
	m.take(uint64(n))
	return value
}

// scalar reads a number in that encoding.
func (m *message) scalar(kind protowire.Type) uint64 {
	switch kind {
	case protowire.Fixed32Type:
		return uint64(binary.LittleEndian.Uint32(m.view(m.take(4), 4)))
	case protowire.Fixed64Type:
		return binary.LittleEndian.Uint64(m.view(m.take(8), 8))
	}
	return m.varint()
}

func (m *message) expect(kind protowire.Type) {
	if m.kind != kind {
		m.damaged(fmt.Sprintf("field %d has the wrong encoding", m.number))
	}
}

func (m *message) skip() {
	switch m.kind {
	case protowire.BytesType:
		m.take(m.varint())
	case protowire.VarintType, protowire.Fixed32Type, protowire.Fixed64Type:
		m.scalar(m.kind)
	default:
		m.damaged("a field has an encoding that ONNX doesn't use")
	}
}

func (m *message) int() int64 {
	m.expect(protowire.VarintType)
	return int64(m.varint())
}

// inner returns a field that has a length: a message, a string, or packed numbers.
func (m *message) inner() message {
	m.expect(protowire.BytesType)
	m.budget.spend(itemCost)
	start := m.take(m.varint())
	return message{source: m.source, at: start, end: m.at, depth: m.depth}
}

// rest returns the bytes that are left, which last until the next read.
func (m message) rest() []byte {
	m.budget.spend(m.end - m.at)
	return m.view(m.at, int(m.end-m.at))
}

func (m *message) string() string { return string(m.inner().rest()) }

// numbers calls add on one number of a repeated field, or on all that are packed there.
func (m *message) numbers(kind protowire.Type, add func(uint64)) {
	if m.kind == kind {
		m.budget.spend(numberCost)
		add(m.scalar(kind))
		return
	}
	for packed := m.inner(); packed.at < packed.end; {
		m.budget.spend(numberCost)
		add(packed.scalar(kind))
	}
}

func (m *message) appendInts(ints []int64) []int64 {
	m.numbers(protowire.VarintType, func(value uint64) { ints = append(ints, int64(value)) })
	return ints
}

// pair reads a key and a value.
func (m *message) pair() (key, value string) {
	for entry := m.inner(); entry.next(); {
		switch entry.number {
		case 1:
			key = entry.string()
		case 2:
			value = entry.string()
		default:
			entry.skip()
		}
	}
	return key, value
}
