package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputReplacesNoInput(t *testing.T) {
	t.Chdir(t.TempDir())
	const cached = "hub/models--owner--model/snapshots/0/model.safetensors"
	for path := range strings.FieldsSeq(`notes m.gguf s-00001-of-00002.gguf s-00002-of-00002.gguf [m]/config.json [m]/part.safetensors
		[m]/model.safetensors.index.json [m]/2_Dense/model.safetensors [m]/earlier.safetensors ` + cached) {
		os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(`{"weight_map": {"w": "part.safetensors"}}`), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	type outcome struct{ model, output, want string }
	cases := []outcome{
		{"m.gguf", "new", ""},
		{"[m]", "[m]/earlier.safetensors", ""},
		{"m.gguf", "nodir/new", "cannot write"},
		{"m.gguf", "./notes", "same file"},
		{"m.gguf", "m.gguf", "same file"},
		{"s-00001-of-00002.gguf", "s-00002-of-00002.gguf", "same file"},
		{"[m]", "[m]/config.json", "same file"},
		{"[m]", "[m]/part.safetensors", "same file"},
		{"[m]", "[m]/2_Dense/model.safetensors", "same file"},
		{"owner/model", cached, "cached files"},
		{"owner/model/m.gguf", cached, "cached files"},
	}
	if err := os.Symlink(cached, "link"); err != nil {
		t.Log("skipping symbolic links:", err)
	} else {
		cases = append(cases, outcome{"owner/model", "link", "cached files"}, outcome{"link", cached, "same file"})
	}
	for _, c := range cases {
		err := CheckOutput(c.output, c.model, "notes")
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
