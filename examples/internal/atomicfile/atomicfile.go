// Package atomicfile writes a file completely or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write has fill write a temporary file, and renames it to path. On any error the temporary file
// is removed, and whatever was at path stays. A replaced file's permissions carry over; a symbolic
// link is itself replaced, not written through.
func Write(path string, fill func(*os.File) error) (err error) {
	old, err := os.Stat(path)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: %w", path, pathError.Err) // such as a name that is too long
	}
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+".partial")
	file, err := os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathError.Err)
	}
	defer func() {
		if err != nil {
			file.Close()
			os.Remove(temporary)
		}
	}()
	if old != nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// CheckDistinct returns an error if writing output would replace input, under whatever name.
func CheckDistinct(input, output string) error {
	in, inErr := os.Stat(input)
	out, outErr := os.Stat(output)
	if inErr == nil && outErr == nil && os.SameFile(in, out) {
		return fmt.Errorf("%s and %s are the same file; choose another name for the output", input, output)
	}
	return nil
}

// CheckWritable returns the error that Write would meet before it calls fill, and leaves no trace.
// A program calls it before its work starts.
func CheckWritable(path string) error {
	enough := errors.New("the file can be written")
	if err := Write(path, func(*os.File) error { return enough }); err != enough {
		return err
	}
	return nil
}
