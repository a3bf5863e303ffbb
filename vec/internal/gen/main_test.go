package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join("..", "..", name)); !bytes.Equal(got, want) {
			t.Errorf("%s is stale (read error: %v): run go generate ./vec", name, err)
		}
	}
}
