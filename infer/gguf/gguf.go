// Package gguf reads the model files of llama.cpp: versions 2 and 3, little-endian, whole or split.
//
// Opening a file reads its header and checks it against the file's size. A tensor's bytes are read on demand.
// Any bytes give a File or an error, in time and memory proportional to the header's size.
//
// A header may have 256 MiB, 65,536 keys, 1,048,576 tensors of up to 4 dimensions, and arrays nested 8 deep.
// The format is described in docs/gguf.md of the ggml project.
package gguf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/hilo/hilo/infer/internal/files"
	"github.com/hilo/hilo/quant"
)

// A File is a model's metadata and tensors. It is safe for concurrent reading, through ReadAt.
type File struct {
	Name string // as given to Open or OpenFS

	// Metadata has each value in the file's own type: an integer of 8 to 64 bits, float32, float64, bool,
	// string, or a slice of one of those. An array of arrays is an []any.
	Metadata map[string]any
	Tensors  []Tensor // in the order of their bytes

	closers []io.Closer
}

// A Tensor is a named array that lies within its file.
type Tensor struct {
	Name   string
	Format quant.Format // may be one that package quant lacks
	Shape  []int64      // the slowest index first, as in safetensors; the file has them the other way round
	Data   *io.SectionReader
}

// Open opens a file on disk. Given any part of a split model, it opens them all.
func Open(path string) (*File, error) { return OpenFS(files.Disk, path) }

// OpenFS is Open in a file system, such as an embed.FS.
func OpenFS(fsys fs.FS, name string) (*File, error) {
	f, err := openPart(fsys, name)
	if err != nil {
		return nil, err
	}
	if !f.isPart() {
		return f, nil
	}
	f.Close()
	return openSplit(fsys, name)
}

// Read reads a file of that size from r, which must stay open while tensors are read. It refuses a part of a split model.
func Read(r io.ReaderAt, size int64) (*File, error) {
	f, err := parse(r, size)
	if err != nil {
		return nil, err
	}
	if f.isPart() {
		return nil, errors.New("this is one part of a split model; Open and OpenFS find the others")
	}
	return f, nil
}

func openPart(fsys fs.FS, name string) (*File, error) {
	file, err := files.Open(fsys, name)
	if err != nil {
		return nil, err
	}
	f, err := parse(file, file.Size())
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.Name, f.closers = name, []io.Closer{file}
	return f, nil
}

// Close closes what Open or OpenFS opened. Metadata stays valid.
func (f *File) Close() error {
	var err error
	for _, file := range f.closers {
		err = errors.Join(err, file.Close())
	}
	f.closers = nil
	return err
}

// Has reports whether there is a tensor of that name.
func (f *File) Has(tensor string) bool {
	return slices.ContainsFunc(f.Tensors, func(t Tensor) bool { return t.Name == tensor })
}
