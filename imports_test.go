package hilo_test

import (
	"slices"
	"strings"
	"testing"
)

// A user's `go mod tidy` also downloads what these packages' tests import, so those count too.
func TestKernelsNeedOnlyTwoModules(t *testing.T) {
	arguments := []string{"list", "-deps", "-test", "-f", "{{with .Module}}{{.Path}}{{end}}"}
	for _, dir := range kernelPackages {
		arguments = append(arguments, "."+dir)
	}
	modules := strings.Fields(goTool(t, arguments...))
	slices.Sort(modules)
	modules = slices.Compact(modules)
	if want := []string{modulePath, "github.com/x448/float16", "golang.org/x/sys"}; !slices.Equal(modules, want) {
		t.Errorf("the kernel packages need %v, want %v", modules, want)
	}
}
