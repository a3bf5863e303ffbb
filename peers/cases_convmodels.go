package main

import (
	"slices"

	"github.com/hilo/hilo/nn"
)

// distinct keeps the first layer of each shape.
func distinct(layers []convLayer) (kept []convLayer) {
	for _, l := range layers {
		if !slices.ContainsFunc(kept, func(old convLayer) bool { return old.String() == l.String() }) {
			kept = append(kept, l)
		}
	}
	return kept
}

// resNet50 has its strides in the 3 x 3 layers, as torchvision does.
func resNet50() []convLayer {
	layers := []convLayer{{size: 224, in: 3, out: 64, kernel: 7, stride: 2, activation: nn.WithReLU}}
	size, in := 56, 64
	for stage, width := range []int{64, 128, 256, 512} {
		for block, stride := range []int{min(stage+1, 2), 1} { // Later blocks are like the second.
			layers = append(layers,
				convLayer{size: size, in: in, out: width, kernel: 1, activation: nn.WithReLU},
				convLayer{size: size, in: width, out: width, kernel: 3, stride: stride, activation: nn.WithReLU},
				convLayer{size: size / stride, in: width, out: 4 * width, kernel: 1, residual: true, activation: nn.WithReLU})
			if block == 0 {
				layers = append(layers, convLayer{size: size, in: in, out: 4 * width, kernel: 1, stride: stride})
			}
			size, in = size/stride, 4*width
		}
	}
	return distinct(layers)
}

func mobileNetV2() []convLayer {
	layers := []convLayer{{size: 224, in: 3, out: 32, kernel: 3, stride: 2, activation: nn.WithReLU6}}
	size, in := 112, 32
	for _, stage := range []struct{ expansion, out, blocks, stride int }{
		{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1},
	} {
		stride := stage.stride
		for block := range stage.blocks {
			wide := in * stage.expansion
			if wide != in {
				layers = append(layers, convLayer{size: size, in: in, out: wide, kernel: 1, activation: nn.WithReLU6})
			}
			layers = append(layers,
				convLayer{size: size, in: wide, out: wide, kernel: 3, stride: stride, groups: wide, activation: nn.WithReLU6},
				convLayer{size: size / stride, in: wide, out: stage.out, kernel: 1, residual: block > 0})
			size, in, stride = size/stride, stage.out, 1
		}
	}
	return distinct(append(layers, convLayer{size: size, in: in, out: 1280, kernel: 1, activation: nn.WithReLU6}))
}

// whisperStem is whisper-tiny's, on 30 seconds. It leaves out the GELUs, which the peers don't fuse.
func whisperStem() []convLayer {
	return []convLayer{
		{signal: true, size: 3000, in: 80, out: 384, kernel: 3},
		{signal: true, size: 3000, in: 384, out: 384, kernel: 3, stride: 2},
	}
}

// vocoder is the HiFi-GAN of Piper's medium voices, on 100 frames: each upsampling, and the more dilated layer of each block after it.
func vocoder() (layers []convLayer) {
	size, in := 100, 256
	for _, stride := range []int{8, 8, 4} {
		layers = append(layers, convLayer{signal: true, size: size, in: in, out: in / 2, kernel: 2 * stride, stride: stride, transposed: true})
		size, in = size*stride, in/2
		for _, k := range []struct{ taps, dilation int }{{3, 2}, {5, 6}, {7, 12}} {
			layers = append(layers, convLayer{signal: true, size: size, in: in, out: in, kernel: k.taps, dilation: k.dilation, residual: true})
		}
	}
	return layers
}
