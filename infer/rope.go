package infer

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
)

// rope is how positions become angles, as in Su et al., "RoFormer".
type rope struct {
	kind, oldKind string // Older files say type for rope_type.
	theta, factor float64

	// Llama 3 slows a pair that turns fewer than low times in its original context, and keeps one that turns more than high times.
	low, high, original float64
}

func (r *rope) known() settings.Known {
	return settings.Known{
		"rope_type": &r.kind, "type": &r.oldKind, "rope_theta": &r.theta, "factor": &r.factor, "partial_rotary_factor": settings.Only{"1"},
		"low_freq_factor": &r.low, "high_freq_factor": &r.high, "original_max_position_embeddings": &r.original,
	}
}

// ropeKeys are the places in config.json where versions of transformers have kept those settings.
type ropeKeys struct {
	theta               float64
	parameters, scaling rope
}

func (k *ropeKeys) known() settings.Known {
	k.theta = 10000
	return settings.Known{
		"rope_theta": &k.theta, "rope_parameters": k.parameters.known(), "rope_scaling": k.scaling.known(),
		"partial_rotary_factor": settings.Only{"1"}, "rope_interleaved": settings.Only{"false"}, "use_mrope": settings.Only{"false"},
	}
}

func (k *ropeKeys) resolve(context int) rope {
	r := cmp.Or(k.scaling, k.parameters)
	r.kind = cmp.Or(r.kind, r.oldKind, "default")
	r.theta = cmp.Or(r.theta, k.theta)
	r.original = cmp.Or(r.original, float64(context))
	return r
}

func (r rope) checkKind() error {
	if r.kind != "default" && r.kind != "linear" && r.kind != "llama3" {
		return fmt.Errorf(`unsupported RoPE scaling %q; only "linear" and "llama3" work`, r.kind)
	}
	return nil
}

func (r rope) check() error {
	isPositive := func(x float64) bool { return x > 0 && x <= math.MaxFloat64 }
	wrong := ""
	switch {
	case r.checkKind() != nil:
		return r.checkKind()
	case !isPositive(r.theta):
		wrong = "theta"
	case r.kind != "default" && !isPositive(r.factor):
		wrong = "factor"
	case r.kind == "llama3" && !(r.low > 0 && r.high >= r.low && r.original > 0):
		wrong = "low_freq_factor, high_freq_factor or original context"
	default:
		return nil
	}
	return fmt.Errorf("the %s of RoPE is missing or impossible", wrong)
}

// ropeDivisors is the tensor in which llama.cpp keeps Llama 3's scaling.
const ropeDivisors = "rope_freqs.weight"

// frequencies returns the angle by which each pair of a head's elements turns from one position to the next.
func (r rope) frequencies(load *checkpoint.Loader, headDim int) []float64 {
	if load.Err() != nil { // No tensor may have vouched for headDim.
		return nil
	}
	frequencies := make([]float64, headDim/2)
	nn.RoPEFrequencies(frequencies, r.theta)
	for i, f := range frequencies {
		turns := float64(r.original*f) / (2 * math.Pi)
		switch {
		case r.kind == "linear", r.kind == "llama3" && turns <= r.low:
			frequencies[i] = f / r.factor
		case r.kind == "llama3" && turns < r.high:
			kept := (turns - r.low) / (r.high - r.low)
			frequencies[i] = (1-kept)*f/r.factor + float64(kept*f) // The conversion forbids an fma, which some CPUs would get.
		}
	}
	if load.Has(ropeDivisors) {
		for i, divisor := range load.Vector(len(frequencies), ropeDivisors) {
			frequencies[i] /= float64(divisor)
		}
	}
	return frequencies
}
