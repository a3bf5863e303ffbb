package main

// spatialLoops has depthwise convolution, pooling and resizing. Each peak is that of the loop's float arithmetic.
func spatialLoops() (list []loop) {
	const x86Key = "vfmadd|vmulps|vaddps|vmaxps"
	for _, t := range []struct {
		name, suffix, arch, key string
		cpus                    []string
	}{
		{"NEON", "", "arm64", "fmla|fmul|fadd|fmax", nil},
		{"AVX2", "AVX2", "amd64", x86Key, []string{"znver3"}},
		{"AVX512", "AVX512", "amd64", x86Key, nil},
	} {
		for _, l := range []loop{
			{name: "depthwise, 7 taps of 8 outputs", file: "depthwise", function: "convolveKernel", from: "passes", to: "after_inside"},
			{name: "max pooling, 2 x 2", file: "pooling", function: "maxSquaresKernel", from: "blocks"},
			{name: "max pooling, 3 x 3 at stride 2", file: "pooling", function: "maxSquaresKernel", from: "slide", to: "after_blocks_3"},
			{name: "mean pooling, one tap", file: "pooling", function: "sumWindowsKernel", from: "rows"},
			{name: "linear resizing, two rows", file: "resize", function: "blendEvenlyKernel", from: "blocks"},
			{name: "linear resizing, four pixels", file: "resize", function: "blendSquaresKernel", from: "blocks"},
			{name: "linear resizing, one channel", file: "resize", function: "stretchKernel", from: "blended"},
		} {
			l.file = "internal/" + l.file + "/" + l.file + "_" + t.arch + ".s"
			l.name, l.function, l.key, l.cpus = l.name+", "+t.name, l.function+t.suffix, t.key, t.cpus
			list = append(list, l)
		}
	}
	return list
}
