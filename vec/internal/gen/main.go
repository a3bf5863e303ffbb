// Command gen writes package vec's types into the current folder, one file
// each, and their benchmarks, from the templates beside it.
package main

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"
	"text/template"
)

//go:embed *.tmpl
var sources embed.FS

var templates = template.Must(template.ParseFS(sources, "*.tmpl"))

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, source := range files {
		if err := os.WriteFile(name, source, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns each file's source by its name.
func generate() (map[string][]byte, error) {
	var floats []vector
	for _, format := range []string{"Float32", "Float64"} {
		for _, width := range []int{2, 3, 4, 8, 16} {
			floats = append(floats, vector{format, width})
		}
	}
	files := map[string][]byte{}
	var errs []error
	add := func(name, template string, data any) {
		var text bytes.Buffer
		executed := templates.ExecuteTemplate(&text, template, data)
		source, formatted := format.Source(text.Bytes())
		if err := cmp.Or(executed, formatted); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		files[name] = source
	}
	add("bench_test.go", "bench.tmpl", floats)
	for _, v := range append(floats, vector{"Float16", 2}, vector{"BFloat16", 2}) {
		add(strings.ToLower(v.String())+"_gen.go", "vector.tmpl", v)
	}
	return files, errors.Join(errs...)
}
