package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/hilo/hilo/examples/internal/text"
)

// largestText is four times the largest tokenizer.json in common use.
const largestText = 128 << 20

// ReadFile returns a text file's contents, as UTF-8.
func (m *Model) ReadFile(ctx context.Context, file string) ([]byte, error) {
	path, err := m.Path(ctx, file)
	if err != nil {
		return nil, err
	}
	data, err := readText(path)
	if err == nil && file != "tokenizer.json" { // A vocabulary may hold any character.
		err = text.Check(path, 1, data)
	}
	return data, err
}

func readText(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > largestText:
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d", path, info.Size(), largestText)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(text.NewReader(file))
}

// ReadJSON decodes a file into v.
func (m *Model) ReadJSON(ctx context.Context, file string, v any) error {
	data, err := m.ReadFile(ctx, file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s of %s: %w", file, m.Name, err)
	}
	return nil
}
