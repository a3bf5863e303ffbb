package hub

import (
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const content = `{"hidden_size": 384, "model_type": "bert"}`

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "config.json", time.Time{}, strings.NewReader(content))
}

// startFaultyHub serves content as every file, but lets fault answer the first so many requests of that method.
func startFaultyHub(t *testing.T, tagged bool, method string, times int32, fault http.HandlerFunc) (snapshot string) {
	var seen atomic.Int32
	hub := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		if tagged {
			w.Header().Set("Etag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
		}
		if r.Method == method && seen.Add(1) <= times {
			fault(w, r)
		} else {
			serveContent(w, r)
		}
	})
	return useHub(t, hub)
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	io.WriteString(w, content[:9])
}

func loginPage(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<!DOCTYPE html>") }

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func stall(w http.ResponseWriter, r *http.Request) {
	cutShort(w, r)
	w.(http.Flusher).Flush()
	silent(w, r)
}

func TestPassingFaultsAreRetried(t *testing.T) {
	var cuts atomic.Int32
	for name, c := range map[string]struct {
		method string
		times  int32
		fault  http.HandlerFunc
	}{
		"429": {"HEAD", 1, status(429)}, "503": {"GET", mostTries - 1, status(503)}, "silent": {"HEAD", 1, silent},
		"cut": {"GET", 2, cutShort}, "stalled": {"GET", 1, stall},
		"resumed": {"GET", 99, func(w http.ResponseWriter, r *http.Request) {
			cuts.Add(1)
			if r.Header.Get("Range") == "bytes=9-" {
				serveContent(w, r)
			} else {
				cutShort(w, r)
			}
		}},
	} {
		startFaultyHub(t, true, c.method, c.times, c.fault)
		t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5")
		if got, err := read(t, "owner/model", "config.json"); got != content {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	if cuts.Load() != 2 {
		t.Errorf("resuming took %d requests", cuts.Load())
	}
}

func TestBadRepliesAreNotCached(t *testing.T) {
	reply := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			io.WriteString(w, body)
		}
	}
	for _, c := range []struct {
		tagged       bool
		method, want string
		times        int32
		fault        http.HandlerFunc
	}{
		{true, "HEAD", "has no config.json", 1, status(404)},
		{true, "GET", "404", 1, status(404)},
		{true, "GET", "wrong checksum", 1, reply(strings.ToUpper(content))},
		{false, "GET", "only 9 of", mostTries, reply(content[:9])},
		{false, "GET", "not whole JSON", 1, reply(strings.TrimSuffix(content, "}") + " ")},
		{false, "GET", "web page", 1, reply("<html>" + content[6:])},
		{false, "GET", "longer than", 1, reply(content + content)},
		{true, "GET", "web page", 1, loginPage},
		{true, "GET", "stopped sending", mostTries, stall},
	} {
		startFaultyHub(t, c.tagged, c.method, c.times, c.fault)
		t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.3")
		if _, err := read(t, "owner/model", "config.json"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if got, err := read(t, "owner/model", "config.json"); got != content {
			t.Errorf("after %q, the next run got %q, %v", c.want, got, err)
		}
	}
}
