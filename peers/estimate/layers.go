package main

// layerLoops lists the loops of GroupNorm, ScaleShift and the gates. Each peak is that of the loop's float arithmetic.
func layerLoops() (list []loop) {
	for _, t := range []struct{ name, suffix, arch, key string }{
		{"NEON", "", "arm64", "fml[as]|fmul|fadd|fsub|fdiv|fmax|fmin"},
		{"AVX512", "AVX512", "amd64", "vfn?madd|vmulps|vaddps|vsubps|vdivps|vmaxps|vminps"},
	} {
		column, gates := "internal/pass/column_"+t.arch+".s", "internal/pass/gates_"+t.arch+".s"
		for _, l := range []loop{
			{name: "GroupNorm's sums", file: column, function: "AddDeviationsKernel", from: "rows"},
			{name: "GroupNorm's last pass", file: column, function: "MapColumnsStandardized", from: "blocks"},
			{name: "ScaleShift", file: column, function: "MapColumnsScaledAndShifted", from: "blocks"},
			{name: "LSTMGates", file: gates, function: "LSTMKernel", from: "widest"},
			{name: "GRUGates", file: gates, function: "GRUKernel", from: "widest"},
		} {
			l.name, l.function, l.key = l.name+", "+t.name, l.function+t.suffix, t.key
			list = append(list, l)
		}
	}
	return list
}
