package main

import (
	"errors"
	"testing"
)

// The peers convert images to layouts of their own, so this sees that they come back in order.
func TestLayersLeaveTheirResultWithChannelsLast(t *testing.T) {
	const height, width, channels = 4, 6, 32
	b := newBench(t)
	dst, x := zeros[float32](b, "dst", 1, height, width/2, channels), input[float32](b, "x", 1, height, width, channels)
	want := make([]float32, len(dst))
	for i := range want {
		left := i/channels*2*channels + i%channels
		want[i] = max(x[left], x[left+channels])
	}
	b.onnx("op.MaxPool(image(x), kernel_shape=[1, 2], strides=[1, 2])")
	b.torchOnImages("x = image(x)", "F.max_pool2d(x, (1, 2))")
	for _, peer := range b.timers {
		clear(dst)
		_, err := peer.sample(0)
		if errors.Is(err, errMissing) {
			t.Skipf("a peer is %v", err)
		}
		if err != nil {
			t.Fatal(err)
		}
		checkClose(t, dst, want, 0, 0)
	}
}
