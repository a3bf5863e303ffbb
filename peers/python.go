package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
)

//go:embed python/serve.py
var pythonSource string

//go:embed python/onnx_layers.py
var onnxLayersSource string

//go:embed python/torch_layers.py
var torchLayersSource string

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
		return l.startServer(env, l.interpreter, "-c", pythonSource, "onnx_layers", onnxLayersSource, "torch_layers", torchLayersSource)
	})
}

func (l *lab) askPython(r pythonRequest) (string, error) { return l.pythonServer().ask(r.String()) }

// pythonSampler times the last line of code. The lines before it run once, and all of them see the
// work's buffers as the library's own arrays. With tiny, each buffer is cut down to one element.
func (b *bench) pythonSampler(library, code string, tiny bool) sampler {
	return b.requestSampler(pythonRequest{Op: "time", Library: library, Code: code, Tiny: tiny})
}

func (b *bench) requestSampler(r pythonRequest) sampler {
	library := r.Library
	if slices.Contains(b.omitted, library) {
		return func(int) (time.Duration, error) { return 0, errors.New("left out by -omit") }
	}
	if _, known := b.found[library]; !known {
		version, err := b.askPython(pythonRequest{Op: "version", Library: library})
		b.noteVersion(library, version, err)
	}
	return func(calls int) (time.Duration, error) {
		r.Buffers, r.Calls = b.buffers, calls
		return b.pythonServer().askTime(r.String())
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

// layerSample is how long a sample of a layer is. Models have many layers, and few are larger than the caches.
const layerSample = 4 * time.Millisecond

// layer is the fastest of a library's ways to compute the last line, an expression whose value is that of the buffer "dst".
// The lines before it run once. Conversions of layout and the overhead of a call are left out.
func (b *bench) layer(library string, lines []string) peer {
	b.sampleTime = layerSample
	sample := b.requestSampler(pythonRequest{Op: "layer", Library: library, Code: strings.Join(lines, "\n")})
	return peer{name: library, nanoseconds: b.newTimer(sample).result}
}

// onnx is ONNX Runtime on a graph, written as python/onnx_layers.py describes:
//
//	b.onnx("op.MaxPool(image(x), kernel_shape=[3, 3], strides=[2, 2])")
func (b *bench) onnx(lines ...string) peer { return b.layer("onnxruntime", lines) }

// torchOnImages is torch in the best of its layouts, to which image converts a buffer of [images, height, width, channels]:
//
//	b.torchOnImages("x = image(x)", "F.max_pool2d(x, 3, 2)")
func (b *bench) torchOnImages(lines ...string) peer { return b.layer("torch", lines) }

// againstFaster holds hilo to the faster of ONNX Runtime and torch, and shows both.
func (b *bench) againstFaster(target float64, onnx, torch peer) {
	faster := fastest(onnx, torch)
	faster.name = "the faster peer"
	b.against(target, faster)
	b.remark = func() string {
		var times []string
		for _, p := range []peer{onnx, torch} {
			if t, err := p.nanoseconds(); err == nil {
				times = append(times, p.name+" "+formatTime(t))
			} else {
				times = append(times, p.name+" skipped: "+err.Error())
			}
		}
		return strings.Join(times, ", ")
	}
}

// numpyOrMLDtypes names the library whose loops numpy runs on these element types.
func numpyOrMLDtypes(types ...string) string {
	for _, t := range types {
		if t == "BFloat16" || t == "E4M3" || t == "E5M2" {
			return "ml_dtypes"
		}
	}
	return "numpy"
}
