package main

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/hilo/hilo"
)

//go:embed native
var nativeSources embed.FS

// bare is a kernel of native/bare.c. Here and below, args are ints and buffers.
func (b *bench) bare(kernel string, args ...any) peer {
	s := b.nativeServer("bare loops", func() *server { return b.compile("bare.c", nil, "-pthread") })
	return yardstick("bare", b.nativePeer("bare", s, kernel, args))
}

func (b *bench) readBandwidth(memory any, bytes int) peer {
	b.countBytes(float64(bytes))
	return yardstick("read bandwidth", fastest(b.bare("read1", memory, bytes), b.bare("read4", memory, bytes)))
}

// bareMove reads x and writes dst in the fastest of a few ways. dst is empty, as long as x, four times that, or a quarter.
func (b *bench) bareMove(dst, x []float32, threads int) peer {
	var ways []peer
	for _, way := range []struct{ streams, ahead int }{{1, 0}, {1, 2048}, {2, 1024}} {
		ways = append(ways, b.bare("move", dst, 4*len(dst), x, 4*len(x), way.streams, way.ahead, threads))
		b.markOtherWork()
	}
	return yardstick("a bare move", fastest(ways[0], ways[1:]...))
}

func (b *bench) sleef(kernel string, args ...any) peer {
	s := b.nativeServer("SLEEF", func() *server { return b.compile("sleef.c", nil, "-lsleef") })
	return b.nativePeer("SLEEF", s, kernel, args)
}

// openBLAS is the faster of the system's build and the one that numpy ships.
func (b *bench) openBLAS(kernel string, args ...any) peer {
	system := b.nativeServer("system OpenBLAS", func() *server {
		return b.compile("openblas.c", nil, "-lopenblas")
	})
	numpy := b.nativeServer("numpy's OpenBLAS", func() *server {
		path, err := b.askPython(pythonRequest{Op: "openblas"})
		if err != nil {
			return &server{err: err}
		}
		return b.compile("openblas.c", environWithoutCoreType(), "-DNUMPY_BUILD", path, "-Wl,-rpath,"+filepath.Dir(path))
	})
	return fastest(b.nativePeer("OpenBLAS", system, kernel, args), b.nativePeer("OpenBLAS", numpy, kernel, args))
}

func (l *lab) nativeServer(name string, start func() *server) *server {
	return l.server(name, func() *server {
		s := start()
		version, err := s.ask("version")
		l.noteVersion(name, version, err)
		return s
	})
}

func (b *bench) nativePeer(name string, s *server, kernel string, args []any) peer {
	var words string
	for _, arg := range args {
		if v := reflect.ValueOf(arg); v.Kind() == reflect.Slice {
			arg = v.Pointer() - reflect.ValueOf(b.arena).Pointer()
		}
		words += fmt.Sprintf(" %d", arg)
	}
	return peer{name: name, nanoseconds: b.newTimer(func(calls int) (time.Duration, error) {
		return s.askTime(fmt.Sprintf("%s %d%s", kernel, calls, words))
	}).result}
}

var compilerComplaint = regexp.MustCompile(`(error: |cannot find ).*`)

// compile builds one of the C programs for this CPU, at hilo's vector width, and starts it.
// A nil env is this process's own.
func (l *lab) compile(source string, env []string, flags ...string) *server {
	dir, err := os.MkdirTemp("", "peers")
	if err != nil {
		return &server{err: err}
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, nativeSources); err != nil {
		return &server{err: err}
	}
	target := "-march=native"
	if runtime.GOARCH == "arm64" {
		target = "-mcpu=native"
	}
	lanes := cmp.Or(map[string]int{"avx2": 8, "avx512": 16}[hilo.ActiveTier().String()], 4)
	program := filepath.Join(dir, strings.TrimSuffix(source, ".c"))
	args := []string{"-O3", target, "-falign-loops=64", fmt.Sprint("-DLANES=", lanes), "-o", program, source, "serve.c"}
	cc := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), append(append(args, flags...), "-lm")...)
	cc.Dir = filepath.Join(dir, "native")
	if output, err := cc.CombinedOutput(); err != nil {
		return missingServer(fmt.Errorf("compiling %s: %s", source, cmp.Or(string(compilerComplaint.Find(output)), err.Error())))
	}
	return l.startServer(env, program)
}
