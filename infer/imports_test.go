package infer_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

// A kernel that infer needs must be one that anybody's program can call.
func TestInferUsesOnlyThePublicKernels(t *testing.T) {
	const internal = `"github.com/hilo/hilo/internal/`
	files := 0
	modeltest.Must(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, imported := range file.Imports {
			if strings.HasPrefix(imported.Path.Value, internal) {
				t.Errorf("%s imports %s", path, imported.Path.Value)
			}
		}
		return nil
	}))
	if files == 0 {
		t.Error("found no source")
	}
}
