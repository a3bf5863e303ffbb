package nn_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"testing"

	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/nn"
)

// A recording is what testdata/record_layers.py took from torch.
type recording map[string][]float32

func readRecording(t *testing.T) (r recording) {
	data, err := os.ReadFile("testdata/layers.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r recording) matrix(name string, cols int) matrix {
	return matrix{Rows: len(r[name]) / cols, Cols: cols, Data: r[name]}
}

func (r recording) expect(t *testing.T, name string, got matrix) {
	t.Helper()
	if len(r[name]) != len(got.Data) {
		t.Fatalf("%s has %d values, not %d", name, len(r[name]), len(got.Data))
	}
	for i, want := range r[name] {
		near(t, fmt.Sprint(name, "[", i, "]"), got.Data[i], float64(want), 2e-6, 1)
	}
}

func TestNormsOfImagesMatchTorch(t *testing.T) {
	r := readRecording(t)
	x, gain, bias, dst := r.matrix("norms.x", 6), r["norms.gain"], r["norms.bias"], zeros(8, 6)
	nn.GroupNorm(nil, dst, x, 2, nn.GroupNormOptions{Images: 2, Gain: gain, Bias: bias, Activation: nn.WithSiLU})
	r.expect(t, "norms.group_norm_silu", dst)
	leaky := nn.GroupNormOptions{Images: 2, Eps: 0.25, Gain: gain, Bias: bias, Activation: nn.WithLeakyReLU, Slope: 0.2}
	nn.InstanceNorm(nil, dst, x, leaky)
	r.expect(t, "norms.instance_norm_leaky", dst)

	scale, shift := make([]float32, 6), make([]float32, 6)
	for j := range scale {
		scale[j] = gain[j] / float32(math.Sqrt(float64(r["norms.variance"][j])+1e-5))
		shift[j] = bias[j] - r["norms.mean"][j]*scale[j]
	}
	nn.ScaleShift(nil, dst, x, nn.ScaleShiftOptions{Scale: scale, Shift: shift, Activation: nn.WithReLU})
	r.expect(t, "norms.batch_norm_relu", dst)
}

func TestGatesMatchTorch(t *testing.T) {
	r := readRecording(t)
	product := func(dst matrix, layer, source, weights string, cols int, accumulate bool) {
		o := nn.LinearOptions{Bias: r[layer+".bias_"+weights], Accumulate: accumulate}
		nn.Linear(nil, dst, r.matrix(layer+"."+source, cols), nn.Pack(r.matrix(layer+".weight_"+weights, cols)), o)
	}
	hidden, cell, gates := zeros(2, 3), zeros(2, 3), zeros(2, 12)
	product(gates, "lstm", "x", "ih", 2, false)
	product(gates, "lstm", "old_hidden", "hh", 3, true)
	nn.LSTMGates(nil, hidden, cell, gates, r.matrix("lstm.old_cell", 3))
	r.expect(t, "lstm.hidden", hidden)
	r.expect(t, "lstm.cell", cell)

	fromInput, fromState := zeros(2, 9), zeros(2, 9)
	product(fromInput, "gru", "x", "ih", 2, false)
	product(fromState, "gru", "old_hidden", "hh", 3, false)
	nn.GRUGates(nil, hidden, fromInput, fromState, r.matrix("gru.old_hidden", 3))
	r.expect(t, "gru.hidden", hidden)
}

func TestAttentionInABandMatchesTorch(t *testing.T) {
	r, dst := readRecording(t), zeros(7, 2)
	nn.Attention(nil, dst, r.matrix("band.q", 2), r.matrix("band.k", 2), r.matrix("band.v", 2), nn.AttentionOptions{Heads: 1, Window: 3})
	r.expect(t, "band.result", dst)
}

// One checksum holds on every architecture, whose compilers may fuse the plain Go between the kernels.
func TestLayersHaveTheSameBitsEverywhere(t *testing.T) {
	const rows, cols, want = 70, 12, 0x384e78bb087d9239
	random, x := kt.Random(), zeros(rows, cols)
	for i := range x.Data {
		x.Data[i] = float32(random.IntN(1<<20)-1<<18) / (1 << 17)
	}
	columns := func(first, end int) matrix { return x.Slice(0, rows, first, end) }
	kt.Tiers(t, func(t *testing.T) {
		var sum kt.Checksum
		add := func(cols int, f func(dst matrix)) {
			dst := zeros(rows, cols)
			f(dst)
			sum.Add(dst.Data...)
		}
		add(cols, func(dst matrix) { nn.GroupNorm(nil, dst, x, 3, nn.GroupNormOptions{Gain: x.Row(0), Bias: x.Row(1)}) })
		add(cols, func(dst matrix) { nn.InstanceNorm(nil, dst, x, nn.GroupNormOptions{Images: 2, Eps: 1e-30}) })
		add(cols, func(dst matrix) { nn.ScaleShift(nil, dst, x, nn.ScaleShiftOptions{Scale: x.Row(0), Shift: x.Row(1)}) })
		add(3, func(dst matrix) { nn.LSTMGates(nil, dst, zeros(rows, 3), x, columns(0, 3)) })
		for _, step := range gruSteps {
			add(2, func(dst matrix) { step.call(nil, dst, columns(0, 6), columns(6, 12), columns(3, 5)) })
		}
		if uint64(sum) != want {
			t.Errorf("the checksum is %#x, want %#x", uint64(sum), uint64(want))
		}
	})
}
