package main

// elementaryLoops is the main loops of vmath's longer functions on float32. Their key is all their vector arithmetic.
func elementaryLoops() (list []loop) {
	const neonKey, x86Key = `\w+\s+v\d`, `v[^mb]|vm[^o]|vbl` // not the loads, stores and broadcasts
	for _, f := range []struct{ name, family string }{
		{"Expm1", "elementary"}, {"Log1p", "elementary"}, {"Softplus", "elementary"}, {"Erf", "elementary"},
		{"SinCos", "angles"}, {"Atan", "angles"}, {"Atan2", "angles"}, {"Pow", "pow"}, {"PowScalar", "pow"},
	} {
		file, function := "vmath/"+f.family, "map"+f.name+"F32"
		list = append(list,
			loop{name: f.name + ", NEON", file: file + "_arm64.s", function: function, from: "blocks", key: neonKey},
			loop{name: f.name + ", AVX512", file: file + "_amd64.s", function: function + "AVX512", from: "blocks", key: x86Key})
	}
	return list
}
