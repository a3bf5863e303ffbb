package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
)

func TestMatrixKernelsMatchTorch(t *testing.T) {
	checkWeights[float32](t)
	checkWeights[hilo.Float16](t)
	checkWeights[hilo.BFloat16](t)
}

func checkWeights[W nn.Weight](t *testing.T) {
	t.Run("Linear/"+typeName[W](), checkLinear[W])
	t.Run("Attention/"+typeName[W](), checkAttention[W])
	t.Run("Attention's options/"+typeName[W](), checkAttentionOptions[W])
}

func checkLinear[W nn.Weight](t *testing.T) {
	for _, c := range []struct {
		rows, in, out    int
		bias, accumulate bool
		activation       nn.Activation
	}{
		{1, 576, 1536, false, false, nn.NoActivation},
		{8, 384, 97, true, false, nn.WithReLU},
		{33, 131, 250, false, true, nn.WithSiLU},
		{101, 1100, 67, true, true, nn.WithGELU},
		{7, 64, 40, true, true, nn.WithGELUTanh},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			b := newBench(t)
			x, w := input[float32](b, "x", c.rows, c.in), input[W](b, "w", c.out, c.in)
			got := slices.Clone(input[float32](b, "residual", c.rows, c.out))
			options, torch := nn.LinearOptions{Accumulate: c.accumulate}, "F.linear(x, w)"
			if c.bias {
				options.Bias, torch = input[float32](b, "bias", c.out), "F.linear(x, w, bias)"
			}
			if options.Activation = c.activation; c.activation != nn.NoActivation {
				torch = fmt.Sprintf([]string{nn.WithReLU: "F.relu(%s)", nn.WithGELU: "F.gelu(%s)", nn.WithGELUTanh: "F.gelu(%s, approximate='tanh')", nn.WithSiLU: "F.silu(%s)"}[c.activation], torch)
			}
			if c.accumulate {
				torch += " + residual"
			}
			nn.Linear(nil, matrix(got, c.out), matrix(x, c.in), nn.Pack(matrix(w, c.in)), options)
			checkTorch(t, b, got, 1e-5, 1e-4, torch)
		})
	}
}

func checkAttention[W nn.Weight](t *testing.T) {
	for _, c := range []struct {
		name                         string
		queries, keys, dim, maskRows int
		options                      nn.AttentionOptions
	}{
		{"plain", 19, 45, 32, 0, nn.AttentionOptions{Heads: 4}},
		{"scale and odd heads", 7, 70, 21, 0, nn.AttentionOptions{Heads: 3, Scale: 0.5}},
		{"causal prompt", 300, 300, 64, 0, nn.AttentionOptions{Heads: 2, Causal: true}},
		{"causal after a cache", 5, 133, 64, 0, nn.AttentionOptions{Heads: 2, Causal: true}},
		{"grouped decoding", 1, 777, 64, 0, nn.AttentionOptions{Heads: 9, KVHeads: 3, Causal: true}},
		{"padding mask", 40, 40, 32, 1, nn.AttentionOptions{Heads: 4}},
		{"grouped, causal and masked", 37, 150, 128, 37, nn.AttentionOptions{Heads: 4, KVHeads: 1, Causal: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b, o := newBench(t), c.options
			width, cacheWidth := o.Heads*c.dim, cmp.Or(o.KVHeads, o.Heads)*c.dim
			q, got := uniform[float32](b, "q", -4, 4, c.queries, width), make([]float32, c.queries*width)
			k, v := input[W](b, "k", c.keys, cacheWidth), input[W](b, "v", c.keys, cacheWidth)
			code := []string{"added = torch.zeros(len(q), len(k)).double()"}
			if c.maskRows > 0 {
				o.Mask = matrix(input[float32](b, "mask", c.maskRows, c.keys), c.keys)
				for i := 0; i < len(o.Mask.Data); i += 7 {
					o.Mask.Data[i] = float32(math.Inf(-1))
				}
				code = append(code, "added += mask")
			}
			if o.Causal { // torch's is_causal lines up the first query and key, and hilo the last
				code = append(code, "added += torch.full_like(added, -torch.inf).triu(len(k) - len(q) + 1)")
			}
			nn.Attention(nil, matrix(got, width), matrix(q, width), matrix(k, cacheWidth), matrix(v, cacheWidth), o)
			checkTorch(t, b, got, 1e-5, 1e-5, append(code,
				fmt.Sprintf("q, k, v = [split_heads(t, %d) for t in (q, k, v)]", c.dim),
				fmt.Sprintf("F.scaled_dot_product_attention(q, k, v, added, scale=%g or None, enable_gqa=True).transpose(1, 2)", o.Scale))...)
		})
	}
}

// checkAttentionOptions takes each option alone, and then all at once, written as transformers' models write them.
func checkAttentionOptions[W nn.Weight](t *testing.T) {
	const queries, keys, heads, kvHeads, dim, valueDim = 21, 1100, 4, 2, 32, 48
	options := []struct {
		name string
		set  func(*bench, *nn.AttentionOptions)
		code string
	}{
		{"Softcap", func(_ *bench, o *nn.AttentionOptions) { o.Softcap = 3 }, "scores = 3 * torch.tanh(scores / 3)"},
		{"Window", func(_ *bench, o *nn.AttentionOptions) { o.Window = 90 }, "scores = scores.masked_fill(distance >= 90, -torch.inf)"},
		{"HeadMasks", func(b *bench, o *nn.AttentionOptions) {
			for data := range slices.Chunk(input[float32](b, "masks", heads, queries, keys), queries*keys) {
				o.HeadMasks = append(o.HeadMasks, matrix(data, keys))
			}
		}, "scores = scores + masks"},
		{"Sinks", func(b *bench, o *nn.AttentionOptions) { o.Sinks = uniform[float32](b, "sinks", 0, 9, heads) },
			"extra = sinks.view(1, -1, 1, 1).expand_as(extra)"},
	}
	for i := range len(options) + 1 {
		chosen, name := options, "all"
		if i < len(options) {
			chosen, name = options[i:i+1], options[i].name
		}
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			q, k, v := uniform[float32](b, "q", -4, 4, queries, heads*dim), input[W](b, "k", keys, kvHeads*dim), input[W](b, "v", keys, kvHeads*valueDim)
			got := matrix(make([]float32, queries*heads*(valueDim+1)), heads*(valueDim+1))
			o := nn.AttentionOptions{Heads: heads, KVHeads: kvHeads, Causal: true, LogSumExp: got.Slice(0, queries, heads*valueDim, got.Cols)}
			code := []string{
				"distance = torch.arange(len(k))[-len(q):, None] - torch.arange(len(k))",
				fmt.Sprintf("q, k, v = split_heads(q, %d), split_heads(k, %[1]d), split_heads(v, %d)", dim, valueDim),
				"k, v = [t.repeat_interleave(q.shape[1] // t.shape[1], 1) for t in (k, v)]",
				"scores = q @ k.mT / q.shape[-1] ** 0.5",
				"extra = torch.full_like(scores[..., :1], -torch.inf)",
			}
			for _, option := range chosen {
				option.set(b, &o)
				code = append(code, option.code)
			}
			nn.Attention(nil, got.Slice(0, queries, 0, heads*valueDim), matrix(q, heads*dim), matrix(k, kvHeads*dim), matrix(v, kvHeads*valueDim), o)
			checkTorch(t, b, got.Data, 1e-5, 1e-5, append(code,
				"scores = torch.cat([scores.masked_fill(distance < 0, -torch.inf), extra], -1)",
				"torch.cat([(scores.softmax(-1)[..., :-1] @ v).transpose(1, 2).flatten(2), scores.logsumexp(-1).mT], -1)")...)
		})
	}
}
