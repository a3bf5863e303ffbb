package hub

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/hilo/hilo/infer/internal/modeltest"
)

func readName(t *testing.T, content string) (string, error) {
	m, err := Open(".", Options{FS: fstest.MapFS{"config.json": {Data: []byte(content)}}})
	modeltest.Must(t, err)
	var config struct{ Name string }
	err = m.ReadJSON(t.Context(), "config.json", &config)
	return config.Name, err
}

func TestJSONAsEditorsSaveIt(t *testing.T) {
	const clean = "{\r\n\t\"name\": \"é🦊\uFFFD\"\r\n}\r\n"
	encode := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(clean)
		modeltest.Must(t, err)
		return text
	}
	little, big := encode(unicode.LittleEndian, unicode.UseBOM), encode(unicode.BigEndian, unicode.UseBOM)
	for _, content := range []string{clean, "\uFEFF" + clean, little, big} {
		if got, err := readName(t, content); got != "é🦊\uFFFD" {
			t.Errorf("%q: %q, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{
		encode(unicode.LittleEndian, unicode.IgnoreBOM): "config.json:1: the file is in another encoding",
		"{\n\"name\": \"\xe9\"}":                        "config.json:2: the file is in another encoding",
		"{\n\"name\": \"a\",\n}":                        "is not JSON: line 3",
		"{\n// a remark\n}":                             "is not JSON: line 2",
		" \n":                                           "is empty",
		"version https://git-lfs.example/spec/v1\n":     "git lfs pull",
	} {
		_, err := readName(t, content)
		modeltest.Refused(t, err, want)
	}
}

func TestFSUsesNeitherDiskNorNetwork(t *testing.T) {
	h := startHub(t)
	files := fstest.MapFS{"owner/model/1_Pooling/config.json": {Data: []byte("{}")}}
	m, err := Open("./owner/model/", Options{FS: files})
	modeltest.Must(t, err)
	modeltest.Must(t, fstest.TestFS(m.FS(t.Context()), "1_Pooling/config.json"))
	if _, err := m.ReadFile(t.Context(), "config.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file gave %v", err)
	}
	for _, name := range []string{"owner/other", t.TempDir()} {
		_, err = Open(name, Options{FS: files})
		modeltest.Refused(t, err, "has no folder")
	}
	if left, _ := os.ReadDir(os.Getenv("HF_HOME")); h.requests.Load() > 0 || len(left) > 0 {
		t.Errorf("%d requests were made, and %v written", h.requests.Load(), left)
	}
}

// A snapshot that was copied out of Python's cache holds links that lead nowhere.
func TestBrokenLinkIsNoAbsence(t *testing.T) {
	folder := t.TempDir()
	if err := os.Symlink("../../blobs/0123", filepath.Join(folder, "modules.json")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	_, err := read(t, folder, "modules.json")
	modeltest.Refused(t, Optional(err), "is a link to")
}
