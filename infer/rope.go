package infer

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// rope is how positions become angles, as in Su et al., "RoFormer".
type rope struct {
	kind, oldKind string // Older files say type for rope_type.
	theta, factor float64
	original      float64 // the context before scaling

	// Llama 3 slows a pair that turns fewer than low times in its original context, and keeps one that turns more than high times.
	low, high float64
	yarn      yarn
}

func (r *rope) known() settings.Known {
	return settings.Known{
		"rope_type": &r.kind, "type": &r.oldKind, "rope_theta": &r.theta, "factor": &r.factor, "partial_rotary_factor": settings.Only{"1"},
		"low_freq_factor": &r.low, "high_freq_factor": &r.high, "original_max_position_embeddings": &r.original,
	}.With(r.yarn.known())
}

// ropeKeys are the places in config.json where versions of transformers have kept those settings.
type ropeKeys struct {
	theta               float64
	parameters, scaling rope
}

func (k *ropeKeys) known() settings.Known {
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

// ggufRoPE reads the same settings under llama.cpp's names.
func ggufRoPE(k *ggufKeys, context int) rope {
	r := rope{
		kind:     settings.Get(k.GGUF, k.at+"rope.scaling.type", "linear"),
		theta:    k.floatOr("rope.freq_base", 10000),
		factor:   k.floatOr("rope.scaling.factor", k.floatOr("rope.scale_linear", 1)),
		original: float64(cmp.Or(k.sizeOr("rope.scaling.original_context_length", 0), context)),
	}
	settings.Get(k.GGUF, k.at+"rope.scaling.finetuned", false) // only a remark
	onlyInGGUF(k, "rope.scaling.attn_factor", 1.0)
	switch r.kind {
	case "none":
		r.kind = "default"
	case "yarn":
		r.yarn.readGGUF(k)
	}
	return r
}

func (r rope) checkKind() error {
	if r.kind != "default" && r.kind != "linear" && r.kind != "llama3" && r.kind != "yarn" {
		return fmt.Errorf(`unsupported RoPE scaling %.100q; only "linear", "llama3" and "yarn" work`, r.kind)
	}
	return nil
}

func isPositive(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

func (r rope) check() error {
	wrong := ""
	switch {
	case r.checkKind() != nil:
		return r.checkKind()
	case !isPositive(r.theta), r.kind == "yarn" && r.theta <= 1:
		wrong = "theta"
	case r.kind != "default" && !isPositive(r.factor):
		wrong = "factor"
	case r.kind == "llama3" && !(r.low > 0 && r.high >= r.low && r.original > 0):
		wrong = "low_freq_factor, high_freq_factor or original context"
	case r.kind == "yarn" && !(r.original > 0 && r.yarn.isPossible(r.factor)):
		wrong = "beta_fast, beta_slow, attention_factor or original context"
	default:
		return nil
	}
	return fmt.Errorf("the %s of RoPE is missing or impossible", wrong)
}

// stretchedContext is 0 without YaRN. Those who add YaRN to a config usually leave max_position_embeddings as it was.
func (r rope) stretchedContext() int {
	if r.kind != "yarn" {
		return 0
	}
	return int(min(r.original*r.factor, settings.LargestSize))
}

// A rotation is a rope, worked out for a size of head.
type rotation struct {
	frequencies []float64 // the angle by which each pair of elements turns from one position to the next
	scale       float64   // of the turned elements
}

func (r rope) rotation(dim int) rotation {
	frequencies := make([]float64, dim/2)
	nn.RoPEFrequencies(frequencies, r.theta)
	for i, f := range frequencies {
		switch kept := r.keptShare(i, dim, f); kept {
		case 0:
			frequencies[i] = f / r.factor
		case 1:
		default:
			frequencies[i] = (1-kept)*f/r.factor + float64(kept*f) // The conversion forbids an fma, which some CPUs would get.
		}
	}
	if r.kind == "yarn" {
		return rotation{frequencies, r.yarn.scale(r.factor)}
	}
	return rotation{frequencies, 1}
}

// keptShare is 1 for a pair that keeps its frequency, and 0 for one that the whole factor slows.
func (r rope) keptShare(pair, dim int, frequency float64) float64 {
	turns := float64(r.original*frequency) / (2 * math.Pi)
	switch {
	case r.kind == "linear", r.kind == "llama3" && turns <= r.low:
		return 0
	case r.kind == "llama3" && turns < r.high:
		return (turns - r.low) / (r.high - r.low)
	case r.kind == "yarn":
		return r.yarn.keptShare(pair, dim, r.theta, r.original)
	}
	return 1
}

// ropeDivisors is the tensor in which llama.cpp keeps Llama 3's scaling.
const ropeDivisors = "rope_freqs.weight"

func (r rotation) divideAsStored(load *checkpoint.Loader) {
	if load.Has(ropeDivisors) {
		for i, divisor := range load.Vector(len(r.frequencies), ropeDivisors) {
			r.frequencies[i] /= float64(divisor)
		}
	}
}

// angles sets what nn.RoPE takes for that position.
func (r rotation) angles(cos, sin []float32, position int) {
	nn.RoPEAngles(cos, sin, position, r.frequencies)
	if r.scale != 1 {
		vmath.MulScalar(cos, cos, r.scale)
		vmath.MulScalar(sin, sin, r.scale)
	}
}
