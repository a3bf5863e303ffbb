package gguf

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// A setting of the wrong type, or a required one that is missing, gives a zero
// value and sets Err. So a model can ask for everything and look at that once.

// Err returns the first error in reading a setting.
func (f *File) Err() error {
	if f.err != nil {
		return fmt.Errorf("%s: %w", f.Name, f.err)
	}
	return nil
}

func (f *File) fail(format string, args ...any) { f.err = cmp.Or(f.err, fmt.Errorf(format, args...)) }

// Setting is the types of single values.
type Setting interface {
	int64 | float64 | bool | string
}

// Get returns a setting, or the fallback if the file has none.
func Get[T Setting](f *File, key string, fallback T) T {
	if f.settings[key] == nil {
		return fallback
	}
	return Need[T](f, key)
}

// Need returns a setting that the file must have.
func Need[T Setting | array](f *File, key string) T {
	f.asked[key] = true
	value, ok := f.settings[key].(T)
	if found := f.settings[key]; found == nil {
		f.fail("the setting %s is missing", key)
	} else if !ok {
		f.fail("the setting %s is %s, but should be %s", key, kind(found), kind(value))
	}
	return value
}

func kind(value any) string {
	return map[string]string{"int64": "an integer", "float64": "a float", "bool": "a truth value", "string": "a text", "gguf.array": "a list"}[fmt.Sprintf("%T", value)]
}

// Unasked lists the settings with that prefix that nothing has read.
func (f *File) Unasked(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.settings)), func(key string) bool { return f.asked[key] || !strings.HasPrefix(key, prefix) })
}

// Has reports whether the file has a tensor.
func (f *File) Has(tensor string) bool {
	return slices.ContainsFunc(f.Tensors, func(t Tensor) bool { return t.Name == tensor })
}

// array is where a list's items lie in the file. The parser has checked their lengths.
type array struct {
	item               string
	count, start, size int64
}

func (f *File) items(key, item string) (io.Reader, array) {
	a := Need[array](f, key)
	if a.item != item {
		f.fail("the setting %s lists %s values, but should list %s", key, a.item, item)
		a = array{}
	}
	return bufio.NewReader(io.NewSectionReader(f.file, a.start, a.size)), a
}

// Strings returns a list of texts. It reads them itself, since the parser trims the spaces off tokens.
func (f *File) Strings(key string) []string {
	r, a := f.items(key, "String")
	list, all := make([]string, a.count), new(strings.Builder)
	all.Grow(int(a.size))
	if _, err := io.CopyN(all, r, a.size); err != nil {
		f.fail("reading %s: %w", key, err)
		return nil
	}
	for i, rest := 0, all.String(); i < len(list); i++ {
		end := 8 + binary.LittleEndian.Uint64([]byte(rest[:8]))
		list[i], rest = rest[8:end], rest[end:]
	}
	return list
}

// Int32s returns a list of integers.
func (f *File) Int32s(key string) []int32 {
	r, a := f.items(key, "Int32")
	list := make([]int32, a.count)
	if err := binary.Read(r, binary.LittleEndian, list); err != nil {
		f.fail("reading %s: %w", key, err)
	}
	return list
}
