package infer

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// torchActivations has the classes of torch.nn that may follow a Dense module or a reranker's head.
var torchActivations = map[string]func(dst, x []float32){
	"Identity": func(dst, x []float32) { copy(dst, x) },
	"Tanh":     vmath.Tanh[float32], "Sigmoid": nn.Sigmoid, "ReLU": nn.ReLU, "GELU": nn.GELU, "SiLU": nn.SiLU,
}

// torchActivation takes a name such as torch.nn.modules.activation.Tanh.
func torchActivation(class string) (func(dst, x []float32), error) {
	activation := torchActivations[class[strings.LastIndexByte(class, '.')+1:]]
	if activation == nil || !strings.HasPrefix(class, "torch.nn.") {
		return nil, fmt.Errorf("unsupported activation %.100q; it may be torch.nn's %q", class, slices.Sorted(maps.Keys(torchActivations)))
	}
	return activation, nil
}

// A dense is a linear layer and an activation, for one vector.
type dense struct {
	linear     checkpoint.Linear
	activation func(dst, x []float32)
	residual   bool              // the input is added to the output,
	projection checkpoint.Linear // through this if their sizes differ
}

func (d *dense) apply(vector []float32) []float32 {
	outputs, _ := d.linear.Weight.Dims()
	x, y := activations{Rows: 1, Cols: len(vector), Data: vector}, newMatrix[float32](1, outputs)
	d.linear.Apply(nil, y, x, nn.LinearOptions{})
	d.activation(y.Data, y.Data)
	switch {
	case d.projection.Weight != nil:
		d.projection.Apply(nil, y, x, nn.LinearOptions{Accumulate: true})
	case d.residual:
		vmath.Add(y.Data, y.Data, vector)
	}
	return y.Data
}

// loadDense reads the module of sentence-transformers in folder, which is handed vectors of size elements.
func loadDense(ctx context.Context, files *hub.Model, parent *checkpoint.Loader, folder string, size int) (*dense, error) {
	d, file := new(dense), path.Join(folder, "config.json")
	inputs, outputs, biased, activation := 0, 0, true, "torch.nn.Tanh"
	err := settings.Known{
		"in_features": &inputs, "out_features": &outputs, "bias": &biased, "activation_function": &activation, "use_residual": &d.residual,
	}.With(onSentenceEmbedding()).Read(ctx, files, file)
	if err != nil {
		return nil, err
	}
	d.activation, err = torchActivation(activation)
	if err == nil {
		err = settings.CheckSizes(map[string]int{"in_features": inputs, "out_features": outputs})
	}
	if err == nil && inputs != size {
		err = fmt.Errorf("in_features is %d, but the module before it gives %d", inputs, size)
	}
	if err != nil {
		return nil, fmt.Errorf("%s of %s: %w", file, files.Name, err)
	}

	load, err := parent.Sub(ctx, folder)
	if err != nil {
		return nil, err
	}
	load.Quantize = 0
	d.linear = load.Linear(inputs, biased, checkpoint.Part{Name: "linear", Rows: outputs})
	if d.residual && inputs != outputs {
		d.projection = load.Linear(inputs, false, checkpoint.Part{Name: "residual", Rows: outputs})
	}
	return d, load.Finish(nil)
}
