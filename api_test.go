package hilo_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the exported names to testdata/api.txt")

const modulePath = "github.com/hilo/hilo"

var kernelPackages = []string{"", "/ann", "/conv", "/fallback", "/half", "/linalg", "/nn", "/quant", "/vec", "/vmath"}

var inferPackages = []string{"/infer", "/infer/gguf", "/infer/hub", "/infer/onnx", "/infer/safetensors", "/infer/tokenizer"}

// goTool runs the go command. The tests that need it skip under -short, which emulators use.
func goTool(t *testing.T, args ...string) string {
	if testing.Short() {
		t.Skip("needs the go command")
	}
	command := exec.Command("go", args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go %v: %v", args, err)
	}
	return string(output)
}

// TestExportedNames holds the public packages to testdata/api.txt, so that no change passes unseen.
func TestExportedNames(t *testing.T) {
	const record = "testdata/api.txt"
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(goTool(t, "list", "-export", "-f", "{{.Export}}", path)))
	})
	var current []string
	for _, dir := range slices.Concat(kernelPackages, inferPackages) {
		p, err := imports.Import(modulePath + dir)
		if err != nil {
			t.Fatal(err)
		}
		current = append(current, describePackage(p)...)
	}
	slices.Sort(current)
	if *update {
		if err := os.WriteFile(record, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			t.Errorf("gone or changed; put the upgrade step in CHANGELOG.md, and record with -update: %s", line)
		}
	}
	for _, line := range current {
		if !slices.Contains(recorded, line) {
			t.Errorf("new; record it with -update: %s", line)
		}
	}
}

func describePackage(p *types.Package) (lines []string) {
	short := func(p *types.Package) string { return p.Name() }
	for _, name := range p.Scope().Names() {
		object := p.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		line := types.ObjectString(object, short)
		if constant, ok := object.(*types.Const); ok {
			line += " = " + constant.Val().ExactString()
		}
		if named, ok := object.Type().(*types.Named); ok && named.Obj() == object {
			for method := range named.Methods() {
				if method.Exported() {
					lines = append(lines, types.ObjectString(method, short))
				}
			}
			if structure, ok := named.Underlying().(*types.Struct); ok {
				line, _, _ = strings.Cut(line, "{")
				for i := range structure.NumFields() {
					if field := structure.Field(i); field.Exported() {
						lines = append(lines, fmt.Sprintf("field %s.%s.%s %s, number %d", p.Name(), name, field.Name(), types.TypeString(field.Type(), short), i))
					}
				}
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func build(t *testing.T, name string) string {
	program := filepath.Join(t.TempDir(), name+".exe")
	goTool(t, "build", "-o", program, "./testdata/"+name)
	return program
}

func TestUnknownSettingIsReportedOnce(t *testing.T) {
	command := exec.Command(build(t, "minimal"))
	command.Env = append(os.Environ(), "HILO_TIER=sse9", "HILO_EXTENSIONS=maybe")
	output, err := command.CombinedOutput()
	if err != nil || strings.Count(string(output), `HILO_TIER="sse9"`) != 1 || strings.Count(string(output), `HILO_EXTENSIONS="maybe"`) != 1 || !strings.HasSuffix(string(output), "\n4\n") {
		t.Errorf("the program printed %q, and ended with %v", output, err)
	}
}

func TestLinkerDropsWhatIsNotCalled(t *testing.T) {
	symbols := goTool(t, "tool", "nm", build(t, "minimal"))
	if !strings.Contains(symbols, "hilo.reduceFMax[") {
		t.Error("the program lacks the one function that it calls")
	}
	for _, unused := range []string{
		"hilo.reduceFMaxF64", "hilo.reduceFMaxF16", "hilo.reduceFMin", "hilo.convert", "vmath.mapLog", "vmath.mapExpF16",
		"product.Multiply", "nn.init", "vmath.init", "poly.init", "half.init",
	} {
		if strings.Contains(symbols, unused) {
			t.Errorf("the program holds %s", unused)
		}
	}
	symbols = goTool(t, "tool", "nm", build(t, "floats"))
	if !strings.Contains(symbols, "product.Multiply[") || strings.Contains(symbols, "Blocks") || strings.Contains(symbols, "block.init") || strings.Contains(symbols, "tier.init") {
		t.Error("a program that multiplies only floats lacks that kernel, holds the quantized ones, or builds a table")
	}
}
