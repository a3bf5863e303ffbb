package main

import "fmt"

// attentionLoops lists the products of attention with one query and a cache of Float16, and the weights of its softmax.
func attentionLoops() (list []loop) {
	for _, t := range []struct {
		name, suffix, arch, key string
		cpus                    []string
	}{
		{"NEON", "", "arm64", "fmla", nil},
		{"AVX2", "AVX2", "amd64", "vfn?madd", []string{"znver3", "icelake-server"}},
		{"AVX512", "AVX512", "amd64", "vfn?madd", []string{"znver4", "icelake-server"}},
	} {
		base := loop{file: "internal/attention/attention_" + t.arch + ".s", key: t.key, cpus: t.cpus}
		for _, rows := range []int{1, 4, 8} {
			keys := base
			if rows > 1 {
				keys.within = fmt.Sprint("after_rows", rows-1)
			}
			values := keys
			keys.name = fmt.Sprintf("attention's keys, groups of %d, %s", rows, t.name)
			values.name = fmt.Sprintf("attention's values, groups of %d, %s", rows, t.name)
			keys.function, keys.from = "scoreKeysF16"+t.suffix, "dims"
			values.function, values.from = "sumValuesF16"+t.suffix, "keys4"
			list = append(list, keys, values)
		}
		base.name, base.function, base.from = "attention's weights, "+t.name, "weighKernel"+t.suffix, "weights"
		list = append(list, base)
	}
	return list
}
