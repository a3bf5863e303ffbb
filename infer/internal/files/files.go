// Package files opens a file for reading at any offset, on disk or in an fs.FS.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrNotCached is hub.ErrNotCached, for packages that take an fs.FS and need no HTTP client.
var ErrNotCached = errors.New("not in the cache")

// Disk is an fs.FS that takes the operating system's paths, absolute ones too.
var Disk fs.FS = disk{}

type disk struct{}

func (disk) Open(path string) (fs.File, error)     { return os.Open(path) }
func (disk) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// A File has the size that it had when it was opened.
type File struct {
	*io.SectionReader
	io.Closer
}

// Open opens a regular file. One that can only be read in order, as in a zip archive, is copied to memory.
func Open(fsys fs.FS, name string) (File, error) {
	info, err := fs.Stat(fsys, name) // first, since opening a pipe would wait for its writer
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := fsys.Open(name)
	if err != nil {
		return File{}, err
	}
	if r, ok := file.(io.ReaderAt); ok {
		return File{io.NewSectionReader(r, 0, info.Size()), file}, nil
	}
	data, err := io.ReadAll(file)
	if err != nil {
		file.Close()
		return File{}, fmt.Errorf("reading %s: %w", name, err)
	}
	return File{io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), file}, nil
}
