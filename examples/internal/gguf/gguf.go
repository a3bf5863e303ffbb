// Package gguf opens the model files of llama.cpp. gguf-parser-go reads the
// container; this checks it against the file, and gives typed access to its settings.
package gguf

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/hilo/hilo/quant"
)

// A Tensor's bytes are read on demand.
type Tensor struct {
	Name   string
	Format quant.Format
	Shape  []int64 // the slowest index first, as in safetensors
	Data   *io.SectionReader
}

// A File is an open model whose tensors all lie within it, in formats that hilo has.
type File struct {
	Name    string
	Tensors []Tensor

	file     *os.File
	settings map[string]any // int64, float64, bool, string or array
	asked    map[string]bool
	err      error
}

const largestHeader = 100_000_000 // ten times what a large vocabulary takes

// header is what the container says.
type header struct {
	settings             map[string]any
	tensors              []tensorEntry
	dataStart, alignment uint64
}

type tensorEntry struct {
	name, formatName string
	format           quant.Format
	dimensions       []uint64 // the fastest index first
	offset           uint64
}

// Open reads a file's header. Its errors start with the path.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Name: path, file: file, asked: map[string]bool{}}
	if err := f.readHeader(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) Close() error { return f.file.Close() }

func (f *File) readHeader() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	h, err := parse(f.Name)
	if err != nil {
		return err
	}
	if h.dataStart > largestHeader {
		return fmt.Errorf("its header has %d bytes, and the limit is %d", h.dataStart, largestHeader)
	}
	f.settings = h.settings
	slices.SortStableFunc(h.tensors, func(a, b tensorEntry) int { return cmp.Compare(a.offset, b.offset) })
	available, end, seen := uint64(max(info.Size()-int64(h.dataStart), 0)), uint64(0), map[string]bool{}
	for _, e := range h.tensors {
		t, size, err := e.describe()
		switch {
		case err != nil:
			return err
		case seen[e.name]:
			return fmt.Errorf("two tensors are named %q", e.name)
		case e.offset > available || size > available-e.offset:
			return fmt.Errorf("the file is truncated: tensor %q ends past its %d bytes", e.name, info.Size())
		case e.offset < end:
			return fmt.Errorf("the file is inconsistent: tensor %q overlaps the one before", e.name)
		case e.offset != (end+h.alignment-1)/h.alignment*h.alignment:
			return fmt.Errorf("the file is inconsistent: tensor %q doesn't start where the one before ends", e.name)
		}
		t.Data = io.NewSectionReader(f.file, int64(h.dataStart+e.offset), int64(size))
		f.Tensors, end, seen[e.name] = append(f.Tensors, t), e.offset+size, true
	}
	return nil
}

// describe returns the tensor without its data, and the size of that. The parser has ruled out an overflow.
func (e tensorEntry) describe() (t Tensor, size uint64, err error) {
	elements, bytes := e.format.Block()
	if elements == 0 {
		return t, 0, fmt.Errorf("tensor %q has the format %s, which hilo lacks", e.name, e.formatName)
	}
	if e.dimensions[0]%uint64(elements) != 0 {
		return t, 0, fmt.Errorf("tensor %q has rows of %d, which are not whole %v blocks of %d", e.name, e.dimensions[0], e.format, elements)
	}
	t, size = Tensor{Name: e.name, Format: e.format}, 1
	for _, n := range slices.Backward(e.dimensions) {
		t.Shape, size = append(t.Shape, int64(min(n, math.MaxInt64))), size*n
	}
	return t, size / uint64(elements) * uint64(bytes), nil
}
