// Package docs_test runs the code that the manual shows.
package docs_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheGuideShowsTheExamplesCode(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	code := words(read("decoder_test.go") + read("layers_test.go"))
	blocks := regexp.MustCompile("(?s)```go(.*?)```").FindAllStringSubmatch(read("nn.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("nn.md has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(code, words(block[1])) {
			t.Errorf("nn.md has code that no example runs:%s", block[1])
		}
	}
}
