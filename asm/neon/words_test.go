package neon

import (
	"encoding/binary"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The GNU assembler reads each WORD's comment, and must arrive at the same word.
// It refuses one that the function's target lacks.
func TestWordsMatchTheirComments(t *testing.T) {
	const tools, baseline = "aarch64-linux-gnu-", "armv8-a"
	word := regexp.MustCompile(`WORD \$(0x.*)`)
	if _, err := exec.LookPath(tools + "as"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs binutils-aarch64-linux-gnu")
	}
	root, _ := filepath.Glob("../../*_arm64.s")
	below, _ := filepath.Glob("../../*/*_arm64.s")
	internal, _ := filepath.Glob("../../internal/*/*_arm64.s")
	found := map[string]string{} // the oldest architecture that uses each word
	for _, path := range slices.Concat(root, below, internal) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for function := range strings.SplitSeq(string(text), "TEXT ·") {
			name, _, _ := strings.Cut(function, "(")
			arch := baseline
			if strings.HasSuffix(name, "NEONDot") {
				arch = "armv8.2-a+dotprod"
			}
			for _, match := range word.FindAllStringSubmatch(function, -1) {
				if found[match[1]] != baseline {
					found[match[1]] = arch
				}
			}
		}
	}
	lines := slices.Sorted(maps.Keys(found))
	if len(lines) == 0 {
		t.Fatal("found no words")
	}
	var source strings.Builder
	for _, line := range lines {
		_, comment, _ := strings.Cut(line, " // ")
		source.WriteString(".arch " + found[line] + "\n" + comment + "\n")
	}
	object := filepath.Join(t.TempDir(), "words")
	assemble := exec.Command(tools+"as", "-o", object)
	assemble.Stdin = strings.NewReader(source.String())
	for _, command := range []*exec.Cmd{assemble, exec.Command(tools+"objcopy", "-O", "binary", object)} {
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
	encoded, err := os.ReadFile(object)
	if err != nil || len(encoded) != 4*len(lines) {
		t.Fatalf("%d bytes for %d lines: %v", len(encoded), len(lines), err)
	}
	for i, line := range lines {
		word, _ := strconv.ParseUint(strings.Fields(line)[0], 0, 32)
		if want := binary.LittleEndian.Uint32(encoded[4*i:]); uint32(word) != want {
			t.Errorf("%s: the assembler gives %#08x", line, want)
		}
	}
}
