package atomicfile

import (
	"os"
	"strings"
	"testing"
)

func TestCheckWritableLeavesNoTrace(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("old", []byte("precious"), 0o644); err != nil {
		t.Fatal(err)
	}
	for path, writable := range map[string]bool{
		"new": true, "old": true, "nodir/x": false, "old/x": false, ".": false, "new/": false, strings.Repeat("n", 300): false,
	} {
		if err := CheckWritable(path); (err == nil) != writable {
			t.Errorf("%s: %v", path, err)
		}
	}
	entries, _ := os.ReadDir(".")
	if content, _ := os.ReadFile("old"); len(entries) != 1 || string(content) != "precious" {
		t.Errorf("left %v, with %q", entries, content)
	}
}
