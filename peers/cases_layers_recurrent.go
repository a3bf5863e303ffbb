package main

import (
	"fmt"

	"github.com/hilo/hilo/nn"
)

func recurrentWorks(add addWork) {
	for _, size := range [][2]int{{1, 1024}, {32, 256}, {256, 100}} {
		add(fmt.Sprint("LSTMGates ", size[0], " x ", size[1]), lstmGates(size[0], size[1]))
		add(fmt.Sprint("GRUGates ", size[0], " x ", size[1]), gruGates(size[0], size[1]))
	}
	for _, r := range []recurrence{{50, 1, 128}, {50, 16, 64}} {
		add(fmt.Sprint("LSTM layer, ", r), r.lstm)
		add(fmt.Sprint("GRU layer, ", r), r.gru)
	}
	add("GRU layer that resets first, 50 steps of 16 x 64", recurrence{50, 16, 64}.gruResetFirst)
}

// torchOnRows is torch on an expression with the elements of a buffer "dst" that has the shape [1, rows, cols, 1].
func (b *bench) torchOnRows(rows int, setup, expression string) peer {
	return b.torchOnImages(setup, fmt.Sprintf("(%s).view(1, 1, %d, -1)", expression, rows))
}

// gateBlocks returns the peers' own copies of each gate's columns, so that neither has to split them.
func gateBlocks(b *bench, gates []float32, rows, width int, names ...string) {
	for i, name := range names {
		block := zeros[float32](b, name, 1, rows, width, 1)
		for row := range rows {
			copy(block[row*width:][:width], gates[(row*len(names)+i)*width:])
		}
	}
}

// ONNX has no operator for the gates alone, so its runtime gets their formula.
func lstmGates(rows, width int) func(*bench) {
	return func(b *bench) {
		hidden, cell := zeros[float32](b, "dst", 1, rows, width, 1), zeros[float32](b, "cell", rows, width)
		gates, old := uniform[float32](b, "gates", -6, 6, rows, 4*width), input[float32](b, "old", 1, rows, width, 1)
		gateBlocks(b, gates, rows, width, "i", "f", "g", "o")
		b.hilo(func() {
			nn.LSTMGates(nil, matrix(hidden, width), matrix(cell, width), matrix(gates, 4*width), matrix(old, width))
		})
		b.againstFaster(layerTarget,
			b.onnx("i, f, g, o, old = map(variable, (i, f, g, o, old))",
				"op.Mul(op.Sigmoid(o), op.Tanh(op.Add(op.Mul(op.Sigmoid(f), old), op.Mul(op.Sigmoid(i), op.Tanh(g)))))"),
			b.torchOnRows(rows, "", "f.sigmoid().mul_(old).addcmul_(i.sigmoid(), g.tanh()).tanh().mul_(o.sigmoid())"))
	}
}

func gruGates(rows, width int) func(*bench) {
	return func(b *bench) {
		hidden, old := zeros[float32](b, "dst", 1, rows, width, 1), input[float32](b, "old", 1, rows, width, 1)
		x, h := uniform[float32](b, "x", -3, 3, rows, 3*width), uniform[float32](b, "h", -3, 3, rows, 3*width)
		gateBlocks(b, x, rows, width, "xr", "xz", "xn")
		gateBlocks(b, h, rows, width, "hr", "hz", "hn")
		b.hilo(func() {
			nn.GRUGates(nil, matrix(hidden, width), matrix(x, 3*width), matrix(h, 3*width), matrix(old, width))
		})
		b.againstFaster(layerTarget,
			b.onnx("xr, xz, xn, hr, hz, hn, old = map(variable, (xr, xz, xn, hr, hz, hn, old))",
				"n = op.Tanh(op.Add(xn, op.Mul(op.Sigmoid(op.Add(xr, hr)), hn)))", // The runtime merges its two uses.
				"op.Add(n, op.Mul(op.Sigmoid(op.Add(xz, hz)), op.Sub(old, n)))"),
			b.torchOnRows(rows, "", "(xr + hr).sigmoid_().mul_(hn).add_(xn).tanh_().lerp_(old, (xz + hz).sigmoid_())"))
	}
}

// A recurrence is a whole layer, products included, whose input is as wide as its state. The peers have their own operators for it.
type recurrence struct{ steps, batch, width int }

func (r recurrence) String() string {
	return fmt.Sprint(r.steps, " steps of ", r.batch, " x ", r.width)
}

// recurrentLayer is the buffers of a recurrence, with the gates in torch's order.
type recurrentLayer struct {
	recurrence
	dst, x, fromInput, start nn.Matrix[float32]
	stateWeights             nn.Matrix[float32]
	forInput, forState       *nn.Packed
	bias                     []float32
}

func (r recurrence) layer(b *bench, gates int) recurrentLayer {
	rows, wide := r.steps*r.batch, gates*r.width
	stateWeights := matrix(uniform[float32](b, "u", -0.1, 0.1, wide, r.width), r.width)
	return recurrentLayer{
		recurrence:   r,
		dst:          matrix(zeros[float32](b, "dst", 1, rows, r.width, 1), r.width),
		x:            matrix(input[float32](b, "x", r.steps, r.batch, r.width), r.width),
		fromInput:    matrix(zeros[float32](b, "from_input", rows, wide), wide),
		start:        matrix(zeros[float32](b, "start", r.batch, r.width), r.width),
		forInput:     nn.Pack(matrix(uniform[float32](b, "w", -0.1, 0.1, wide, r.width), r.width)),
		stateWeights: stateWeights,
		forState:     nn.Pack(stateWeights),
		bias:         input[float32](b, "bias", wide),
	}
}

// run takes the inputs' products at once, and then each step.
func (l *recurrentLayer) run(step func(hidden, fromInput, old nn.Matrix[float32])) {
	nn.Linear(nil, l.fromInput, l.x, l.forInput, nn.LinearOptions{Bias: l.bias})
	old := l.start
	for first := 0; first < l.dst.Rows; first += l.batch {
		hidden := l.dst.Slice(first, first+l.batch, 0, l.width)
		step(hidden, l.fromInput.Slice(first, first+l.batch, 0, l.fromInput.Cols), old)
		old = hidden
	}
}

// onnx takes the operator's name, the order of its gates, and its further attributes.
func (l *recurrentLayer) onnx(b *bench, name, order, attributes string) peer {
	return b.onnx(
		fmt.Sprintf("w, u, bias = [t.reshape(-1, %d, t[0].size)[%s].reshape(1, *t.shape) for t in (w, u, bias)]", l.width, order),
		fmt.Sprintf("y = op.%s(variable(x), w, u, numpy.hstack([bias, bias * 0]), hidden_size=%d%s)", name, l.width, attributes),
		fmt.Sprintf("op.Reshape(y, [1, -1, %d, 1])", l.width))
}

func (l *recurrentLayer) torch(b *bench, name string) peer {
	setup := fmt.Sprintf("layer = torch.nn.%s(%d, %[2]d).eval()\n", name, l.width) +
		"layer.load_state_dict(dict(weight_ih_l0=w, weight_hh_l0=u, bias_ih_l0=bias, bias_hh_l0=bias * 0))"
	return b.torchOnRows(l.dst.Rows, setup, "layer(x)[0]")
}

func (r recurrence) lstm(b *bench) {
	l, cell := r.layer(b, 4), matrix(zeros[float32](b, "cell", r.batch, r.width), r.width)
	step := func(hidden, gates, old nn.Matrix[float32]) {
		nn.Linear(nil, gates, old, l.forState, nn.LinearOptions{Accumulate: true})
		nn.LSTMGates(nil, hidden, cell, gates, cell)
	}
	b.hilo(func() {
		clear(cell.Data)
		l.run(step)
	})
	b.againstFaster(layerTarget, l.onnx(b, "LSTM", "[0, 3, 1, 2]", ""), l.torch(b, "LSTM"))
}

func (r recurrence) gru(b *bench) {
	l, fromState := r.layer(b, 3), matrix(zeros[float32](b, "from_state", r.batch, 3*r.width), 3*r.width)
	step := func(hidden, fromInput, old nn.Matrix[float32]) {
		nn.Linear(nil, fromState, old, l.forState, nn.LinearOptions{})
		nn.GRUGates(nil, hidden, fromInput, fromState, old)
	}
	b.hilo(func() { l.run(step) })
	b.againstFaster(layerTarget, l.onnx(b, "GRU", "[1, 0, 2]", ", linear_before_reset=1"), l.torch(b, "GRU"))
}

// gruResetFirst is ONNX's default, which torch lacks.
func (r recurrence) gruResetFirst(b *bench) {
	l, fromState := r.layer(b, 3), matrix(zeros[float32](b, "from_state", r.batch, 3*r.width), 3*r.width)
	reset, split := matrix(zeros[float32](b, "reset", r.batch, r.width), r.width), 2*r.width
	forGates := nn.Pack(l.stateWeights.Slice(0, split, 0, r.width))
	forCandidate := nn.Pack(l.stateWeights.Slice(split, 3*r.width, 0, r.width))
	step := func(hidden, fromInput, old nn.Matrix[float32]) {
		nn.Linear(nil, fromState.Slice(0, r.batch, 0, split), old, forGates, nn.LinearOptions{})
		nn.GRUReset(nil, reset, fromInput, fromState, old)
		nn.Linear(nil, fromState.Slice(0, r.batch, split, 3*r.width), reset, forCandidate, nn.LinearOptions{})
		nn.GRUUpdate(nil, hidden, fromInput, fromState, old)
	}
	b.hilo(func() { l.run(step) })
	b.against(layerTarget, l.onnx(b, "GRU", "[1, 0, 2]", ""))
}
