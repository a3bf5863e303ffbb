package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hilo/hilo/infer/internal/files"
)

// largestText is four times the largest tokenizer.json in common use.
const largestText = 128 << 20

// ReadFile returns a text file of up to 128 MiB, as UTF-8. The file is in UTF-8, or in what its byte order mark says.
func (m *Model) ReadFile(ctx context.Context, file string) ([]byte, error) {
	path, err := m.Path(ctx, file)
	if err != nil {
		return nil, err
	}
	return readText(m.store(), path)
}

func readText(fsys fs.FS, path string) ([]byte, error) {
	file, err := files.Open(fsys, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size() > largestText {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, file.Size(), largestText)
	}
	data := make([]byte, file.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if !isText(data) {
		return nil, fmt.Errorf("%s:%d: the file is in another encoding or is not a text file; save it as UTF-8", path, firstBadLine(data))
	}
	return data, nil
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

func firstBadLine(data []byte) int {
	number := 1
	for line := range bytes.Lines(data) {
		if !isText(line) {
			break
		}
		number++
	}
	return number
}

// ReadJSON decodes a text file into v.
func (m *Model) ReadJSON(ctx context.Context, file string, v any) error {
	data, err := m.ReadFile(ctx, file)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, v)
	switch syntax, isSyntax := errors.AsType[*json.SyntaxError](err); {
	case err == nil:
		return nil
	case bytes.HasPrefix(data, []byte("version https://")):
		return fmt.Errorf(`%s of %s looks like a Git LFS pointer; run "git lfs pull"`, file, m.Name)
	case len(bytes.TrimSpace(data)) == 0:
		return fmt.Errorf("%s of %s is empty", file, m.Name)
	case isSyntax:
		before := data[:max(syntax.Offset-1, 0)]
		return fmt.Errorf("%s of %s is not JSON: line %d: %w", file, m.Name, 1+bytes.Count(before, []byte("\n")), err)
	}
	return fmt.Errorf("%s of %s: %w", file, m.Name, err)
}
