package gguf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/hilo/hilo/quant"
)

const (
	largestHeader  = 256 << 20 // over ten times what a large vocabulary takes
	mostKeys       = 1 << 16
	mostTensors    = 1 << 20
	mostDimensions = 4
	deepestArray   = 8
)

// An entry is a tensor as the header describes it.
type entry struct {
	Tensor
	offset, size uint64 // within the data, which follows the header
}

func parse(r io.ReaderAt, size int64) (*File, error) {
	d := newDecoder(r, size)
	if err := checkKind(d); err != nil {
		return nil, err
	}
	tensors, keys := d.uint64(), d.uint64()
	if tensors > mostTensors || keys > mostKeys {
		return nil, fmt.Errorf("it claims %d tensors and %d keys, and the limits are %d and %d", tensors, keys, mostTensors, mostKeys)
	}
	metadata, err := readMetadata(d, keys)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(d, tensors)
	if err != nil {
		return nil, err
	}
	alignment := uint32(32)
	if value, ok := metadata["general.alignment"]; ok {
		alignment, _ = value.(uint32)
		if bits.OnesCount32(alignment) != 1 {
			return nil, fmt.Errorf("general.alignment must be a power of two, as a uint32, but is the %T %.20s", value, fmt.Sprint(value))
		}
	}
	f := &File{Metadata: metadata}
	f.Tensors, err = locate(entries, io.NewSectionReader(r, 0, size), uint64(d.position), uint64(alignment))
	if err != nil {
		return nil, err
	}
	return f, nil
}

// checkKind reads the magic number and the version, and names what people have in place of a model.
func checkKind(d *decoder) error {
	start, err := d.r.Peek(9)
	if err != nil && err != io.EOF {
		return err
	}
	switch start := string(start); {
	case strings.HasPrefix(start, "GGUF"):
	case start == "":
		return errors.New("the file is empty")
	case strings.HasPrefix(start, "version "):
		return errors.New(`this is not a GGUF file, but looks like a Git LFS pointer; run "git lfs pull"`)
	case strings.HasPrefix(start, "<"):
		return errors.New("this is not a GGUF file, but looks like a web page")
	case slices.ContainsFunc([]string{"lmgg", "fmgg", "tjgg"}, func(magic string) bool { return strings.HasPrefix(start, magic) }):
		return errors.New("this is not a GGUF file, but one in the older GGML format")
	default:
		return errors.New("this is not a GGUF file; for safetensors, name the model's folder")
	}
	d.uint32()
	switch version := d.uint32(); {
	case d.err != nil:
		return d.err
	case version != 0 && version&0xffff == 0:
		return errors.New("this is a big-endian GGUF file; only little-endian ones work")
	case version != 2 && version != 3:
		return fmt.Errorf("unsupported GGUF version %d; only 2 and 3 work", version)
	}
	return nil
}

func readMetadata(d *decoder, count uint64) (map[string]any, error) {
	metadata := map[string]any{}
	for range count {
		key := d.string()
		if d.err != nil {
			break
		}
		if _, repeated := metadata[key]; repeated {
			return nil, fmt.Errorf("the key %.100q appears twice", key)
		}
		metadata[key] = d.value(d.uint32())
		if d.err != nil {
			return nil, fmt.Errorf("the value of %.100q: %w", key, d.err)
		}
	}
	return metadata, d.err
}

func readEntries(d *decoder, count uint64) ([]entry, error) {
	var entries []entry
	seen := map[string]bool{}
	for range count {
		name, dimensions := d.string(), d.uint32()
		if dimensions > mostDimensions {
			return nil, fmt.Errorf("tensor %.100q has %d dimensions, and the limit is %d", name, dimensions, mostDimensions)
		}
		e := entry{Tensor: Tensor{Name: name, Shape: make([]int64, dimensions)}}
		for i := range slices.Backward(e.Shape) {
			e.Shape[i] = int64(d.uint64())
		}
		e.Format = quant.Format(d.uint32())
		e.offset = d.uint64()
		if d.err != nil {
			return nil, d.err
		}
		if seen[name] {
			return nil, fmt.Errorf("two tensors are named %.100q", name)
		}
		seen[name] = true
		if err := e.measure(); err != nil {
			return nil, fmt.Errorf("tensor %.100q %w", name, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// measure sets the size from the shape and the format.
func (e *entry) measure() error {
	b := blockOf(e.Format)
	if b.elements == 0 {
		return fmt.Errorf("has the unknown format %d", uint32(e.Format))
	}
	const mostElements = math.MaxInt64 / 8 // no format takes more than 8 bytes for each
	elements, row := int64(1), int64(1)
	for _, n := range e.Shape {
		if n < 0 || n > 0 && elements > mostElements/n {
			return fmt.Errorf("has the impossible shape %v", e.Shape)
		}
		elements, row = elements*n, n
	}
	if row%int64(b.elements) != 0 {
		return fmt.Errorf("has rows of %d, which are not whole %s blocks of %d", row, b.name, b.elements)
	}
	e.size = uint64(elements / int64(b.elements) * int64(b.bytes))
	return nil
}

// locate gives each tensor its bytes. As in llama.cpp, they must follow each other with only padding between.
func locate(entries []entry, file *io.SectionReader, headerSize, alignment uint64) ([]Tensor, error) {
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size))
	})
	align := func(n uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }
	start := align(headerSize)
	available := uint64(max(file.Size()-int64(start), 0))
	tensors := make([]Tensor, len(entries))
	var end uint64
	for i, e := range entries {
		switch {
		case e.offset > available || e.size > available-e.offset:
			return nil, fmt.Errorf("the file is truncated: tensor %.100q ends past its %d bytes", e.Name, file.Size())
		case e.offset < end:
			return nil, fmt.Errorf("the file is inconsistent: tensor %.100q overlaps the one before", e.Name)
		case e.offset != align(end):
			return nil, fmt.Errorf("the file is inconsistent: tensor %.100q doesn't start where the one before ends", e.Name)
		}
		e.Data = io.NewSectionReader(file, int64(start+e.offset), int64(e.size))
		tensors[i], end = e.Tensor, e.offset+e.size
	}
	return tensors, nil
}
