package wire

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A folder finds a model's external data, and nothing outside the folder that has the model.
type folder struct {
	model string               // its path
	found map[string]*dataFile // by location
	files map[string]*dataFile // by real path
}

// A dataFile is opened for each tensor, since a model may have thousands of them.
type dataFile struct {
	root, name string // with no links
	size       int64
}

func (c *constants) externalFiller(entries map[string]string, size int64) (filler, error) {
	location := entries["location"]
	if c.folder == nil {
		return nil, fmt.Errorf("its data is external, in %.200q, so the model must be opened by its path", location)
	}
	known := len(c.folder.files)
	file, err := c.folder.find(location)
	if err != nil {
		return nil, fmt.Errorf("its external data %.200q: %w", location, err)
	}
	offset, offsetErr := strconv.ParseInt(cmp.Or(entries["offset"], "0"), 10, 64)
	length, lengthErr := strconv.ParseInt(cmp.Or(entries["length"], "0"), 10, 64)
	switch {
	case offsetErr != nil || lengthErr != nil || offset < 0:
		return nil, fmt.Errorf("its external data has the offset %.40q and the length %.40q", entries["offset"], entries["length"])
	case length != 0 && length != size:
		return nil, fmt.Errorf("its external data has %d bytes, where %d are needed", length, size)
	case size > file.size-offset:
		return nil, fmt.Errorf("it needs %d bytes from %d on, but %.200q has %d: %s", size, offset, location, file.size, file.whyShort())
	}
	if len(c.folder.files) > known {
		c.excess -= file.size
	}
	c.addExcess(size)
	return func(dst *tensor.Tensor) error {
		opened, err := os.OpenInRoot(file.root, file.name)
		if err != nil {
			return err
		}
		defer opened.Close()
		return readElements(dst, opened, offset)
	}, nil
}

var errOutside = errors.New("it is outside the model's folder")

func (f *folder) find(location string) (*dataFile, error) {
	if file := f.found[location]; file != nil {
		return file, nil
	}
	if !filepath.IsLocal(location) {
		return nil, errOutside
	}
	parent, _ := filepath.Split(f.model) // Dir would take "link/.." for ".".
	root, err := realPath(parent + ".")
	if err != nil {
		return nil, err
	}
	path, err := filepath.EvalSymlinks(filepath.Join(root, location))
	if err != nil {
		return nil, err
	}
	if f.sharesBlobs(path) {
		root = filepath.Dir(path)
	}
	name, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%w, through a link", errOutside)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if f.files[path] == nil {
		f.files[path] = &dataFile{root, name, info.Size()}
	}
	f.found[location] = f.files[path]
	return f.files[path], nil
}

// sharesBlobs is for Hugging Face's cache, where all of a model's files are links into one folder named blobs.
// The model really lies there, so a file beside it is still within its folder.
func (f *folder) sharesBlobs(path string) bool {
	model, err := realPath(f.model)
	blobs := filepath.Dir(model)
	return err == nil && filepath.Base(blobs) == "blobs" && filepath.Dir(path) == blobs
}

// realPath returns an absolute path with no links.
func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		working, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = working + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

func (d *dataFile) whyShort() string {
	if opened, err := os.OpenInRoot(d.root, d.name); err == nil {
		defer opened.Close()
		if other := recognize(opened, d.size); other != "" {
			return "it is " + other
		}
	}
	return "it may be truncated"
}
