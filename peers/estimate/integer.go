package main

// integerLoops has the exact products of bytes. The float32 tiles are there to compare with on the same CPUs.
func integerLoops() []loop {
	const x86, arm, floats = "internal/integer/integer_amd64.s", "internal/integer/integer_arm64.s", "internal/product/product_amd64.s"
	avx2, old := []string{"znver1", "znver3", "skylake"}, []string{"cortex-a72", "neoverse-n1"}
	tile := func(name, file, function, within, key string, cpus []string) loop {
		return loop{name: name, file: file, function: function, within: within, from: "steps", key: key, cpus: cpus}
	}
	depthwise := func(name, file, suffix, key string, cpus []string) loop {
		name = "depthwise bytes, " + name
		return loop{name: name, file: file, function: "convolveDepthwiseU8" + suffix, from: "pairs", key: key, cpus: cpus}
	}
	return []loop{
		tile("float32, AVX2, 384 products", floats, "MultiplyF32F32AVX2", "tile6x16", "vfmadd", avx2),
		tile("bytes, AVX2, 1024 products", x86, "multiplyBytesKernelAVX2", "crossed2x32", "vpmadd", avx2),
		tile("float32, AVX512, 1536 products", floats, "MultiplyF32F32AVX512", "tile6x64", "vfmadd", nil),
		tile("bytes, AVX512, 4096 products", x86, "multiplyBytesKernelAVX512", "crossed4x64", "vpmadd", nil),
		tile("bytes, VNNI, 6144 products", x86, "multiplyBytesKernelAVX512VNNI", "tile6x64", "vpdpbusd", nil),
		tile("bytes, NEON, 768 products", arm, "multiplyBytesKernelNEON", "tile3x16", "umull|uadalp", old),
		tile("bytes, NEONDot, 1536 products", arm, "multiplyBytesKernelNEONDot", "tile6x16", "udot", nil),
		tile("bytes, one row, NEONDot, 1024 products", arm, "multiplyBytesKernelNEONDot", "tile1x64", "udot", nil),
		depthwise("AVX2, 128 products", x86, "AVX2", "vpmadd", avx2),
		depthwise("VNNI, 256 products", x86, "AVX512VNNI", "vpdpwssd", nil),
		depthwise("NEON, 64 products", arm, "", "smlal", nil),
		{name: "QuantizeLinear, 16 elements", file: "quant/linear_arm64.s", function: "quantizeLinearU8", from: "blocks", key: "fml|fmul"},
	}
}
