package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	iterations = 1000
	oldestLLVM = 22
)

var (
	triples = map[string]string{"arm64": "aarch64", "amd64": "x86_64"}

	label    = regexp.MustCompile(`(?m)^\w+:$`)
	branch   = regexp.MustCompile(`(?m)^(\t(?:J[A-Z]+|B[A-Z]{0,2}|[CT]BN?Z) (?:.*, )?\s*)\w+$`)
	hexBytes = regexp.MustCompile(`(?m)^\t0x[0-9a-f]{4}((?: [0-9a-f]{2})+)  `)
)

// source cuts the loop out of its file. The model follows no branch, so all get one target.
func (l loop) source() (string, error) {
	file, err := os.ReadFile(filepath.Join("..", l.file))
	if err != nil {
		return "", err
	}
	_, text, _ := strings.Cut(string(file), "TEXT ·"+l.function+"(")
	text, _, _ = strings.Cut(text, "TEXT ·")
	if l.within != "" {
		_, text, _ = strings.Cut(text, "\n"+l.within+":\n")
	}
	start := regexp.MustCompile(`\n(` + l.from + `(?:_\d+)?):\n`).FindStringSubmatch(text)
	if start == nil {
		return "", fmt.Errorf("%s has no label %s", l.function, l.from)
	}
	_, text, _ = strings.Cut(text, start[0])
	text, _, found := strings.Cut(text, "\n"+cmp.Or(l.to, "after_"+start[1])+":\n")
	if back := regexp.MustCompile(`\t\w+\s+` + start[1] + `\n`).FindStringIndex(text); !found && back != nil {
		text, found = text[:back[1]], true // A loop that nothing jumps past has no label after it.
	}
	if !found {
		return "", fmt.Errorf("%s has no such labels", l.function)
	}
	return "TEXT ·f(SB), 516, $0\ntop:\n" + branch.ReplaceAllString(label.ReplaceAllString(text, ""), "${1}top") + "\n", nil // NOSPLIT|NOFRAME
}

func output(input string, env []string, name string, args ...string) (string, error) {
	command := exec.Command(name, args...)
	var complaints strings.Builder
	command.Stdin, command.Stderr, command.Env = strings.NewReader(input), &complaints, append(os.Environ(), env...)
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", name, err, &complaints, text)
	}
	return string(text), nil
}

// checkLLVM refuses an old llvm-mca, which takes the Neoverse CPUs' names and silently models another core.
func checkLLVM() error {
	about, err := output("", nil, "llvm-mca", "--version")
	if err != nil {
		return err
	}
	_, version, _ := strings.Cut(about, "LLVM version ")
	major, _, _ := strings.Cut(version, ".")
	if n, _ := strconv.Atoi(major); n < oldestLLVM {
		return fmt.Errorf("llvm-mca on the PATH is version %q, and these CPUs need %d or later", major, oldestLLVM)
	}
	return nil
}

// translate turns Go's assembly into LLVM's, by way of machine code.
func translate(arch, source string) (string, error) {
	dir, err := os.MkdirTemp("", "estimate")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "loop.s")
	if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
		return "", err
	}
	listing, err := output("", []string{"GOARCH=" + arch}, "go", "tool", "asm", "-S", "-p", "p", "-o", path+".o", path)
	if err != nil {
		return "", err
	}
	var code strings.Builder
	for _, line := range hexBytes.FindAllStringSubmatch(listing, -1) {
		code.WriteString(strings.ReplaceAll(line[1], " ", " 0x"))
	}
	text, err := output(code.String(), nil, "llvm-mc", "--disassemble", "-triple="+triples[arch], "-mcpu="+cpus[arch][0])
	return strings.ReplaceAll(text, "\tudf\t#0\n", ""), err // the function's padding
}

// model returns the figure that the pattern finds in llvm-mca's summary.
func model(arch, cpu, text, pattern string) (float64, error) {
	summary, err := output(text, nil, "llvm-mca", "-mtriple="+triples[arch], "-mcpu="+cpu, fmt.Sprint("-iterations=", iterations))
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(pattern).FindStringSubmatch(summary)
	if match == nil {
		return 0, fmt.Errorf("llvm-mca printed nothing like %s", pattern)
	}
	return strconv.ParseFloat(match[1], 64)
}
