package infer_test

import (
	"encoding/json"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

// peers/models/record_encoders.py writes the models in testdata/encoders, and their recorded.json.
const encoderData = "testdata/encoders/"

var encoderKinds = []string{"bert", "roberta", "xlm-roberta", "mpnet", "modernbert"}

// A tinyEncoder is a model's files, in a folder called "model".
type tinyEncoder fstest.MapFS

// tinyReranker returns one of the models as it was saved.
func tinyReranker(t testing.TB, kind string) tinyEncoder {
	files, folder := tinyEncoder{}, os.DirFS(encoderData+kind)
	modeltest.Must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		files.with(name, string(data))
		return err
	}))
	return files
}

const encoderModules = `[{"type": "sentence_transformers.models.Transformer", "path": ""},
	{"type": "sentence_transformers.models.Pooling", "path": "pool"}`

// tinyEmbedder adds mean pooling.
func tinyEmbedder(t testing.TB, kind string) tinyEncoder {
	return tinyReranker(t, kind).with("modules.json", encoderModules+"]").with("pool/config.json", "{}")
}

func (m tinyEncoder) with(file, content string) tinyEncoder {
	m["model/"+file] = &fstest.MapFile{Data: []byte(content)}
	return m
}

func (m tinyEncoder) without(file string) tinyEncoder {
	delete(m, "model/"+file)
	return m
}

// setting adds the keys of a JSON object to a file, which need not exist.
func (m tinyEncoder) setting(t testing.TB, file, object string) tinyEncoder {
	values := map[string]json.RawMessage{}
	if old := m["model/"+file]; old != nil {
		modeltest.Must(t, json.Unmarshal(old.Data, &values))
	}
	modeltest.Must(t, json.Unmarshal([]byte(object), &values))
	data, err := json.Marshal(values)
	modeltest.Must(t, err)
	return m.with(file, string(data))
}

func (m tinyEncoder) embedder(t testing.TB, o infer.Options) *infer.Embedder {
	t.Helper()
	o.FS = fstest.MapFS(m)
	e, err := infer.OpenEmbedder(t.Context(), "model", o)
	modeltest.Must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func (m tinyEncoder) reranker(t testing.TB, o infer.Options) *infer.Reranker {
	t.Helper()
	o.FS = fstest.MapFS(m)
	r, err := infer.OpenReranker(t.Context(), "model", o)
	modeltest.Must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func embedAll(t testing.TB, e *infer.Embedder, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := e.EmbedDocuments(t.Context(), texts)
	modeltest.Must(t, err)
	return vectors
}

// encoderTexts returns seeded texts of up to that many words, each of which is a token of every tiny model.
func encoderTexts(count, longest int) []string {
	words, random := strings.Fields("red green blue sky grass is the"), rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		for range random.IntN(longest + 1) {
			texts[i] += " " + words[random.IntN(len(words))]
		}
	}
	return texts
}
