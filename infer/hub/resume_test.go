package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

// A largeHub serves one file of random bytes, and notes the range of each request for them.
type largeHub struct {
	content []byte
	mutex   sync.Mutex
	ranges  []string
}

// startLargeHub cuts each reply after so many bytes.
func startLargeHub(t *testing.T, cut int) *largeHub {
	h := &largeHub{content: make([]byte, 1<<20)}
	rand.NewChaCha8([32]byte{}).Read(h.content)
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(h.content))
	useHub(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("Etag", tag)
		if r.Method == http.MethodGet {
			h.mutex.Lock()
			h.ranges = append(h.ranges, r.Header.Get("Range"))
			h.mutex.Unlock()
		}
		http.ServeContent(&cutWriter{w, cut}, r, "weights", time.Time{}, bytes.NewReader(h.content))
	}))
	return h
}

type cutWriter struct {
	http.ResponseWriter
	left int
}

func (w *cutWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	w.left -= n
	if n < len(p) {
		err = errors.New("cut")
	}
	return n, err
}

// fetch downloads the file and checks it.
func (h *largeHub) fetch(ctx context.Context, progress func(Progress)) error {
	m, err := Open("owner/model", Options{Progress: progress})
	if err != nil {
		return err
	}
	path, err := m.Path(ctx, "weights")
	if err != nil {
		return err
	}
	if got, err := os.ReadFile(path); !bytes.Equal(got, h.content) {
		return errors.Join(errors.New("wrong content"), err)
	}
	return nil
}

func (h *largeHub) takeRanges() []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	ranges := h.ranges
	h.ranges = nil
	return ranges
}

func partials(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(os.Getenv("HF_HOME"), "hub", "*", "blobs", "*"))
	modeltest.Must(t, err)
	return paths
}

func TestProgressRenewsTheTries(t *testing.T) {
	h := startLargeHub(t, 64<<10)
	var done []int64
	modeltest.Must(t, h.fetch(t.Context(), func(p Progress) {
		done = append(done, p.Done)
		if p != (Progress{Model: "owner/model", File: "weights", Done: p.Done, Total: 1 << 20}) {
			t.Errorf("got %+v", p)
		}
	}))
	if ranges := h.takeRanges(); len(ranges) != 16 || ranges[15] != "bytes=983040-" {
		t.Errorf("asked for %q", ranges)
	}
	if done[0] != 0 || !slices.IsSorted(done) || done[len(done)-1] != 1<<20 || len(partials(t)) > 0 {
		t.Errorf("reported %v, and left %v", done, partials(t))
	}
}

func TestLaterRunResumes(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func([]byte) []byte
		want  []string
	}{
		"as it was left": {func(b []byte) []byte { return b }, []string{"bytes=524288-"}},
		"damaged":        {func(b []byte) []byte { return make([]byte, len(b)) }, []string{"bytes=524288-", "", "bytes=524288-"}},
		"too long":       {func(b []byte) []byte { return bytes.Repeat(b, 3) }, []string{"", "bytes=524288-"}},
	} {
		h := startLargeHub(t, 512<<10)
		// A copy that is taken halfway is what a killed process leaves.
		killed := t.TempDir()
		modeltest.Must(t, h.fetch(t.Context(), func(p Progress) {
			if p.Done == 512<<10 {
				modeltest.Must(t, os.CopyFS(killed, os.DirFS(os.Getenv("HF_HOME"))))
			}
		}))
		t.Setenv("HF_HOME", killed)
		left, err := os.ReadFile(partials(t)[0])
		modeltest.Must(t, err)
		modeltest.Write(t, partials(t)[0], string(c.spoil(left)))
		h.takeRanges()
		modeltest.Must(t, h.fetch(t.Context(), nil))
		if ranges := h.takeRanges(); !slices.Equal(ranges, c.want) {
			t.Errorf("%s: asked for %q", name, ranges)
		}
	}
}

func TestCancelKeepsWhatCame(t *testing.T) {
	h := startLargeHub(t, 512<<10)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := h.fetch(ctx, func(p Progress) {
		if p.Done == 512<<10 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	modeltest.Must(t, h.fetch(t.Context(), nil))
	if ranges := h.takeRanges(); !slices.Equal(ranges, []string{"", "bytes=524288-"}) {
		t.Errorf("asked for %q", ranges)
	}
}

func TestConcurrentCallersShareADownload(t *testing.T) {
	h := startLargeHub(t, 1<<20)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if err := h.fetch(t.Context(), nil); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if ranges := h.takeRanges(); len(ranges) != 1 {
		t.Errorf("the file was fetched %d times", len(ranges))
	}
}

func rateLimit(header, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	startFaultyHub(t, true, "GET", 1, rateLimit("RateLimit", `"resolvers";r=0;t=1`))
	start := time.Now()
	if got, err := read(t, "owner/model", "config.json"); got != content || time.Since(start) < time.Second {
		t.Errorf("%q, %v, after %v", got, err, time.Since(start))
	}
	startFaultyHub(t, true, "HEAD", 1, rateLimit("Retry-After", "86400"))
	_, err := read(t, "owner/model", "config.json")
	modeltest.Refused(t, err, "429", "wait for 24h")
}

func TestLongWaitIsAnnouncedAndCanBeCancelled(t *testing.T) {
	for _, method := range []string{"HEAD", "GET"} {
		for header, value := range map[string]string{"RateLimit": `"api";r=9;t=7, "resolvers"; r=0; t=300`, "Retry-After": "300"} {
			startFaultyHub(t, true, method, 1, rateLimit(header, value))
			ctx, cancel := context.WithCancel(t.Context())
			m, err := Open("owner/model", Options{Progress: func(p Progress) {
				if p.Wait == 5*time.Minute {
					cancel()
				}
			}})
			modeltest.Must(t, err)
			if _, err := m.Path(ctx, "config.json"); !errors.Is(err, context.Canceled) {
				t.Errorf("%s with %s: got %v", method, header, err)
			}
			cancel()
		}
	}
}
