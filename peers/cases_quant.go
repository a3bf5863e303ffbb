package main

import (
	"fmt"
	"slices"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

func init() { register(family{8, "quant", "Quantized weights", quantWorks}) }

func quantWorks(add addWork) {
	formats := kt.BlockFormats[quant.Format]()
	for _, f := range formats {
		add(fmt.Sprint("Linear one row from memory, ", f), quantizedRow(f))
	}
	for _, f := range []quant.Format{quant.Q4_0, quant.Q8_0, quant.Q4_K, quant.Q6_K, quant.IQ4_XS} {
		for _, rows := range []int{2, 3, 8, 16} {
			add(fmt.Sprintf("Linear %d rows from memory, %v", rows, f), quantizedRows(f, rows))
		}
	}
	for _, w := range []struct{ in, out int }{{1536, 576}, {4096, 4096}} {
		for _, f := range formats {
			add(fmt.Sprintf("Linear 256 by %d x %d, %v", w.in, w.out, f), quantizedPrompt(f, w.in, w.out))
		}
	}
	for _, f := range formats {
		add(fmt.Sprint("PackQuantized 4096 x 4096, ", f), packQuantized(f))
	}
	for _, f := range formats {
		add(fmt.Sprint("Dequantize ", f), dequantize(f))
	}
	for _, f := range []quant.Format{quant.Q4_0, quant.Q4_1, quant.Q5_0, quant.Q5_1, quant.Q8_0} {
		add(fmt.Sprint("Quantize ", f), quantize(f))
	}
	for _, rows := range []int{1, 256} {
		add(fmt.Sprintf("GC wait in Linear %d by 65536 x 1024, Q8_0", rows), func(b *bench) {
			b.gcWait(linearCall(b, "", rows, nn.PackQuantized(blocks(b, quant.Q8_0, 1024, 65536))))
		})
	}
}

// blocks returns seeded weights, which repeat after a while to be quick to fill.
func blocks(b *bench, f quant.Format, rows, cols int) quant.Matrix {
	return namedBlocks(b, "w", f, rows, cols)
}

func namedBlocks(b *bench, name string, f quant.Format, rows, cols int) quant.Matrix {
	elements, size := f.Block()
	data := zeros[uint8](b, name, rows, cols/elements*size)
	seeded := kt.Blocks(kt.Random(), f, 1009*256)
	for block := range slices.Chunk(seeded, size) {
		if f == quant.MXFP4 && block[0] == 0 { // A quantizer gives that scale only to zeros.
			clear(block)
		}
	}
	for filled := copy(data, seeded); filled < len(data); {
		filled += copy(data[filled:], data[:filled])
	}
	return quant.Matrix{Format: f, Rows: rows, Cols: cols, Data: data}
}

// linearCall names its buffers with the suffix.
func linearCall(b *bench, suffix string, rows int, w *nn.Packed) func() {
	out, in := w.Dims()
	dst, x := zeros[float32](b, "dst"+suffix, rows, out), input[float32](b, "x"+suffix, rows, in)
	return func() { nn.Linear(nil, matrix(dst, out), matrix(x, in), w, nn.LinearOptions{}) }
}

// The weights from memory take 88 MB in the smallest format.
const farOutputs, farInputs = 65536, 4096

// byTarget picks a work's target. None is set for AVX-512 without VNNI, or for NEON.
func byTarget(withVNNI, onAVX2 float64) float64 {
	return map[tier.Set]float64{tier.AVX512VNNI: withVNNI, tier.AVX2: onAVX2}[tier.Active&tier.AVX512VNNI]
}

func quantizedRow(f quant.Format) func(*bench) {
	return func(b *bench) {
		w := blocks(b, f, farOutputs, farInputs)
		b.hilo(linearCall(b, "", 1, nn.PackQuantized(w)))
		if f == quant.Q2_K || f == quant.Q3_K { // So few bytes take less time to read than to unpack.
			b.against(noTarget, b.readBandwidth(w.Data, len(w.Data)))
			fourBits := nn.PackQuantized(namedBlocks(b, "w2", quant.Q4_K, farOutputs, farInputs))
			b.against(1, b.ourselves("hilo Q4_K", linearCall(b, "2", 1, fourBits)))
			return
		}
		b.against(0.85, b.readBandwidth(w.Data, len(w.Data)))
		if target := map[quant.Format]float64{quant.Q4_0: 3, quant.Q8_0: 1.7}[f]; target > 0 {
			halves := nn.Pack(matrix(input[hilo.BFloat16](b, "halves", farOutputs, farInputs), farInputs))
			b.against(target, b.ourselves("hilo BFloat16", linearCall(b, "2", 1, halves)))
		}
	}
}

func quantizedRows(f quant.Format, rows int) func(*bench) {
	return func(b *bench) {
		w := nn.PackQuantized(blocks(b, f, farOutputs, farInputs))
		b.hilo(linearCall(b, "", rows, w))
		one := b.ourselves("one row", linearCall(b, "2", 1, w))
		b.against(1, peer{"a row at a time", true, func() (float64, error) {
			t, err := one.nanoseconds()
			return t * float64(rows), err
		}})
		if rows == 8 {
			b.against(byTarget(0.5, noTarget), one)
		}
	}
}

func quantizedPrompt(f quant.Format, in, out int) func(*bench) {
	return func(b *bench) {
		const rows = 256
		b.amount, b.rateUnit = 2*rows*float64(in*out), "GOP/s"
		b.hilo(linearCall(b, "", rows, nn.PackQuantized(blocks(b, f, out, in))))
		target := byTarget(2.3, 1.3)
		if f == quant.Q4_0 || f == quant.Q4_K {
			target = byTarget(2.5, 1.8)
			if tier.Active.Has(tier.AVX512) && !tier.Active.Has(tier.AVX512VNNI) {
				target = 1.8
			}
		}
		b.against(target, b.ourselves("hilo float32", linearCall(b, "2", rows, nn.Pack(matrix(input[float32](b, "singles", out, in), in)))))
		bare := map[quant.Format]string{quant.Q4_0: "blocks4", quant.Q4_K: "blocks4", quant.Q8_0: "blocks8", quant.IQ4_NL: "blocks8"}[f]
		if bare != "" && tier.Active.Has(tier.AVX2) && !tier.Active.Has(tier.AVX512VNNI) {
			s := b.nativeServer("bare blocks", func() *server { return b.compile("blocks.c", nil) })
			b.against(noTarget, yardstick("its arithmetic alone", b.nativePeer("bare", s, bare, []any{rows * in * out})))
		}
	}
}

func packQuantized(f quant.Format) func(*bench) {
	return func(b *bench) {
		w := blocks(b, f, 4096, 4096)
		b.countBytes(float64(len(w.Data)))
		b.hilo(func() { sinkInt, _ = nn.PackQuantized(w).Dims() })
		b.against(1, peer{"1 GB/s", true, func() (float64, error) { return float64(len(w.Data)), nil }})
	}
}

func onScalarTier(b *bench, call func()) peer {
	return b.ourselves("the scalar tier", func() { tier.With(tier.Scalar, call) })
}

func dequantize(f quant.Format) func(*bench) {
	return func(b *bench) {
		dst, w := zeros[float32](b, "dst", elements), blocks(b, f, 1, elements)
		call := func() { quant.Dequantize(dst, w.Data, f) }
		b.hilo(call)
		b.against(noTarget, onScalarTier(b, call))
	}
}

func quantize(f quant.Format) func(*bench) {
	return func(b *bench) {
		w, x := blocks(b, f, 1, elements), input[float32](b, "x", elements)
		call := func() {
			if err := quant.Quantize(w.Data, x, f); err != nil {
				panic(err)
			}
		}
		b.hilo(call)
		b.against(noTarget, onScalarTier(b, call))
	}
}
