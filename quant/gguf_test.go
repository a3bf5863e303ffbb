package quant_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/h100"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/quant"
)

// The inputs of testdata/record_gguf.py.
const recordedBlocks = 2003

func noise(size int) (data []byte) {
	for i := 0; len(data) < size; i++ {
		digest := sha256.Sum256(fmt.Append(nil, i))
		data = append(data, digest[:]...)
	}
	return data[:size]
}

func recordedInputs() map[string][]float32 {
	inputs, data := map[string][]float32{}, noise(recordedBlocks*32*2)
	word := func(i int) int { return int(int16(binary.LittleEndian.Uint16(data[2*i:]))) }
	for i := range recordedBlocks * 32 {
		add := func(label string, n, exponent int) {
			inputs[label] = append(inputs[label], float32(math.Ldexp(float64(n), exponent)))
		}
		w, index := word(i), i/32
		add("fine", w, -(index % 40))
		add("coarse", w>>(11+index%5), -(index % 7))
		if i%32 == 5 {
			add("halves", 254, -1)
		} else {
			add("halves", min(max(w>>7, -254), 254), -1)
		}
		add("positive", w+40000, -10)
		add("tiny", w, -(110 + index%40))
		add("constant", word(32*index)>>13, -3)
	}
	return inputs
}

func expectRecorded(t *testing.T, result []byte, words ...any) {
	t.Helper()
	recorded, err := os.ReadFile("testdata/gguf.txt")
	if err != nil {
		t.Fatal(err)
	}
	if line := strings.Fields(fmt.Sprintln(append(words, fmt.Sprintf("%08x", crc32.ChecksumIEEE(result)))...)); !strings.Contains(string(recorded), strings.Join(line, " ")) {
		t.Errorf("%s is not what Python's gguf gave", line)
	}
}

func TestDequantizeGivesPythonsValues(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		for _, f := range allFormats() {
			elements, size := f.Block()
			values, bits := make([]float32, recordedBlocks*elements), []byte(nil)
			quant.Dequantize(values, noise(recordedBlocks*size), f)
			for _, v := range values {
				word := math.Float32bits(v)
				if v != v {
					word = math.MaxUint32
				}
				bits = binary.LittleEndian.AppendUint32(bits, word)
			}
			expectRecorded(t, bits, "Dequantize", f)
		}
	})
}

func TestQuantizeGivesPythonsBytes(t *testing.T) {
	if h100.EmulatorMisrounds[hilo.Float16]() {
		t.Skip("the emulator rounds to Float16 wrongly")
	}
	inputs := recordedInputs()
	kt.Tiers(t, func(t *testing.T) {
		for _, f := range writable {
			for label, x := range inputs {
				expectRecorded(t, quantized(t, f, x...), "Quantize", f, label)
			}
		}
	})
}
