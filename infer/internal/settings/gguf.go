package settings

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/gguf"
)

// GGUF reads a file's metadata, and remembers which keys were asked for. A setting of the wrong type, or a required
// one that is missing, gives a zero value and sets Err. So a model can ask for everything and look at that once.
type GGUF struct {
	file  *gguf.File
	asked map[string]bool
	err   error
}

// FromGGUF returns a reader that has been asked for nothing yet.
func FromGGUF(file *gguf.File) *GGUF { return &GGUF{file: file, asked: map[string]bool{}} }

// Err returns the first error in reading a setting. It starts with the file's name.
func (g *GGUF) Err() error {
	if g.err != nil && g.file.Name != "" {
		return fmt.Errorf("%s: %w", g.file.Name, g.err)
	}
	return g.err
}

// Value is the types of single settings. Integers and floats of any width are widened.
type Value interface {
	int64 | float64 | bool | string
}

// Get returns a setting, or the fallback if the file has none.
func Get[T Value](g *GGUF, key string, fallback T) T {
	if g.file.Metadata[key] == nil {
		return fallback
	}
	return need[T](g, key)
}

// Need returns a setting that the file must have.
func Need[T Value](g *GGUF, key string) T { return need[T](g, key) }

// Strings returns a list that the file must have. Like the other lists, it is the file's own, and must not be changed.
func (g *GGUF) Strings(key string) []string { return need[[]string](g, key) }

// Int32s returns a list that the file must have.
func (g *GGUF) Int32s(key string) []int32 { return need[[]int32](g, key) }

// Float32s returns a list that the file must have.
func (g *GGUF) Float32s(key string) []float32 { return need[[]float32](g, key) }

// Bools returns a list that the file must have.
func (g *GGUF) Bools(key string) []bool { return need[[]bool](g, key) }

// Ignore accepts a setting that changes no result.
func (g *GGUF) Ignore(key string) { g.asked[key] = true }

func need[T any](g *GGUF, key string) T {
	g.asked[key] = true
	found := widen(g.file.Metadata[key])
	value, ok := found.(T)
	if found == nil {
		g.err = cmp.Or(g.err, fmt.Errorf("the setting %s is missing", key))
	} else if !ok {
		g.err = cmp.Or(g.err, fmt.Errorf("the setting %s is %s, but should be %s", key, kind(found), kind(value)))
	}
	return value
}

func widen(value any) any {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(min(v.Uint(), math.MaxInt64))
	case v.CanFloat():
		return v.Float()
	}
	return value
}

func kind(value any) string {
	switch value.(type) {
	case int64:
		return "an integer"
	case float64:
		return "a float"
	case bool:
		return "a truth value"
	case string:
		return "a text"
	case []any:
		return "a list of lists"
	}
	return "a list of " + strings.TrimPrefix(fmt.Sprintf("%T", value), "[]") + " values"
}

// Unasked lists the settings with that prefix that nothing has read.
func (g *GGUF) Unasked(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.file.Metadata)), func(key string) bool {
		return g.asked[key] || !strings.HasPrefix(key, prefix)
	})
}
