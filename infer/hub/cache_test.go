package hub

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

// fill writes files to the cache of owner/model, as another program would.
func fill(t *testing.T, files map[string]string) {
	files["refs/main"] = commit
	files["snapshots/"+commit+"/config.json"] = content
	for name, text := range files {
		modeltest.Write(t, filepath.Join(os.Getenv("HF_HOME"), "hub", "models--owner--model", name), text)
	}
}

// obstacles has the ways in which the hub can't be asked, by what the error should then say.
var obstacles = map[string]func(*testing.T, *httptest.Server){
	"HF_HUB_OFFLINE":       func(t *testing.T, _ *httptest.Server) { t.Setenv("HF_HUB_OFFLINE", "1") },
	"TRANSFORMERS_OFFLINE": func(t *testing.T, _ *httptest.Server) { t.Setenv("TRANSFORMERS_OFFLINE", "Yes") },
	"refused":              func(_ *testing.T, hub *httptest.Server) { hub.Close() },
	"503":                  func(t *testing.T, _ *httptest.Server) { t.Setenv("HF_ENDPOINT", serve(t, status(503)).URL) },
	"401":                  func(t *testing.T, _ *httptest.Server) { t.Setenv("HF_ENDPOINT", serve(t, status(401)).URL) },
	"web page":             func(t *testing.T, _ *httptest.Server) { t.Setenv("HF_ENDPOINT", serve(t, loginPage).URL) },
	"doesn't answer": func(t *testing.T, _ *httptest.Server) {
		t.Setenv("HF_ENDPOINT", serve(t, silent).URL)
		t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.05")
	},
	"407": func(t *testing.T, _ *httptest.Server) { useProxy(t, status(407)) },
	"Forbidden": func(t *testing.T, hub *httptest.Server) {
		t.Setenv("HF_ENDPOINT", "https://"+hub.Listener.Addr().String()) // so the proxy refuses a tunnel
		useProxy(t, status(403))
	},
}

// useProxy does what HTTPS_PROXY would. That is read only once, and never applies to this machine's own addresses.
func useProxy(t *testing.T, handler http.HandlerFunc) {
	address, err := url.Parse(serve(t, handler).URL)
	modeltest.Must(t, err)
	usual := network
	network = usual.Clone()
	network.Proxy = http.ProxyURL(address)
	t.Cleanup(func() { network = usual })
}

func TestCachedModelNeedsNoHub(t *testing.T) {
	for want, obstruct := range obstacles {
		t.Run(want, func(t *testing.T) {
			h := startHub(t)
			check := func() {
				for file, want := range map[string]string{"config.json": content, "folder/weights": "weights"} {
					if got, err := read(t, "owner/model", file); got != want {
						t.Errorf("%s: %q, %v", file, got, err)
					}
				}
				for _, file := range []string{"absent.json", "absent-from-mirror.json"} {
					if _, err := read(t, "owner/model", file); !errors.Is(err, fs.ErrNotExist) || Optional(err) != nil {
						t.Errorf("%s: %v", file, err)
					}
				}
			}
			check()
			obstruct(t, h.Server)
			check()
		})
	}
}

func TestNotKnownIsNotAbsent(t *testing.T) {
	for want, obstruct := range obstacles {
		t.Run(want, func(t *testing.T) {
			h := startHub(t)
			fill(t, map[string]string{})
			obstruct(t, h.Server)
			m, err := Open("owner/model", Options{})
			modeltest.Must(t, err)
			_, viaPath := m.Path(t.Context(), "modules.json")
			_, viaFS := fs.ReadFile(m.FS(t.Context()), "modules.json")
			for _, err := range []error{viaPath, viaFS} {
				modeltest.Refused(t, Optional(err), "modules.json of owner/model is not in the cache", want)
				if !errors.Is(err, ErrNotCached) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%v has the wrong kind", err)
				}
			}
		})
	}
}

func TestOneOutageIsWaitedForOnce(t *testing.T) {
	requests := 0
	useHub(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests++
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	fill(t, map[string]string{})
	m, err := Open("owner/model", Options{})
	modeltest.Must(t, err)
	for _, file := range []string{"a", "b", "c"} {
		_, err := m.Path(t.Context(), file)
		modeltest.Refused(t, err, "503")
	}
	if requests != 2 {
		t.Errorf("%d requests were made", requests)
	}
}

func TestOthersCachesAreUnderstood(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a mark, from transformers or an older hilo": {".no_exist/" + commit + "/modules.json": ""},
		"a listing, from snapshot_download": {
			"trees/" + commit + ".json": `{"format_version": 1, "files": {"config.json": {"size": 42}, "weights": {"size": 7}}}`,
		},
	} {
		h := startHub(t)
		fill(t, files)
		got, _ := read(t, "owner/model", "config.json")
		if _, err := read(t, "owner/model", "modules.json"); got != content || !errors.Is(err, fs.ErrNotExist) || h.requests.Load() > 0 {
			t.Errorf("%s: %q, %v, after %d requests", name, got, err, h.requests.Load())
		}
		if got, err := read(t, "owner/model", "weights"); got != "weights" {
			t.Errorf("%s: a file that isn't cached yet gave %q, %v", name, got, err)
		}
	}
}

func TestMirrorMayLackTheFirstFile(t *testing.T) {
	startHub(t)
	if _, err := read(t, "owner/model", "absent-from-mirror.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	useHub(t, serve(t, status(404)))
	_, err := read(t, "owner/model", "modules.json")
	modeltest.Refused(t, Optional(err), "no such public model")
}

func TestVariablesPlaceTheCache(t *testing.T) {
	h := startHub(t)
	for _, c := range []struct {
		variables map[string]string
		want      string
	}{
		{map[string]string{}, ".cache/huggingface/hub"},
		{map[string]string{"XDG_CACHE_HOME": "~/xdg"}, "xdg/huggingface/hub"},
		{map[string]string{"HF_HOME": "~/hf", "XDG_CACHE_HOME": "~/xdg"}, "hf/hub"},
		{map[string]string{"HF_HOME": "~"}, "hub"},
		{map[string]string{"HF_HOME": "$HOME/${PLACE}/$NOT_SET_HERE", "PLACE": "data"}, "data/$NOT_SET_HERE/hub"},
		{map[string]string{"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HOME": "~/hf"}, "old"},
		{map[string]string{"HF_HUB_CACHE": "~/new", "HUGGINGFACE_HUB_CACHE": "~/old"}, "new"},
		{map[string]string{"HF_HUB_OFFLINE": "0", "TRANSFORMERS_OFFLINE": "1"}, ".cache/huggingface/hub"},
	} {
		useHub(t, h.Server)
		home := t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("USERPROFILE", home)
		t.Setenv("HF_HOME", "")
		for name, value := range c.variables {
			t.Setenv(name, value)
		}
		m, err := Open("owner/model", Options{})
		modeltest.Must(t, err)
		got, err := m.Path(t.Context(), "config.json")
		if want := filepath.Join(home, c.want, "models--owner--model", "snapshots", commit, "config.json"); got != want {
			t.Errorf("%v: got %q, %v; want %q", c.variables, got, err, want)
		}
	}
}
