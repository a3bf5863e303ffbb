package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

//go:embed python/serve.py
var pythonSource string

// A pythonRequest is one line to python/serve.py.
type pythonRequest struct {
	Op      string   `json:"op"`
	Library string   `json:"library"`
	Buffers []buffer `json:"buffers"`
	Code    string   `json:"code"`
	Tiny    bool     `json:"tiny"`
	Calls   int      `json:"calls"`
}

func (r pythonRequest) String() string {
	line, _ := json.Marshal(r) // strings and numbers always encode
	return string(line)
}

func (l *lab) pythonServer() *server {
	return l.server("python", func() *server {
		env := append(environWithoutCoreType(),
			"OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
			// A call with no out= then reuses freed memory instead of faulting in new pages.
			"MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=1073741824")
		return l.startServer(env, l.interpreter, "-c", pythonSource)
	})
}

func (l *lab) askPython(r pythonRequest) (string, error) { return l.pythonServer().ask(r.String()) }

// pythonSampler times the last line of code. The lines before it run once, and all of them see the
// work's buffers as the library's own arrays. With tiny, each buffer is cut down to one element.
func (b *bench) pythonSampler(library, code string, tiny bool) sampler {
	if _, known := b.found[library]; !known {
		version, err := b.askPython(pythonRequest{Op: "version", Library: library})
		b.noteVersion(library, version, err)
	}
	return func(calls int) (time.Duration, error) {
		return b.pythonServer().askTime(pythonRequest{"time", library, b.buffers, code, tiny, calls}.String())
	}
}

// python is a peer's time without its call overhead: the time of the same code on one element.
func (b *bench) python(library string, lines ...string) peer {
	code := strings.Join(lines, "\n")
	whole := b.newTimer(b.pythonSampler(library, code, false))
	overhead := b.newTimer(b.pythonSampler(library, code, true))
	return peer{name: library, nanoseconds: func() (float64, error) {
		switch {
		case whole.err != nil:
			return 0, whole.err
		case overhead.err != nil:
			return 0, overhead.err
		case whole.best <= overhead.best:
			return 0, errors.New("its time was lost in its call overhead")
		}
		return whole.best - overhead.best, nil
	}}
}

func (b *bench) torch(lines ...string) peer { return b.python("torch", lines...) }

// numpyOrMLDtypes names the library whose loops numpy runs on these element types.
func numpyOrMLDtypes(types ...string) string {
	for _, t := range types {
		if t == "BFloat16" || t == "E4M3" || t == "E5M2" {
			return "ml_dtypes"
		}
	}
	return "numpy"
}
