package tokenizer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

// These are for profiling. peers/models/speed_tokenizer.py compares with Python.
func BenchmarkRealModels(b *testing.B) {
	modeltest.RequireRealModels(b)
	page, err := os.ReadFile("../../docs/architecture.md")
	modeltest.Must(b, err)
	for _, name := range []string{
		"sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
		"HuggingFaceTB/SmolLM2-135M-Instruct",
	} {
		model, err := hub.Open(name, hub.Options{})
		modeltest.Must(b, err)
		files := model.FS(b.Context())
		b.Run("Load/"+filepath.Base(name), func(b *testing.B) {
			for b.Loop() {
				load(b, files, Options{})
			}
		})
		b.Run("Encode/"+filepath.Base(name), func(b *testing.B) {
			words, text := load(b, files, Options{}), string(page)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := words.Encode(text)
				modeltest.Must(b, err)
			}
		})
	}
}
