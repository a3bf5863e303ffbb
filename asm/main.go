// Asm generates hilo's assembly, with the Go functions that call it. Run it
// through go generate in the library's root, or here with the names of the
// packages wanted: go run . vmath
package main

import (
	"bytes"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/hilo/hilo/asm/emit"
	"github.com/hilo/hilo/asm/kernels"
)

func main() {
	log.SetFlags(0)
	packages, wanted := kernels.All(), os.Args[1:]
	var names []string
	for _, p := range packages {
		names = append(names, p.Name)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			log.Fatalf("asm: no package is named %q; the names are %v", name, names)
		}
	}
	for _, p := range packages {
		if len(wanted) > 0 && !slices.Contains(wanted, p.Name) {
			continue
		}
		files, err := emit.Files(p)
		if err == nil {
			err = replaceGenerated(filepath.Join("..", p.Dir), files)
		}
		if err != nil {
			log.Fatalf("asm: package %s: %v", p.Name, err)
		}
	}
}

// replaceGenerated writes the files, and removes any other that this program once wrote.
func replaceGenerated(dir string, files map[string][]byte) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || files[entry.Name()] != nil {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(path)
		if err == nil && bytes.HasPrefix(text, []byte(emit.Header)) {
			err = os.Remove(path)
		}
		if err != nil {
			return err
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
