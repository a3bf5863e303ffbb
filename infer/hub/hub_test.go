package hub

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

// requireLoopback skips a test on an emulated machine whose network is down.
func requireLoopback(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Skip("no loopback network:", err)
	}
	defer listener.Close()
	connection, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Skip("no loopback network:", err)
	}
	connection.Close()
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	requireLoopback(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

type testHub struct {
	*httptest.Server
	snapshot string // of owner/model, in an empty cache
	requests atomic.Int32
}

// startHub serves the model owner/model, whose large files come from a second server.
func startHub(t *testing.T) *testHub {
	cdn := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "cut" {
			w.Header().Set("Content-Length", "100")
		}
		io.WriteString(w, path.Base(r.URL.Path))
	})
	h := new(testHub)
	h.Server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		w.Header().Set("X-Repo-Commit", commit)
		switch file := path.Base(r.URL.Path); {
		case !strings.HasPrefix(r.URL.Path, "/owner/model/resolve/"):
			w.WriteHeader(http.StatusUnauthorized)
		case file == "config.json":
			io.WriteString(w, content)
		case file == "busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case file == "weights", file == "damaged", file == "cut":
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("weights"))))
			http.Redirect(w, r, cdn.URL+"/"+file, http.StatusFound)
		case file == "absent-from-mirror.json":
			w.Header().Del("X-Repo-Commit")
			http.NotFound(w, r)
		default:
			w.Header().Set("X-Error-Code", "EntryNotFound")
			http.NotFound(w, r)
		}
	})
	h.snapshot = useHub(t, h.Server)
	return h
}

// useHub points an empty cache at a server, and returns the folder of owner/model's snapshot.
func useHub(t *testing.T, hub *httptest.Server) string {
	firstWait = time.Millisecond
	home := t.TempDir()
	for name := range strings.FieldsSeq(`HF_TOKEN HUGGING_FACE_HUB_TOKEN HF_TOKEN_PATH HF_HUB_DISABLE_IMPLICIT_TOKEN HF_HUB_OFFLINE
		TRANSFORMERS_OFFLINE HF_HUB_CACHE HUGGINGFACE_HUB_CACHE XDG_CACHE_HOME HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_ETAG_TIMEOUT`) {
		t.Setenv(name, "")
	}
	t.Setenv("HF_ENDPOINT", hub.URL+"/")
	t.Setenv("HF_HOME", home)
	return filepath.Join(home, "hub", "models--owner--model", "snapshots", commit)
}

func read(t *testing.T, model, file string) (string, error) {
	m, err := Open(model, Options{})
	if err != nil {
		return "", err
	}
	data, err := m.ReadFile(t.Context(), file)
	return string(data), err
}

func TestFailureLeavesNothingInTheCache(t *testing.T) {
	snapshot := startHub(t).snapshot
	folder := t.TempDir()
	for _, c := range []struct{ model, file, want string }{
		{"owner/other", "config.json", "no such public model"},
		{"owner/model", "busy", "503"},
		{"owner/model", "damaged", "wrong checksum"},
		{"owner/model", "cut", "unexpected EOF"},
		{"owner/model", "../config.json", "outside its folder"},
		{"./absent", "config.json", "there is no folder \"./absent\""},
		{os.Args[0], "config.json", "name the model's folder"},
		{folder, "config.json", "has no config.json"},
	} {
		if _, err := read(t, c.model, c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %s: got %v, want %q", c.file, c.model, err, c.want)
		}
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	if _, err := read(t, "owner/model", "config.json"); err == nil || !strings.Contains(err.Error(), "HF_HUB_OFFLINE") {
		t.Errorf("offline: %v", err)
	}
	if left, _ := os.ReadDir(snapshot); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
