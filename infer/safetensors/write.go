package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/hilo/hilo"
)

// unescaper undoes the two escapes that package json insists on, which would double their size.
var unescaper = strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029")

// WriteHeader starts a file. The caller then writes each tensor's bytes, in the same order.
// Nothing is written if a name, type or shape can't be in a file.
func WriteHeader(w io.Writer, metadata map[string]string, tensors []Tensor) error {
	fields := map[string]any{}
	if metadata != nil {
		fields[metadataKey] = metadata
	}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("the metadata %.100q is not UTF-8", key)
		}
	}
	var offset int64
	for _, t := range tensors {
		if err := t.checkWritable(); err != nil {
			return fmt.Errorf("tensor %q: %w", t.Name, err)
		}
		if fields[t.Name] != nil {
			return fmt.Errorf("the tensor %q appears twice", t.Name)
		}
		shape := append([]int64{}, t.Shape...) // a scalar's is [], never null
		fields[t.Name] = entry{DType: t.DType, Shape: shape, Offsets: []int64{offset, offset + t.Size()}}
		offset += t.Size()
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return err
	}
	header := unescaper.Replace(strings.TrimSuffix(encoded.String(), "\n"))
	header += strings.Repeat(" ", -len(header)&7) // align the data
	if len(header) > maxHeaderSize {
		return fmt.Errorf("the header would have %d bytes, and the limit is %d", len(header), maxHeaderSize)
	}
	_, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...))
	return err
}

func (t Tensor) checkWritable() error {
	bits, err := countBits(t.DType, t.Shape)
	switch {
	case err != nil:
		return err
	case bits%8 != 0:
		return fmt.Errorf("%s %v doesn't fill whole bytes", t.DType, t.Shape)
	case t.Name == metadataKey:
		return errors.New("the name is reserved")
	case !utf8.ValidString(t.Name):
		return errors.New("the name is not UTF-8")
	}
	return nil
}

// NewTensor returns values as an in-memory tensor. It panics unless dtype is Convertible.
func NewTensor[S hilo.Format](name string, dtype DType, values []S, shape ...int64) Tensor {
	data := make([]byte, len(values)*(dtype.Bits()/8))
	Encode(data, values, dtype)
	return Tensor{name, dtype, shape, bytes.NewReader(data)}
}

// Write writes a whole file. metadata may be nil.
func Write(w io.Writer, metadata map[string]string, tensors ...Tensor) error {
	if err := WriteHeader(w, metadata, tensors); err != nil {
		return err
	}
	for _, t := range tensors {
		if _, err := io.CopyN(w, io.NewSectionReader(t.Data, 0, t.Size()), t.Size()); err != nil {
			return fmt.Errorf("copying tensor %q: %w", t.Name, err)
		}
	}
	return nil
}
