// Package safetensors reads and writes checkpoints without holding them in memory.
//
// A file is a little-endian uint64, a JSON header of that length, and the tensors' bytes end to end.
// Any bytes give a File or an error, in time and memory proportional to the header's size. A header may have
// 100,000,000 bytes, as in Python's safetensors.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hilo/hilo/infer/internal/files"
)

const (
	lengthSize    = 8
	maxHeaderSize = 100_000_000 // what the reference implementation accepts
	metadataKey   = "__metadata__"
)

// A Tensor is a named array whose bytes are read on demand.
type Tensor struct {
	Name  string
	DType DType
	Shape []int64
	Data  io.ReaderAt // Size bytes, counted from the tensor's first
}

// Len returns the number of elements.
func (t Tensor) Len() int64 {
	n := int64(1)
	for _, dim := range t.Shape {
		n *= dim
	}
	return n
}

// Size returns the number of bytes.
func (t Tensor) Size() int64 { return t.Len() * int64(t.DType.Bits()) / 8 }

// Pieces reads the tensor through buffer, and calls use on each piece. A buffer whose length is a
// multiple of 8 never splits a Convertible element.
func (t Tensor) Pieces(buffer []byte, use func(piece []byte) error) error {
	if len(buffer) == 0 {
		return errors.New("safetensors.Tensor.Pieces: the buffer is empty")
	}
	data := io.NewSectionReader(t.Data, 0, t.Size())
	for left := t.Size(); left > 0; left -= int64(len(buffer)) {
		piece := buffer[:min(left, int64(len(buffer)))]
		if _, err := io.ReadFull(data, piece); err != nil {
			return fmt.Errorf("reading tensor %q: %w", t.Name, err)
		}
		if err := use(piece); err != nil {
			return err
		}
	}
	return nil
}

// A File is an open checkpoint whose header has been checked against its size. It is safe for concurrent reading.
type File struct {
	Metadata map[string]string
	Tensors  []Tensor // in the order of their bytes

	closer io.Closer
}

// entry is a tensor as the header describes it.
type entry struct {
	name    string
	DType   DType   `json:"dtype"`
	Shape   []int64 `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// Open opens a file on disk, as [Read] does.
func Open(path string) (*File, error) { return OpenFS(files.Disk, path) }

// OpenFS is Open in a file system, such as an embed.FS.
func OpenFS(fsys fs.FS, name string) (*File, error) {
	file, err := files.Open(fsys, name)
	if err != nil {
		return nil, err
	}
	f, err := Read(file, file.Size())
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.closer = file
	return f, nil
}

// Read reads the header of a file of that size. It fails unless the tensors cover the rest of the file exactly.
// r must stay open while tensors are read.
func Read(r io.ReaderAt, size int64) (*File, error) {
	f := new(File)
	if err := f.index(r, size); err != nil {
		return nil, err
	}
	return f, nil
}

// Close closes what Open or OpenFS opened.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

func (f *File) index(file io.ReaderAt, size int64) error {
	header, err := readHeader(io.NewSectionReader(file, 0, size), size)
	if err != nil {
		return err
	}
	entries, err := parseHeader(header, &f.Metadata)
	if err != nil {
		return fmt.Errorf("bad header: %w", err)
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Offsets[0], b.Offsets[0]), cmp.Compare(a.Offsets[1], b.Offsets[1]))
	})
	start, end := lengthSize+int64(len(header)), int64(0)
	for _, e := range entries {
		switch {
		case e.Offsets[0] < end:
			return fmt.Errorf("tensor %q overlaps the one before it", e.name)
		case e.Offsets[0] > end:
			return fmt.Errorf("a gap of %d bytes precedes tensor %q", e.Offsets[0]-end, e.name)
		case e.Offsets[1] > size-start:
			return fmt.Errorf("truncated: tensor %q ends at byte %d of the data, but there are only %d",
				e.name, e.Offsets[1], size-start)
		}
		f.Tensors = append(f.Tensors, Tensor{e.name, e.DType, e.Shape, io.NewSectionReader(file, start+end, e.Offsets[1]-end)})
		end = e.Offsets[1]
	}
	if extra := size - start - end; extra > 0 {
		return fmt.Errorf("oversized: %d bytes follow the last tensor", extra)
	}
	return nil
}

func readHeader(file io.Reader, size int64) ([]byte, error) {
	if size < lengthSize {
		return nil, fmt.Errorf("truncated: %d bytes are too few for a safetensors file", size)
	}
	var prefix [lengthSize]byte
	if _, err := io.ReadFull(file, prefix[:]); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > maxHeaderSize {
		return nil, fmt.Errorf("not a safetensors file: %s", diagnose(prefix[:], length))
	}
	if int64(length) > size-lengthSize {
		return nil, fmt.Errorf("truncated: the header has %d bytes, but only %d follow", length, size-lengthSize)
	}
	header := make([]byte, length)
	_, err := io.ReadFull(file, header)
	return header, err
}

// diagnose names the files that people have in place of a checkpoint.
func diagnose(prefix []byte, length uint64) string {
	switch {
	case bytes.HasPrefix(prefix, []byte("version ")):
		return `it looks like a Git LFS pointer; run "git lfs pull"`
	case bytes.HasPrefix(prefix, []byte("PK\x03\x04")):
		return "it is a zip archive, perhaps a PyTorch checkpoint"
	case bytes.HasPrefix(prefix, []byte("GGUF")):
		return "it is a GGUF file"
	}
	return fmt.Sprintf("it claims a header of %d bytes, and the limit is %d", length, maxHeaderSize)
}

// parseHeader walks the keys one by one, since decoding into a map would hide a repeated name.
func parseHeader(header []byte, metadata *map[string]string) ([]entry, error) {
	if !utf8.Valid(header) {
		return nil, errors.New("it is not UTF-8")
	}
	if err := json.Unmarshal(header, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(header))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	var entries []entry
	seen := map[string]bool{}
	for decoder.More() {
		key, _ := decoder.Token() // valid JSON, so a string
		e := entry{name: key.(string)}
		if seen[e.name] {
			return nil, fmt.Errorf("%q appears twice", e.name)
		}
		seen[e.name] = true
		if e.name == metadataKey {
			if err := decoder.Decode(metadata); err != nil {
				return nil, fmt.Errorf("metadata must map strings to strings: %w", err)
			}
			continue
		}
		if err := cmp.Or(decoder.Decode(&e), e.check()); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", e.name, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (e *entry) check() error {
	bits, err := countBits(e.DType, e.Shape)
	switch {
	case err != nil:
		return err
	case e.Shape == nil:
		return errors.New("no shape")
	case len(e.Offsets) != 2 || e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0]:
		return fmt.Errorf("data_offsets %s are not a start and an end", brief(e.Offsets))
	}
	if size := e.Offsets[1] - e.Offsets[0]; bits%8 != 0 || bits/8 != size {
		return fmt.Errorf("%s %s needs %d bits, but data_offsets give it %d bytes", e.DType, brief(e.Shape), bits, size)
	}
	return nil
}

// countBits returns the size of a tensor, if there can be such a one.
func countBits(dtype DType, shape []int64) (int64, error) {
	bits := int64(dtype.Bits())
	if bits == 0 {
		return 0, fmt.Errorf("unknown dtype %.100q", dtype)
	}
	for _, dim := range shape {
		if dim < 0 || dim > 0 && bits > math.MaxInt64/dim {
			return 0, fmt.Errorf("impossible shape %s", brief(shape))
		}
		bits *= dim
	}
	return bits, nil
}

// brief shortens a list for a message.
func brief(list []int64) string {
	if len(list) > 8 {
		return fmt.Sprintf("%v and %d more", list[:8], len(list)-8)
	}
	return fmt.Sprint(list)
}
