package infer_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
)

func TestRealEncodersMatchSentenceTransformers(t *testing.T) {
	modeltest.RequireRealModels(t)
	var recorded struct {
		Query   string
		Texts   []string
		Vectors map[string][][]float32 // every 32nd element
		Scores  map[string][]float32
	}
	data, err := os.ReadFile(encoderData + "real.json")
	modeltest.Must(t, err)
	modeltest.Must(t, json.Unmarshal(data, &recorded))
	o := infer.Options{Truncate: true}
	for name, want := range recorded.Vectors {
		e, err := infer.OpenEmbedder(t.Context(), name, o)
		modeltest.Must(t, err)
		for i, vector := range embedAll(t, e, recorded.Texts...) {
			var got []float32
			for elements := range slices.Chunk(vector, 32) {
				got = append(got, elements[0])
			}
			modeltest.Near(t, got, want[i], 1e-4)
		}
		e.Close()
		_, err = infer.OpenReranker(t.Context(), name, o)
		encoderFails(t, err, "OpenEmbedder")
	}
	for name, want := range recorded.Scores {
		r, err := infer.OpenReranker(t.Context(), name, o)
		modeltest.Must(t, err)
		got, err := r.Score(t.Context(), recorded.Query, recorded.Texts)
		modeltest.Must(t, err)
		modeltest.Near(t, got, want, 1e-4)
		r.Close()
		_, err = infer.OpenEmbedder(t.Context(), name, o)
		encoderFails(t, err, "OpenReranker")
	}
}

// BenchmarkEmbedder is for profiles. peers/models/speed_encoders.py has the comparison and its targets.
func BenchmarkEmbedder(b *testing.B) {
	modeltest.RequireRealModels(b)
	words, random := strings.Fields("the river opens a quiet garden for our teacher in winter"), rand.New(rand.NewPCG(1, 2))
	sentences := make([]string, 64)
	for i := range sentences {
		for range 6 + random.IntN(26) {
			sentences[i] += words[random.IntN(len(words))] + " "
		}
	}
	for _, model := range []string{"all-MiniLM-L6-v2", "all-mpnet-base-v2"} {
		for _, weights := range []string{"float32", "q8_0"} {
			for work, texts := range map[string][]string{"sentences": sentences, "query": {"When is the rent due?"}} {
				b.Run(model+"/"+weights+"/"+work, func(b *testing.B) {
					o := infer.Options{Weights: strings.TrimPrefix(weights, "float32")}
					e, err := infer.OpenEmbedder(b.Context(), "sentence-transformers/"+model, o)
					modeltest.Must(b, err)
					defer e.Close()
					b.ReportAllocs()
					for b.Loop() {
						embedAll(b, e, texts...)
					}
					b.ReportMetric(float64(b.N*len(texts))/b.Elapsed().Seconds(), "texts/s")
				})
			}
		}
	}
}
