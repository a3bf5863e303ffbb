package infer_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hilo/hilo/infer"
	"github.com/hilo/hilo/infer/internal/modeltest"
	"github.com/hilo/hilo/quant"
)

// A countingWriter adds up the bytes of a server's replies.
type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// serveModel puts owner/model on a hub, with an empty cache. It counts the bytes that are sent.
func serveModel(t *testing.T, files map[string][]byte) *atomic.Int64 {
	sent := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", "0123456789abcdef0123456789abcdef01234567")
		if content, ok := files[path.Base(r.URL.Path)]; ok {
			http.ServeContent(countingWriter{w, sent}, r, "file", time.Time{}, bytes.NewReader(content))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	response, err := server.Client().Head(server.URL)
	if err != nil {
		t.Skip("no loopback network:", err)
	}
	response.Body.Close()
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
	} {
		t.Setenv(name, value)
	}
	return sent
}

func TestWhatIsLackingIsRefusedBeforeItsDownload(t *testing.T) {
	const rows, iq2XS = 1 << 16, 17
	weights := make([]byte, rows*74)
	file := func(settings map[string]any, f quant.Format, cols int64) []byte {
		w := modeltest.GGUFTensor{Name: "token_embd.weight", Format: f, Shape: []int64{rows, cols}, Data: weights}
		return modeltest.GGUF{Settings: settings, Tensors: []modeltest.GGUFTensor{w}}.Bytes()
	}
	architecture := func(name string) map[string]any { return map[string]any{"general.architecture": name} }
	firstPart := map[string]any{"general.architecture": "llama", "split.no": uint16(0), "split.count": uint16(2)}
	for _, c := range []struct {
		name, want string
		files      map[string][]byte
	}{
		{"/m.gguf", "IQ2_XS", map[string][]byte{"m.gguf": file(architecture("llama"), iq2XS, 256)}},
		{"/m.gguf", "mamba", map[string][]byte{"m.gguf": file(architecture("mamba"), quant.F16, 37)}},
		{"/m-00001-of-00002.gguf", "IQ2_XS", map[string][]byte{
			"m-00001-of-00002.gguf": modeltest.GGUF{Settings: firstPart}.Bytes(),
			"m-00002-of-00002.gguf": file(map[string]any{"split.no": uint16(1), "split.count": uint16(2)}, iq2XS, 256),
		}},
		{"", "mamba", map[string][]byte{"config.json": []byte(`{"model_type": "mamba"}`), "model.safetensors": weights}},
		{"", "quantization_config", map[string][]byte{
			"config.json": []byte(`{"model_type": "llama", "quantization_config": {"quant_method": "gptq"}}`), "model.safetensors": weights,
		}},
	} {
		sent := serveModel(t, c.files)
		_, err := infer.OpenGenerator(t.Context(), "owner/model"+c.name, infer.Options{})
		modeltest.Refused(t, err, c.want)
		if sent.Load() > int64(len(weights)/4) {
			t.Errorf("%d bytes were fetched before: %v", sent.Load(), err)
		}
	}
}
