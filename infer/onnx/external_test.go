package onnx_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// externalModel adds two external floats to x.
func externalModel(entries ...string) string {
	return modelOf(inputX, initializer(vector("w", tensor.Float32, 2), external(entries...)), node("Add", "x w -> y"), output("y"))
}

func link(t *testing.T, target, path string) {
	t.Helper()
	modeltest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	if err := os.Symlink(target, path); err != nil {
		t.Skip("needs symbolic links:", err)
	}
}

func TestExternalData(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	for _, path := range []string{"model/data/w", "outside", "model-2/w"} {
		modeltest.Write(t, path, raw[float32](10, 20, 30))
	}
	modeltest.Write(t, "model/pointer", "version https://git-lfs.github.com/spec/v1\n")
	link(t, "data/w", "model/relative")
	link(t, filepath.Join(root, "model/data/w"), "model/absolute")
	link(t, "../outside", "model/escape")
	link(t, "../model-2", "model/sibling")
	link(t, "model", "alias")

	open := func(entries ...string) (*onnx.Model, error) {
		modeltest.Write(t, "model/m.onnx", externalModel(entries...))
		return onnx.Open("alias/m.onnx", onnx.Options{})
	}
	for _, location := range []string{"data/w", "./data/w", "relative", "absolute"} {
		model, err := open("location", location, "offset", "4", "length", "8")
		modeltest.Must(t, err)
		gives(t, model, someX, []float32{21, 28})
		if files := model.Metadata().ExternalFiles; len(files) != 1 || filepath.Base(files[0]) != "w" {
			t.Errorf("the external files are %q", files)
		}
		model.Close()
	}
	for _, test := range [][]string{
		{"outside the model's folder", "../outside"},
		{"outside the model's folder", "data/../../outside"},
		{"outside the model's folder", filepath.Join(root, "outside")},
		{"outside the model's folder", ""},
		{"through a link", "escape"},
		{"through a link", "sibling/w"},
		{"not a regular file", "data"},
		{`external data "missing"`, "missing"},
		{"may be truncated", "data/w", "offset", "8"},
		{"may be truncated", "data/w", "offset", "9223372036854775807"},
		{"Git LFS pointer", "pointer", "offset", "4096"},
		{`the offset "-4"`, "data/w", "offset", "-4"},
		{`the length "all"`, "data/w", "length", "all"},
		{"12 bytes, where 8 are needed", "data/w", "length", "12"},
	} {
		_, err := open(slices.Concat([]string{"location"}, test[1:])...)
		modeltest.Refused(t, err, "alias/m.onnx", `the tensor "w"`, test[0])
	}
}

func TestExternalDataInHuggingFacesCache(t *testing.T) {
	for folder, isCache := range map[string]bool{"blobs": true, "private": false} {
		t.Chdir(t.TempDir())
		modeltest.Write(t, folder+"/1", externalModel("location", "model.data"))
		modeltest.Write(t, folder+"/2", raw[float32](10, 20))
		link(t, "../../"+folder+"/1", "snapshots/main/model.onnx")
		link(t, "../../"+folder+"/2", "snapshots/main/model.data")
		modeltest.Write(t, "snapshots/main/copy.onnx", externalModel("location", "model.data"))

		_, err := onnx.Open("snapshots/main/copy.onnx", onnx.Options{})
		modeltest.Refused(t, err, "through a link")
		model, err := onnx.Open("snapshots/main/model.onnx", onnx.Options{})
		if !isCache {
			modeltest.Refused(t, err, "through a link")
			continue
		}
		modeltest.Must(t, err)
		modeltest.Must(t, os.RemoveAll(folder))
		gives(t, model, someX, []float32{11, 18})
		model.Close()
	}
}

func TestSharedExternalDataCountsAgainstTheLimit(t *testing.T) {
	t.Chdir(t.TempDir())
	modeltest.Write(t, "w", string(make([]byte, 1000)))
	var parts []string
	for _, name := range []string{"a", "b", "c"} {
		parts = append(parts, initializer(vector(name, tensor.Uint8, 1000), external("location", "w")), output(name))
	}
	modeltest.Write(t, "m.onnx", modelOf(parts...))
	_, err := onnx.Open("m.onnx", onnx.Options{MemoryLimit: 1999})
	modeltest.Refused(t, err, `the tensor "c"`, "memory limit of 1999")
	model, err := onnx.Open("m.onnx", onnx.Options{MemoryLimit: 2000})
	modeltest.Must(t, err)
	model.Close()
}
