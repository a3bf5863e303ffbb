package main

// blasLoops lists the loops in which the symmetric eigenproblem and the SVD spend their time, besides products.
func blasLoops() (list []loop) {
	for _, t := range []struct{ name, suffix, arch, key string }{
		{"NEON", "", "arm64", "fmla"}, {"AVX2", "AVX2", "amd64", "vfmadd"}, {"AVX512", "AVX512", "amd64", "vfmadd"},
	} {
		file := "internal/blas/blas_" + t.arch + ".s"
		list = append(list,
			loop{name: "rotations, " + t.name, file: file, function: "ShearRowsKernel" + t.suffix, from: "pairs", key: t.key},
			loop{name: "Dsymv, " + t.name, file: file, function: "mirroredRowsF64" + t.suffix, from: "lines", key: t.key})
	}
	return list
}
