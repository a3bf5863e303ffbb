package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/modeltest"
	"github.com/hilo/hilo/infer/safetensors"
	"github.com/hilo/hilo/nn"
)

const tinyWidth = 32

// tinyModel copies infer's tiny BERT, which reads 150 tokens, and gives it mean pooling.
func tinyModel(t *testing.T) string {
	folder := t.TempDir()
	modeltest.Must(t, os.CopyFS(folder, os.DirFS("../../infer/testdata/encoders/bert")))
	modeltest.Write(t, filepath.Join(folder, "1_Pooling", "config.json"), "{}")
	modeltest.Write(t, filepath.Join(folder, "modules.json"),
		`[{"type": "sentence_transformers.models.Transformer"}, {"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}]`)
	return folder
}

// randomLines returns seeded lines of the tiny model's words.
func randomLines(count int) []string {
	words, random := strings.Fields("red green blue sky grass"), rand.New(rand.NewPCG(1, 2))
	lines := make([]string, count)
	for i := range lines {
		for range 2 + random.IntN(6) {
			lines[i] += " " + words[random.IntN(len(words))]
		}
	}
	return lines
}

// searchAndSave returns what search prints, and the vectors that it saves.
func searchAndSave(t *testing.T, args ...string) (string, safetensors.Tensor, []byte) {
	saved := filepath.Join(t.TempDir(), "vectors")
	printed := modeltest.Output(t, run, append(args, "-save", saved)...)
	file, err := safetensors.Open(saved)
	modeltest.Must(t, err)
	defer file.Close()
	vectors := file.Tensors[len(file.Tensors)-1]
	data := make([]byte, vectors.Size())
	_, err = vectors.Data.ReadAt(data, 0)
	modeltest.Must(t, err)
	return printed, vectors, data
}

func TestSearchRanksAndSaves(t *testing.T) {
	got, saved, _ := searchAndSave(t, textFile(t, "green grass\n\nblue sky\nred"), "blue sky", "-model", tinyModel(t))
	if !strings.HasPrefix(got, " 1.000  3: blue sky\n") || strings.Count(got, "\n") != 3 {
		t.Errorf("got\n%s", got)
	}
	if saved.DType != safetensors.F16 || !slices.Equal(saved.Shape, []int64{3, tinyWidth}) {
		t.Errorf("saved %s %v", saved.DType, saved.Shape)
	}
}

func TestMatchAnywhereInALongLine(t *testing.T) {
	model := tinyModel(t)
	// Each sentence is one piece.
	filler, query := strings.Repeat("red ", pieceTokens-1)+". ", strings.Repeat("blue sky ", pieceTokens/2-1)+"."
	for _, before := range []int{0, 3, textsAtOnce + 5} {
		for _, after := range []int{0, 3} {
			if before+after == 0 {
				continue
			}
			long := strings.Repeat(filler, before) + query + " " + strings.Repeat(filler, after)
			file := textFile(t, "blue sky\n"+strings.Repeat(filler, 4)+"\n"+long+"\nblue sky")
			for form := range indexes {
				got, saved, data := searchAndSave(t, file, query, "-model", model, "-index", form)
				if !strings.HasPrefix(got, " 1.000  3: ") || strings.Count(got, "\n") != 4 {
					t.Errorf("%s, after %d sentences: got %.40q", form, before, got)
				}
				row := len(data) / 4
				if saved.Shape[0] != 4 || !slices.Equal(data[:row], data[3*row:]) {
					t.Errorf("%s: saved %v, in which the first line and the last should be the same", form, saved.Shape)
				}
			}
		}
	}
}

func TestLongLineIsSavedAsTheMeanOfItsPieces(t *testing.T) {
	red, sky := strings.Repeat("red ", pieceTokens-1)+".", strings.Repeat("sky ", pieceTokens-1)+"."
	_, _, data := searchAndSave(t, textFile(t, red+"\n"+sky+"\n"+strings.Repeat(red+" "+sky+" ", 2)), "red", "-model", tinyModel(t))
	rows := make([]float32, 3*tinyWidth)
	safetensors.Decode(rows, data, safetensors.F16)
	want := make([]float32, tinyWidth)
	nn.ColSum(want, hilo.Matrix[float32]{Rows: 2, Cols: tinyWidth, Data: rows})
	nn.Normalize(want, want)
	modeltest.Near(t, rows[2*tinyWidth:], want, 2e-3)
}

func TestLongQueryIsCutWithAWarning(t *testing.T) {
	var stdout, stderr strings.Builder
	modeltest.Must(t, run(t.Context(), []string{"-model", tinyModel(t), textFile(t, "red"), strings.Repeat("sky ", 200)}, &stdout, &stderr))
	if !strings.Contains(stderr.String(), "first 150 tokens of the query") {
		t.Errorf("printed %q", &stderr)
	}
}

func TestEveryIndexFindsTheSameLines(t *testing.T) {
	model, varied := tinyModel(t), randomLines(1200)
	query := varied[1150]
	alike := make([]string, 4096)
	for i := range alike {
		alike[i] = fmt.Sprint("ok ", i) // The numbers are unknown words, so these have one vector.
	}
	for name, lines := range map[string][]string{
		"varied":         varied,
		"one line":       varied[:1],
		"all the same":   slices.Repeat(varied[:1], 300),
		"ok first":       slices.Concat(slices.Repeat([]string{"ok"}, 4096), varied),
		"few that count": slices.Concat(alike, varied[1140:1160]),
	} {
		file := textFile(t, strings.Join(lines, "\n"))
		want := modeltest.Output(t, run, file, query, "-model", model, "-n", "3")
		for form, width := range map[string]int64{"int8": tinyWidth, "bits": 8} {
			got, saved, _ := searchAndSave(t, file, query, "-model", model, "-n", "3", "-index", form)
			if got != want {
				t.Errorf("%s: %s finds\n%sbut f16\n%s", name, form, got, want)
			}
			if saved.DType.Bits() != 8 || !slices.Equal(saved.Shape, []int64{int64(len(lines)), width}) {
				t.Errorf("%s: %s saved %s %v", name, form, saved.DType, saved.Shape)
			}
		}
	}
}

func TestByteIndexClipsNothing(t *testing.T) {
	var vectors []vector
	for _, x := range [][]float32{{1, 0.01}, {1, -0.01}, {1, 0.3}, {-1, 0}} {
		vectors = append(vectors, unitVector(x))
	}
	made, err := newByteIndex(len(vectors), 2, func() ([]vector, error) { return vectors[:2], nil })
	modeltest.Must(t, err)
	x := made.(*byteIndex)
	for _, v := range vectors {
		x.add(v)
	}
	for i, v := range vectors {
		code := x.codes.Row(i)
		modeltest.Near(t, []float32{float32(code[0]) * x.step, float32(code[1]) * x.step}, x.centered(v), x.step)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	model, text := tinyModel(t), textFile(t, "red")
	fails := func(want string, args ...string) {
		t.Helper()
		modeltest.Fails(t.Context(), t, want, run, append([]string{"-model", model}, args...)...)
	}
	fails("lines.txt.absent", text+".absent", "red")
	fails("the query is empty", text, " ")
	fails("f16, int8 or bits", text, "red", "-index", "pq")
	fails("same file", text, "red", "-save", text)
	fails("same file", text, "red", "-save", filepath.Join(model, "model.safetensors"))
	fails("reranker", text, "red", "-model", "../../infer/testdata/encoders/bert")
	// That the model is missing too shows that -save is looked at before the work starts.
	fails("nodir", text, "red", "-save", filepath.Join(t.TempDir(), "nodir", "x"), "-model", t.TempDir())

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	modeltest.Fails(interrupted, t, "canceled", run, "-model", model, text, "red")

	modeltest.Write(t, filepath.Join(model, "config_sentence_transformers.json"), `{"similarity_fn_name": "dot"}`)
	fails("similarity_fn_name", text, "red")
}

func TestRealModelMatchesByMeaning(t *testing.T) {
	modeltest.RequireRealModels(t)
	long := strings.Repeat("The committee reviewed the garden plans and agreed to plant more roses along the path. ", 30)
	for _, lines := range []string{
		"The cat sleeps all day.\nRent is due on the first.\nGo compiles quickly.\n",
		"The cat sleeps all day.\n" + long + "Rent is due on the first.\nGo compiles quickly.\n" + long,
		"The cat sleeps all day.\n" + long + "Rent is due on the first. " + long + "\nGo compiles quickly.\n" + long,
	} {
		if got := modeltest.Output(t, run, "-n", "1", textFile(t, lines), "when do I pay my landlord?"); !strings.Contains(got, "  2: ") {
			t.Errorf("got %.60q", got)
		}
	}
}
