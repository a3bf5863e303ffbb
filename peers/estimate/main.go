// Estimate prints llvm-mca's model of hilo's hot loops on CPUs that can't be timed here.
// It needs llvm-mc and llvm-mca 22 or later on the PATH, and runs in peers/. An argument picks the loops whose names contain it.
package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
)

// A loop is part of a kernel. Its peak is the time that the instructions which match key would take alone.
type loop struct {
	name, file, function string
	within, from, to     string // labels: the first from after within, and by default the end of that loop
	key                  string
	cpus                 []string // if not the architecture's usual ones
}

var cpus = map[string][]string{"arm64": {"neoverse-n1", "neoverse-v1"}, "amd64": {"icelake-server"}}

func loops() (list []loop) {
	const product = "internal/product/product_arm64.s"
	list = []loop{
		{name: "tile, float32", file: product, function: "MultiplyF32F32", within: "tile6x16", from: "steps", key: "fmla"},
		{name: "tile, BFloat16", file: product, function: "MultiplyF32BF16", within: "tile6x16", from: "steps", key: "fmla"},
		{name: "one row, BFloat16", file: product, function: "MultiplyF32BF16", within: "tile1x64", from: "steps", key: "fmla"},
		{name: "Dot, float32", file: "internal/scan/float_arm64.s", function: "DotF32F32", from: "blocks", key: "fmla"},
		{name: "Exp, float32", file: "vmath/elementary_arm64.s", function: "mapExpF32", from: "blocks", key: "fml[as]"},
	}
	for _, l := range []loop{
		{name: "products", function: "multiplyPlanesKernel", from: "steps"},
		{name: "weights", function: "transformWeightsF32", from: "channels"},
		{name: "pixels", function: "transformPixelsKernel", from: "columns"},
		{name: "sums", function: "transformSumsKernel", from: "columns"},
		{name: "sizes of pixels", function: "measurePixelsKernel", from: "panels"},
	} {
		l.name, l.file, l.key = "Winograd's "+l.name, "internal/winograd/winograd_arm64.s", "fml[as]|fmul|fadd|fsub"
		list = append(list, l)
	}
	for _, t := range []struct{ suffix, arch, key, formats string }{
		{"NEON", "arm64", "smull|smlal", "Q4_0 Q8_0"},
		{"NEONDot", "arm64", "sdot", "Q4_0 Q8_0 Q4_K Q6_K IQ4_XS Q3_K Q2_K"},
		{"AVX512VNNI", "amd64", "vpdpbusd", "Q4_0 Q8_0"},
	} {
		for _, format := range strings.Fields(t.formats) {
			l := loop{file: "internal/product/quantized_" + t.arch + ".s", function: "multiplyBlocks" + format + t.suffix, key: t.key}
			rows := "rows4"
			if format == "Q8_0" && t.suffix == "NEON" {
				rows = "rows2"
			}
			many, one := l, l
			many.name, many.from, many.to = format+", many rows, "+t.suffix, rows, "after_"+rows
			one.name, one.function = format+", one row, "+t.suffix, "multiplyRow"+format+t.suffix
			one.from = "panels"
			list = append(list, many, one)
		}
	}
	many := func(format, target, from string, cpus ...string) loop {
		l := loop{file: "internal/product/quantized_amd64.s", function: "multiplyBlocks" + format + target, from: from}
		l.name, l.key, l.cpus = format+", many rows, "+target, "vpmadd", cpus
		return l
	}
	list = append(list,
		many("Q4_K", "AVX2", "tiles", "znver3", "skylake"), many("Q8_0", "AVX2", "tiles", "znver3", "skylake"),
		many("Q4_0", "AVX512", "rows4", "skylake-avx512"), many("Q4_K", "AVX512", "rows4", "skylake-avx512"),
	)
	list = append(list, layerLoops()...)
	list = append(list, deltaLoops()...)
	list = append(list, attentionLoops()...)
	list = append(list, blasLoops()...)
	list = append(list, spatialLoops()...)
	list = append(list, integerLoops()...)
	list = append(list, elementaryLoops()...)
	const arm, x86 = "internal/direct/direct_arm64.s", "internal/direct/direct_amd64.s"
	return append(list,
		loop{name: "convolution, 6 x 16", file: arm, function: "convolveOneGroup", from: "steps6x16", key: "fmla"},
		loop{name: "convolution, 6 x 8", file: arm, function: "convolveOneGroup", from: "steps6x8", key: "fmla"},
		loop{name: "convolution, groups of four", file: arm, function: "convolveFours", from: "runs6x4", key: "fmla"},
		loop{name: "convolution, narrow groups", file: arm, function: "convolveNarrowGroups", from: "steps6x4", key: "fmla"},
		loop{name: "convolution, 6 x 16, AVX2", file: x86, function: "convolveOneGroupAVX2", from: "steps6x16", key: "vfmadd"},
		loop{name: "convolution, 6 x 64, AVX512", file: x86, function: "convolveOneGroupAVX512", from: "steps6x64", key: "vfmadd"},
		loop{name: "convolution, 6 x 32, AVX512", file: x86, function: "convolveOneGroupAVX512", from: "steps6x32", key: "vfmadd"},
		loop{name: "convolution, 6 x 16, AVX512", file: x86, function: "convolveOneGroupAVX512", from: "steps6x16", key: "vfmadd"},
		loop{name: "convolution, groups of four, AVX512", file: x86, function: "convolveFoursAVX512", from: "runs6x16", key: "vfmadd"},
	)
}

func main() {
	log.SetFlags(0)
	if err := checkLLVM(); err != nil {
		log.Fatalf("estimate: %v", err)
	}
	fmt.Println("| loop | CPU | cycles | its multiplies alone | share of their peak |\n| --- | --- | ---: | ---: | ---: |")
	for _, l := range loops() {
		if len(os.Args) > 1 && !strings.Contains(l.name, os.Args[1]) {
			continue
		}
		if err := l.report(); err != nil {
			log.Fatalf("estimate: %s: %v", l.name, err)
		}
	}
}

func (l loop) report() error {
	arch := strings.TrimSuffix(l.file[strings.LastIndex(l.file, "_")+1:], ".s")
	source, err := l.source()
	if err != nil {
		return err
	}
	text, err := translate(arch, source)
	if err != nil {
		return err
	}
	keys := strings.Join(regexp.MustCompile(`(?m)^\s*(`+l.key+`).*$`).FindAllString(text, -1), "\n")
	if l.cpus == nil {
		l.cpus = cpus[arch]
	}
	for _, cpu := range l.cpus {
		cycles, err := model(arch, cpu, text, `Total Cycles:\s+(\S+)`)
		if err != nil {
			return err
		}
		peak, err := model(arch, cpu, keys, `Block RThroughput:\s+(\S+)`)
		if err != nil {
			return err
		}
		cycles /= iterations
		fmt.Printf("| %s | %s | %.1f | %.1f | %.0f%% |\n", l.name, cpu, cycles, peak, 100*peak/cycles)
	}
	return nil
}
