package main

// deltaLoops lists the gated delta rule's walks down a strip: that of a prompt, and that of a step.
func deltaLoops() (list []loop) {
	for _, t := range []struct{ name, suffix, arch, key string }{
		{"NEON", "", "arm64", "fmla"}, {"AVX2", "AVX2", "amd64", "vfmadd"}, {"AVX512", "AVX512", "amd64", "vfmadd"},
	} {
		prompt := loop{file: "internal/recurrent/recurrent_" + t.arch + ".s", function: "runStripKernel" + t.suffix, key: t.key}
		step := prompt
		prompt.name, prompt.from = "delta rule, a prompt, "+t.name, "update"
		step.name, step.from = "delta rule, a step, "+t.name, "read_ahead"
		list = append(list, prompt, step)
	}
	return list
}
