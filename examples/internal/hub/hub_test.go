package hub

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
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

// startHub serves the model owner/model, and returns its snapshot's folder in an empty cache.
func startHub(t *testing.T) (hub *httptest.Server, snapshot string) {
	requireLoopback(t)
	cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "cut" {
			w.Header().Set("Content-Length", "100")
		}
		io.WriteString(w, path.Base(r.URL.Path))
	}))
	hub = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		switch file := path.Base(r.URL.Path); {
		case !strings.HasPrefix(r.URL.Path, "/owner/model/resolve/") || r.Header.Get("Authorization") != "Bearer test":
			w.WriteHeader(http.StatusUnauthorized)
		case file == "config.json":
			io.WriteString(w, "{}")
		case file == "busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		case file == "weights", file == "damaged", file == "cut":
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("weights"))))
			http.Redirect(w, r, cdn.URL+"/"+file, http.StatusFound)
		default:
			w.Header().Set("X-Error-Code", "EntryNotFound")
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(cdn.Close)
	t.Cleanup(hub.Close)
	return hub, useHub(t, hub)
}

// useHub points an empty cache at a server, and returns the folder of owner/model's snapshot.
func useHub(t *testing.T, hub *httptest.Server) string {
	firstWait = time.Millisecond
	home := t.TempDir()
	for name, value := range map[string]string{
		"HF_ENDPOINT": hub.URL + "/", "HF_HOME": home, "HF_TOKEN": "test", "HF_HUB_CACHE": "", "HF_HUB_OFFLINE": "",
		"HF_TOKEN_PATH": "", "HUGGING_FACE_HUB_TOKEN": "", "HF_HUB_DOWNLOAD_TIMEOUT": "",
	} {
		t.Setenv(name, value)
	}
	return filepath.Join(home, "hub", "models--owner--model", "snapshots", commit)
}

func read(t *testing.T, model, file string) (string, error) {
	m, err := Open(model, io.Discard)
	if err != nil {
		return "", err
	}
	data, err := m.ReadFile(t.Context(), file)
	return string(data), err
}

func TestSecondRunNeedsNoServer(t *testing.T) {
	hub, snapshot := startHub(t)
	for range 2 {
		for _, c := range [][2]string{{"config.json", "{}"}, {"folder/weights", "weights"}} {
			if got, err := read(t, "owner/model", c[0]); got != c[1] || err != nil {
				t.Errorf("%s: %q, %v", c[0], got, err)
			}
		}
		if _, err := read(t, "owner/model", "optional.json"); !errors.Is(err, fs.ErrNotExist) || Optional(err) != nil {
			t.Errorf("an absent file gave %v", err)
		}
		hub.Close()
	}
	if _, err := os.Stat(filepath.Join(snapshot, "config.json")); err != nil {
		t.Error(err)
	}
}

func TestFailureLeavesNothingInTheCache(t *testing.T) {
	_, snapshot := startHub(t)
	folder := t.TempDir()
	for _, c := range []struct{ model, file, want string }{
		{"owner/other", "config.json", "no such public model"},
		{"owner/model", "busy", "503"},
		{"owner/model", "damaged", "wrong checksum"},
		{"owner/model", "cut", "unexpected EOF"},
		{"owner/model", "../config.json", "outside its folder"},
		{"./absent", "config.json", "neither a folder nor a model name"},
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
