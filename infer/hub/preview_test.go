package hub

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// previewOf serves one file, named large. get answers the requests for its bytes, which it counts from 1.
func previewOf(t *testing.T, content []byte, get func(n int32, w http.ResponseWriter, r *http.Request)) (m *Model, snapshot string) {
	var gets atomic.Int32
	snapshot = useHub(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		switch {
		case path.Base(r.URL.Path) != "large":
			w.Header().Set("X-Error-Code", "EntryNotFound")
			http.NotFound(w, r)
		case r.Method == http.MethodHead:
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		default:
			get(gets.Add(1), w, r)
		}
	}))
	m, err := Open("owner/model", Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m, snapshot
}

func noise(n int) []byte {
	content := make([]byte, n)
	rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func serveBytes(w http.ResponseWriter, r *http.Request, content []byte) {
	http.ServeContent(w, r, "large", time.Time{}, bytes.NewReader(content))
}

func TestPreviewFetchesOnlyWhatIsRead(t *testing.T) {
	content, ranges := noise(8<<20), make(chan string, 9)
	m, snapshot := previewOf(t, content, func(_ int32, w http.ResponseWriter, r *http.Request) {
		ranges <- r.Header.Get("Range")
		serveBytes(w, r, content)
	})
	file, err := m.Preview(t.Context()).Open("large")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if info, _ := file.Stat(); info.Size() != int64(len(content)) || !info.Mode().IsRegular() {
		t.Errorf("the file is %v", fs.FormatFileInfo(info))
	}
	start, end := make([]byte, 2<<20), make([]byte, 9)
	if _, err := io.ReadFull(file, start); err != nil || !bytes.HasPrefix(content, start) {
		t.Errorf("the start is wrong: %v", err)
	}
	if n, err := file.(io.ReaderAt).ReadAt(end, int64(len(content)-5)); n != 5 || err != io.EOF || !bytes.HasSuffix(content, end[:n]) {
		t.Errorf("the end has %d bytes: %v", n, err)
	}
	var asked []string
	for len(ranges) > 0 {
		asked = append(asked, <-ranges)
	}
	if got := strings.Join(asked, " "); got != "bytes=0-1048575 bytes=1048576-3145727 bytes=8388603-8388607" {
		t.Errorf("asked for %s", got)
	}
	if left, _ := os.ReadDir(snapshot); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestPreviewMeetsFaults(t *testing.T) {
	content := noise(1<<20 + 999)
	for name, c := range map[string]struct {
		get  func(n int32, w http.ResponseWriter, r *http.Request)
		want string
	}{
		"no ranges": {get: func(_ int32, w http.ResponseWriter, _ *http.Request) { w.Write(content) }},
		"busy, and then cut": {get: func(n int32, w http.ResponseWriter, r *http.Request) {
			switch n {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 2:
				w.Header().Set("Content-Length", strconv.Itoa(len(content)))
				w.Write(content[:5000])
			default:
				serveBytes(w, r, content)
			}
		}},
		"too short":  {func(_ int32, w http.ResponseWriter, _ *http.Request) { w.Write(content[:99]) }, "downloading large of owner/model"},
		"a web page": {func(_ int32, w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<html>") }, "web page"},
		"gated": {func(_ int32, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Error-Code", "GatedRepo")
			w.WriteHeader(http.StatusForbidden)
		}, "accept its terms"},
	} {
		m, _ := previewOf(t, content, c.get)
		got, err := fs.ReadFile(m.Preview(t.Context()), "large")
		right := err == nil && bytes.Equal(got, content)
		if c.want != "" {
			right = err != nil && strings.Contains(err.Error(), c.want)
		}
		if !right {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
}

func TestPreviewAgreesWithFS(t *testing.T) {
	content := noise(99)
	m, _ := previewOf(t, content, func(n int32, w http.ResponseWriter, r *http.Request) {
		if n > 1 {
			t.Error("a cached file was fetched again")
		}
		serveBytes(w, r, content)
	})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Preview(cancelled).Open("large"); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	for name, want := range map[string]error{"absent": fs.ErrNotExist, "../large": fs.ErrInvalid} {
		if _, err := m.Preview(t.Context()).Stat(name); !errors.Is(err, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, files := range []fs.FS{m.FS(t.Context()), m.Preview(t.Context())} {
		if got, err := fs.ReadFile(files, "large"); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%d bytes, %v", len(got), err)
		}
	}
}
