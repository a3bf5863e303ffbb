package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/hilo/hilo"
)

func describeMachine() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // without it, the architecture has to do
	field := func(name string) string {
		if match := regexp.MustCompile(`(?m)^` + name + `\s*: (.*)`).FindSubmatch(info); match != nil {
			return string(match[1])
		}
		return ""
	}
	cpu := runtime.GOARCH
	if name := field("model name"); name != "" {
		cpu = name
	}
	// A virtual machine's name for its CPU often hides the generation.
	if family := field("cpu family"); family != "" {
		cpu += fmt.Sprintf(" (family %s, model %s)", family, field("model"))
	}
	return fmt.Sprintf("%s, tier %v, %s", cpu, hilo.ActiveTier(), runtime.Version())
}

var goPeers = map[string]string{
	"github.com/viterin/vek":       "vek",
	"github.com/tphakala/simd":     "tphakala/simd",
	"github.com/x448/float16":      "x448/float16",
	"github.com/weaviate/weaviate": "Weaviate",
	"gonum.org/v1/gonum":           "gonum",
}

func goVersions() []string {
	var versions []string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if name, ok := goPeers[module.Path]; ok {
				versions = append(versions, name+" "+strings.TrimPrefix(module.Version, "v"))
			}
		}
	}
	return versions
}
