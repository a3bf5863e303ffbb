package onnx

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hilo/hilo/infer/internal/garbage"
	"github.com/hilo/hilo/infer/internal/lifetime"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Model is an open file. It is safe for concurrent use.
type Model struct {
	inputs, outputs []Info
	defaults        []string // inputs that have become constants
	metadata        Metadata

	life   *lifetime.Lifetime
	runner atomic.Pointer[engine.Runner] // nil once it is closed
}

// Run computes all the outputs. It changes no input and keeps none, and the outputs are the caller's.
//
// The first run on some shapes plans for them, and later ones allocate little more than their outputs.
// If ctx ends first, Run returns its error. Inputs that aren't those of [Model.Inputs] get [ErrInput].
func (m *Model) Run(ctx context.Context, inputs map[string]Tensor) (map[string]Tensor, error) {
	return m.run(ctx, inputs, (*engine.Runner).Run)
}

// A NodeTime is what one node took in a run. A node may stand for several of the file's, which were fused.
type NodeTime struct {
	Name, Op string
	Calls    int           // more than 1 inside a loop
	Time     time.Duration // of all the calls, less the nodes inside this one
}

// Profile is [Model.Run], and also times the nodes. A first run's times include its planning.
func (m *Model) Profile(ctx context.Context, inputs map[string]Tensor) (map[string]Tensor, []NodeTime, error) {
	var times []NodeTime
	outputs, err := m.run(ctx, inputs, func(r *engine.Runner, ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
		outputs, nodes, err := r.Profile(ctx, inputs)
		for _, node := range nodes {
			times = append(times, NodeTime(*node))
		}
		return outputs, err
	})
	if err != nil {
		return nil, nil, err
	}
	return outputs, times, nil
}

type runFunc func(*engine.Runner, context.Context, []*tensor.Tensor) ([]*tensor.Tensor, error)

func (m *Model) run(ctx context.Context, inputs map[string]Tensor, run runFunc) (map[string]Tensor, error) {
	if ctx == nil {
		return nil, errors.New("the context is nil")
	}
	if err := m.life.Enter(); err != nil {
		return nil, err
	}
	defer m.life.Leave()
	arranged, err := m.arrange(inputs)
	if err = cmp.Or(err, m.life.CheckPool()); err != nil {
		return nil, err
	}
	garbage.Limit()
	results, err := run(m.runner.Load(), &runContext{ctx, m.life}, arranged)
	if err != nil {
		return nil, cmp.Or(m.life.CheckPool(), err)
	}
	outputs := make(map[string]Tensor, len(results))
	for i, t := range results {
		outputs[m.outputs[i].Name] = Tensor{Shape: t.Shape, Data: dataOf(t)}
	}
	return outputs, nil
}

// A runContext also ends when the model is closed. The engine only ever calls Err.
type runContext struct {
	context.Context
	life *lifetime.Lifetime
}

func (c *runContext) Err() error {
	if c.life.IsClosing() {
		return ErrClosed
	}
	return c.Context.Err()
}

// Close frees the model. Runs that are under way, and any later ones, return [ErrClosed]. Closing again does nothing.
func (m *Model) Close() error {
	m.life.Close()
	m.runner.Store(nil)
	return nil
}
