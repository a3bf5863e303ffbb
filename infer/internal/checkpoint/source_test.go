package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/quant"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	index  = `{"metadata": {"total_size": 256}, "weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}`
)

var vectorA, vectorB = modeltest.Random("a", "F32", 32), modeltest.Random("b", "F32", 32)

func sharded(t *testing.T) fstest.MapFS {
	return fstest.MapFS{
		"config.json":                  {Data: []byte("{}")},
		"model.safetensors.index.json": {Data: []byte(index)},
		"1.safetensors":                {Data: modeltest.Safetensors(t, vectorA)},
		"2.safetensors":                {Data: modeltest.Safetensors(t, vectorB)},
	}
}

func checkVectors(t *testing.T, l *Loader) {
	t.Helper()
	if got := slices.Concat(l.Vector(32, "a"), l.Vector(32, "b")); !slices.Equal(got, through(t, quant.F32, vectorA, vectorB)) {
		t.Errorf("got %v, %v", got, l.Err())
	}
}

func TestShardsAndFolders(t *testing.T) {
	files := sharded(t)
	for name, file := range sharded(t) {
		files["2_Dense/"+name] = file
	}
	l := load(t, "./", Options{FS: files})
	checkVectors(t, l)
	sub, err := l.Sub(t.Context(), "2_Dense")
	modeltest.Must(t, err)
	checkVectors(t, sub)
	_, err = l.Sub(t.Context(), "../other")
	modeltest.Refused(t, err, "outside its folder")
}

func TestSourceNamesTheFault(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"adapter_config.json", "{}", "merge it into the weights"},
		{"2.safetensors", "", "has no 2.safetensors"},
		{"2.safetensors", "version https://git-lfs.example/spec/v1", "2.safetensors: not a safetensors file"},
		{"2.safetensors", string(modeltest.Safetensors(t, vectorA)), `two files hold the tensor "a"`},
		{"model.safetensors.index.json", "", "pytorch_model.bin"},
		{"model.safetensors.index.json", "{}", "has no weight_map"},
		{"model.safetensors.index.json", "{", "is not JSON"},
		{"model.safetensors.index.json", `{"weight_map": {"a": "../1.safetensors"}}`, "outside its folder"},
		{"model.safetensors.index.json", `{"weight_map": {"a": ""}}`, "not a regular file"},
	} {
		files := sharded(t)
		files[c.file] = &fstest.MapFile{Data: []byte(c.content)}
		if c.content == "" {
			delete(files, c.file)
		}
		_, err := loadAll(t.Context(), ".", Options{FS: files})
		modeltest.Refused(t, err, c.want)
	}
}

func TestOpenNamesTheFault(t *testing.T) {
	quantized := ggufFS(inGGUF(t, quant.Q8_0, vectorA))
	lacking := ggufFS(modeltest.GGUFTensor{Name: "w", Format: 17, Shape: []int64{256}, Data: make([]byte, 74)})
	for _, c := range []struct {
		name string
		o    Options
		want string
	}{
		{"m.gguf", Options{FS: quantized, Weights: "int8"}, `unknown format "int8"`},
		{"m.gguf", Options{FS: quantized, Weights: "q4_0"}, `"a" is quantized already`},
		{"./m.gguf", Options{FS: lacking}, `"w" has the format IQ2_XS, which hilo lacks`},
		{"owner/model/absent.GGUF", Options{FS: quantized}, "does not exist"},
		{"1.safetensors", Options{FS: sharded(t)}, "name the model's folder"},
		{"owner/model", Options{FS: quantized}, "has no folder"},
	} {
		_, err := Open(t.Context(), c.name, c.o)
		modeltest.Refused(t, err, c.want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, "m.gguf", Options{FS: quantized}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// useHub starts with an empty cache, and returns its folder for owner/model.
func useHub(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	response, err := server.Client().Head(server.URL)
	if err != nil {
		t.Skip("no loopback network:", err)
	}
	response.Body.Close()
	cache := t.TempDir()
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": cache, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
	} {
		t.Setenv(name, value)
	}
	return filepath.Join(cache, "models--owner--model")
}

func TestModelsOnTheHub(t *testing.T) {
	files := sharded(t)
	for i, w := range []modeltest.GGUFTensor{inGGUF(t, quant.F16, vectorA), inGGUF(t, quant.F32, vectorB)} {
		settings := map[string]any{"split.no": uint16(i), "split.count": uint16(2)}
		part := modeltest.GGUF{Settings: settings, Tensors: []modeltest.GGUFTensor{w}}
		files[[]string{"m-00001-of-00002.gguf", "m-00002-of-00002.gguf"}[i]] = &fstest.MapFile{Data: part.Bytes()}
	}
	useHub(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		http.ServeFileFS(w, r, files, path.Base(r.URL.Path))
	})
	var fetched []string
	o := Options{Progress: func(p hub.Progress) {
		if p.Done == p.Total {
			fetched = append(fetched, p.File)
		}
	}}
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		checkVectors(t, load(t, "owner/model", o))
		checkVectors(t, load(t, "owner/model/m-00001-of-00002.gguf", o))
	}
	want := "model.safetensors.index.json 1.safetensors 2.safetensors m-00001-of-00002.gguf m-00002-of-00002.gguf"
	if strings.Join(fetched, " ") != want {
		t.Errorf("fetched %q", fetched)
	}
}

// Such a cache doesn't say that there is no adapter, and no model.safetensors.
func TestCacheWithoutMarksRunsWhileTheHubIsDown(t *testing.T) {
	cache := useHub(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	modeltest.Write(t, filepath.Join(cache, "refs", "main"), commit)
	if _, err := loadAll(t.Context(), "owner/model", Options{}); !errors.Is(err, hub.ErrNotCached) {
		t.Errorf("with no weights: %v", err)
	}
	for name, file := range sharded(t) {
		modeltest.Write(t, filepath.Join(cache, "snapshots", commit, name), string(file.Data))
	}
	checkVectors(t, load(t, "owner/model", Options{}))
}

func TestMistypedPathAsksNoHub(t *testing.T) {
	useHub(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Errorf("the hub was asked for %s", r.URL)
		}
	})
	t.Chdir(t.TempDir())
	modeltest.Write(t, "models/small/m.gguf", "")
	for _, name := range []string{"n.gguf", "other/n.gguf", "models/small/n.gguf", "./other/small/n.gguf", "~/models/n.gguf"} {
		_, err := Open(t.Context(), name, Options{})
		modeltest.Refused(t, err, name)
	}
}

func TestPreviewMustEqualTheDownload(t *testing.T) {
	withSetting := func(value float32) []byte {
		return modeltest.GGUF{Settings: map[string]any{"x": value}, Tensors: []modeltest.GGUFTensor{inGGUF(t, quant.F32, vectorA)}}.Bytes()
	}
	nan := float32(math.NaN())
	for _, previewed := range []float32{nan, 1} {
		useHub(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Repo-Commit", commit)
			content := withSetting(nan)
			if r.Header.Get("Range") != "" {
				content = withSetting(previewed)
			}
			http.ServeContent(w, r, "m.gguf", time.Time{}, bytes.NewReader(content))
		})
		_, err := loadAll(t.Context(), "owner/model/m.gguf", Options{})
		if previewed == 1 {
			modeltest.Refused(t, err, "differs from the download's")
			_, err = loadAll(t.Context(), "owner/model/m.gguf", Options{})
		}
		modeltest.Must(t, err)
	}
}
