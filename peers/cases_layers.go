package main

import (
	"fmt"

	"github.com/hilo/hilo/nn"
)

func init() { register(family{16, "layers", "Norms of images, recurrent gates and bands", layerWorks}) }

const layerTarget = 1.1

func layerWorks(add addWork) {
	for _, n := range []imageNorm{
		{imageBatch{1, 64, 64, 320}, 32, true}, // Stable Diffusion's U-Net, and then its decoder
		{imageBatch{1, 32, 32, 640}, 32, false},
		{imageBatch{1, 8, 8, 1280}, 32, false},
		{imageBatch{1, 256, 256, 128}, 32, true},
		{imageBatch{1, 56, 56, 64}, 32, false},
		{imageBatch{8, 14, 14, 256}, 32, false},
		{imageBatch{1, 128, 128, 4}, 1, false},
		{imageBatch{1, 128, 128, 32}, 32, false},
		{imageBatch{1, 512, 512, 3}, 3, false},
		{imageBatch{1, 1, 100, 1024}, 1024, false},
		{imageBatch{1, 1, 16000, 512}, 512, false}, // wav2vec 2.0's first layer
	} {
		add(n.String(), n.work)
	}
	add("GroupNorm 64 x 64 x 320, two workers", groupNormScaling)
	for _, s := range []imageBatch{{1, 224, 224, 3}, {1, 112, 112, 24}, {1, 28, 28, 72}, {1, 56, 56, 256}, {1, 7, 7, 2048}} {
		add(fmt.Sprint("ScaleShift ", s), s.batchNorm(nn.NoActivation))
	}
	add("ScaleShift 56 x 56 x 64, ReLU", imageBatch{1, 56, 56, 64}.batchNorm(nn.WithReLU))
	add("ScaleShift 14 x 14 x 672, a scale alone", imageBatch{1, 14, 14, 672}.gate)
	recurrentWorks(add)
	bandWorks(add)
}

type imageBatch struct{ images, height, width, channels int }

func (s imageBatch) String() string {
	size := fmt.Sprint(s.height, " x ", s.width, " x ", s.channels)
	if s.images > 1 {
		return fmt.Sprint(s.images, " of ", size)
	}
	return size
}

func (s imageBatch) buffers(b *bench) (dst, x nn.Matrix[float32]) {
	shape := []int{s.images, s.height, s.width, s.channels}
	return matrix(zeros[float32](b, "dst", shape...), s.channels), matrix(input[float32](b, "x", shape...), s.channels)
}

func (s imageBatch) batchNorm(activation nn.Activation) func(*bench) {
	return func(b *bench) {
		dst, x := s.buffers(b)
		o := nn.ScaleShiftOptions{Scale: input[float32](b, "scale", s.channels), Shift: input[float32](b, "shift", s.channels)}
		o.Activation = activation
		b.hilo(func() { nn.ScaleShift(nil, dst, x, o) })
		onnx := "op.BatchNormalization(image(x), scale, shift, scale * 0, scale * 0 + 1)"
		torch := "F.batch_norm(x, mean, variance, scale, shift)"
		if activation == nn.WithReLU {
			onnx, torch = "op.Relu("+onnx+")", torch+".relu_()"
		}
		b.againstFaster(layerTarget, b.onnx(onnx), b.torchOnImages("x, mean, variance = image(x), scale * 0, scale * 0 + 1", torch))
		b.against(noTarget, b.ourselves("copy", func() { copy(dst.Data, x.Data) }))
	}
}

func (s imageBatch) gate(b *bench) {
	dst, x := s.buffers(b)
	o := nn.ScaleShiftOptions{Scale: input[float32](b, "scale", 1, 1, 1, s.channels)}
	b.hilo(func() { nn.ScaleShift(nil, dst, x, o) })
	b.againstFaster(layerTarget,
		b.onnx("op.Mul(image(x), image(scale))"),
		b.torchOnImages("x, scale = image(x), image(scale)", "x * scale"))
	b.against(noTarget, b.ourselves("copy", func() { copy(dst.Data, x.Data) }))
}

type imageNorm struct {
	imageBatch
	groups int
	silu   bool
}

func (n imageNorm) String() string {
	name := fmt.Sprint("GroupNorm ", n.imageBatch, " in groups of ", n.channels/n.groups)
	if n.groups == n.channels {
		name = fmt.Sprint("InstanceNorm ", n.imageBatch)
	}
	if n.silu {
		name += ", SiLU"
	}
	return name
}

// prepare returns a function that gives the call on a pool.
func (n imageNorm) prepare(b *bench) func(*nn.Pool) func() {
	dst, x := n.buffers(b)
	o := nn.GroupNormOptions{Images: n.images, Gain: input[float32](b, "gain", n.channels), Bias: input[float32](b, "bias", n.channels)}
	if n.silu {
		o.Activation = nn.WithSiLU
	}
	return func(p *nn.Pool) func() { return func() { nn.GroupNorm(p, dst, x, n.groups, o) } }
}

// work gives ONNX Runtime the graph that torch exports: an instance norm on a view with a row for each group.
func (n imageNorm) work(b *bench) {
	b.hilo(n.prepare(b)(nil))
	onnx, torch := "op.InstanceNormalization(image(x), gain, bias)", fmt.Sprintf("F.group_norm(x, %d, gain, bias)", n.groups)
	if n.groups < n.channels {
		onnx = fmt.Sprintf("op.InstanceNormalization(op.Reshape(image(x), [0, %d, -1]), ones, ones * 0)", n.groups)
		onnx = fmt.Sprintf("op.Reshape(%s, [0, %d, %d, %d])", onnx, n.channels, n.height, n.width)
		onnx = fmt.Sprintf("op.Add(op.Mul(%s, gain[:, None, None]), bias[:, None, None])", onnx)
	}
	if n.silu { // QuickGelu is what the runtime makes of x * Sigmoid(x).
		onnx, torch = "op.QuickGelu("+onnx+", alpha=1.0, domain='com.microsoft')", "F.silu("+torch+", inplace=True)"
	}
	ones := fmt.Sprintf("ones = numpy.ones(%d, 'float32')", n.groups)
	b.againstFaster(layerTarget, b.onnx(ones, onnx), b.torchOnImages("x = image(x)", torch))
}

func groupNormScaling(b *bench) {
	b.againstOneWorker(imageNorm{imageBatch{1, 64, 64, 320}, 32, true}.prepare(b))
}

// againstOneWorker times a call on two workers.
func (b *bench) againstOneWorker(on func(*nn.Pool) func()) {
	pool := nn.NewPool(2)
	b.cleanups, b.twoCores = append(b.cleanups, pool.Close), true
	b.hilo(on(pool))
	b.against(1.8, b.ourselves("one worker", on(nil)))
	for _, t := range b.timers {
		t.calls = 8 // long enough for the system to move a waking thread to its own core
	}
}
