package main

import (
	"fmt"

	"github.com/hilo/hilo/nn"
)

func init() { register(family{15, "groups", "Convolution in groups, and odd shapes", groupWorks}) }

func groupWorks(add addWork) {
	for _, c := range []struct {
		use string
		convLayer
	}{
		{"ResNeXt", convLayer{size: 56, in: 128, out: 128, kernel: 3, groups: 32}},
		{"ResNeXt", convLayer{size: 28, in: 256, out: 256, kernel: 3, groups: 32}},
		{"ResNeXt", convLayer{size: 14, in: 512, out: 512, kernel: 3, groups: 32}},
		{"ResNeXt", convLayer{size: 7, in: 1024, out: 1024, kernel: 3, groups: 32}},
		{"a channel multiplier", convLayer{size: 56, in: 32, out: 64, kernel: 3, groups: 32}},
		{"a channel multiplier", convLayer{size: 112, in: 3, out: 24, kernel: 7, stride: 2, groups: 3}},
		{"wav2vec 2.0's positions", convLayer{signal: true, size: 200, in: 192, out: 192, kernel: 127, groups: 4}},
		{"wav2vec 2.0's first layer", convLayer{signal: true, size: 16000, in: 1, out: 512, kernel: 10, stride: 5, groups: 1}},
		{"a vocoder's last layer", convLayer{signal: true, size: 25600, in: 32, out: 1, kernel: 7, groups: 1}},
		{"DeepLab", convLayer{size: 33, in: 256, out: 64, kernel: 3, dilation: 12, groups: 1}},
	} {
		c.activation = nn.WithReLU
		ungrouped := c.convLayer
		ungrouped.groups = 1 // Its name would say depthwise.
		name := fmt.Sprintf("%s: %s", c.use, ungrouped)
		if c.groups > 1 {
			name += fmt.Sprintf(", %d groups", c.groups)
		}
		add(name, c.work(noTarget))
	}
}
