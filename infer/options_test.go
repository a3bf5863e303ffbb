package infer_test

import (
	"path/filepath"
	"testing"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/nn"
)

func TestEveryKindOfModelRefusesTheSameMistakes(t *testing.T) {
	folder, closed := t.TempDir(), nn.NewPool(2)
	closed.Close()
	onnxFile := filepath.Join(folder, "model.onnx")
	modeltest.Write(t, onnxFile, "any content")
	for want, c := range map[string]struct {
		name    string
		options infer.Options
	}{
		"Options.Pool is closed": {folder, infer.Options{Pool: closed}},
		`Options.Cache is "q8"`:  {folder, infer.Options{Cache: "q8"}},
		"package infer/onnx":     {name: onnxFile},
		"there is no folder":     {name: filepath.Join(folder, "absent")},
	} {
		_, embedding := infer.OpenEmbedder(t.Context(), c.name, c.options)
		_, reranking := infer.OpenReranker(t.Context(), c.name, c.options)
		_, generating := infer.OpenGenerator(t.Context(), c.name, c.options)
		for _, err := range []error{embedding, reranking, generating} {
			modeltest.Refused(t, err, want)
		}
	}
}
