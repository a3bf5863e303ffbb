package hub

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

func TestWhichTokenIsSent(t *testing.T) {
	var sent atomic.Value
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another port got the token")
		}
		serveContent(w, r)
	})
	hub := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("Authorization"))
		w.Header().Set("X-Repo-Commit", commit)
		http.Redirect(w, r, other.URL, http.StatusFound)
	})
	for _, c := range []struct{ variables, option, want string }{
		{"", "", "Bearer saved"},
		{"HF_TOKEN_PATH=$HF_HOME/second", "", "Bearer second"},
		{"HF_TOKEN_PATH=$HF_HOME/absent", "", ""},
		{"HUGGING_FACE_HUB_TOKEN=old", "", "Bearer old"},
		{"HUGGING_FACE_HUB_TOKEN=old HF_TOKEN=new", "", "Bearer new"},
		{"HF_TOKEN=new", "given", "Bearer given"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN=1", "", ""},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN=true HF_TOKEN=new", "", ""},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN=1", "given", "Bearer given"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN=0", "", "Bearer saved"},
	} {
		useHub(t, hub)
		modeltest.Write(t, filepath.Join(os.Getenv("HF_HOME"), "token"), "\uFEFFsaved\r\n")
		modeltest.Write(t, filepath.Join(os.Getenv("HF_HOME"), "second"), "second")
		for assignment := range strings.FieldsSeq(c.variables) {
			name, value, _ := strings.Cut(assignment, "=")
			t.Setenv(name, value)
		}
		m, err := Open("owner/model", Options{Token: c.option})
		modeltest.Must(t, err)
		if _, err := m.Path(t.Context(), "config.json"); err != nil || sent.Load() != c.want {
			t.Errorf("%s: sent %q, want %q; %v", c.variables, sent.Load(), c.want, err)
		}
	}
}

func TestGatedModelSaysWhatToDo(t *testing.T) {
	hub := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Error-Code", "GatedRepo")
		w.WriteHeader(http.StatusForbidden)
	})
	for _, c := range []struct{ variable, value, want string }{
		{"HF_TOKEN", "", "set HF_TOKEN"},
		{"HF_TOKEN", "secret", "check that your token"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", "unset HF_HUB_DISABLE_IMPLICIT_TOKEN"},
	} {
		useHub(t, hub)
		t.Setenv(c.variable, c.value)
		_, err := read(t, "owner/model", "config.json")
		modeltest.Refused(t, err, "gated: accept its terms at "+hub.URL+"/owner/model", c.want)
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	gone := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	startFaultyHub(t, true, "GET", 99, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, gone.URL+"/file?signature=secret", http.StatusFound)
	})
	t.Setenv("HF_ENDPOINT", strings.Replace(os.Getenv("HF_ENDPOINT"), "//", "//user:secret@", 1))
	for _, token := range []string{"secret", "secret\nsecret"} {
		t.Setenv("HF_TOKEN", token)
		if _, err := read(t, "owner/model", "config.json"); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v", err)
		}
	}
}
