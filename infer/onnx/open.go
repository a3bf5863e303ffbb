package onnx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/hilo/hilo/infer/internal/files"
	"github.com/hilo/hilo/infer/internal/garbage"
	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops"
	"github.com/hilo/hilo/infer/onnx/internal/rewrite"
	"github.com/hilo/hilo/infer/onnx/internal/wire"
	"github.com/hilo/hilo/nn"
)

// Options say how to open a model. The zero value suits most programs.
type Options struct {
	// Pool does the arithmetic. It stays the caller's to close, after the model.
	// nil gives the model a pool of its own, on every core.
	Pool *nn.Pool

	// MemoryLimit bounds the bytes of the tensors that one run has at a time, apart from its inputs and the weights.
	// A run that needs more returns an error. 0 means 4 GiB, or 1 GiB on a 32-bit target.
	MemoryLimit int64
}

const defaultMemoryLimit = min(4<<30, math.MaxInt/2+1)

// Open reads a model's file. Once it returns, the file is no longer needed.
//
// External data is read only from within the file's folder, and a link that leads out of it is refused.
// The exception is Hugging Face's cache, where the model and its data are links into the same folder of blobs.
func Open(path string, o Options) (*Model, error) {
	file, err := files.Open(files.Disk, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := open(file, file.Size(), path, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Load is [Open] for a model in memory, which can have no external data. It neither changes nor keeps data.
func Load(data []byte, o Options) (*Model, error) {
	return open(bytes.NewReader(data), int64(len(data)), "", o)
}

func open(data io.ReaderAt, size int64, path string, o Options) (*Model, error) {
	if o.MemoryLimit < 0 {
		return nil, fmt.Errorf("Options.MemoryLimit is %d, and must not be negative", o.MemoryLimit)
	}
	limit := min(cmp.Or(o.MemoryLimit, defaultMemoryLimit), math.MaxInt)
	file, err := wire.Read(data, size, wire.Options{Path: path, MostExcess: limit})
	if err != nil {
		return nil, err
	}
	defer file.Release()
	table := ops.Table()
	m := describe(file)
	if err := m.check(file, table); err != nil {
		return nil, err
	}

	m.life = lifetime.New(o.Pool)
	runner, err := compile(file, engine.Options{Table: table, Pool: m.life.Pool, MemoryLimit: int(limit)})
	if err = cmp.Or(m.life.CheckPool(), err); err != nil {
		m.life.Close()
		return nil, err
	}
	m.runner.Store(runner)
	garbage.Loaded(runner, runner.WeightBytes)
	return m, nil
}

// check refuses a model that can't run. Otherwise the outputs get their types, which a file need not declare.
func (m *Model) check(file *wire.File, table *engine.Table) error {
	var refusal engine.Refusal
	if err := engine.Check(file.Graph, table); err != nil && !errors.As(err, &refusal) {
		return err
	}
	if problems := slices.Concat(file.Refusal, refusal); len(problems) > 0 {
		return &UnsupportedError{Problems: problems, Inputs: m.inputs, Outputs: m.outputs}
	}
	for i, v := range file.Graph.Outputs {
		m.outputs[i].Type = v.Type.String()
	}
	return nil
}

func compile(file *wire.File, o engine.Options) (runner *engine.Runner, err error) {
	defer graph.DropStaging()
	err = engine.Catch(func() error {
		if err := rewrite.Apply(file.Graph, o); err != nil {
			return err
		}
		runner, err = engine.Compile(file.Graph, o)
		return err
	})
	return runner, err
}
