package infer

import (
	"cmp"
	"encoding/json"
	"math"

	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/vmath"
)

// yarn has the settings of Peng et al., "YaRN: Efficient Context Window Extension of Large Language Models".
// It slows the pairs that turn few times in the original context, and sharpens attention. A zero means the default.
type yarn struct {
	fastTurns, slowTurns float64 // where the ramp between kept and slowed pairs starts and ends
	unrounded            negated // The ramp's ends may lie between pairs.

	attentionFactor    float64
	mscale, mscaleBase float64 // DeepSeek's way to give that factor
}

// negated is a truth value that a file has as its opposite.
type negated bool

func (n *negated) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*bool)(n))
	*n = !*n
	return err
}

func (y *yarn) known() settings.Known {
	return settings.Known{
		"beta_fast": &y.fastTurns, "beta_slow": &y.slowTurns, "truncate": &y.unrounded,
		"attention_factor": &y.attentionFactor, "mscale": &y.mscale, "mscale_all_dim": &y.mscaleBase,
		"extrapolation_factor": settings.Only{"1"}, "attn_factor": settings.Only{"1"},
	}.Ignoring("finetuned")
}

func (y *yarn) readGGUF(k *ggufKeys) {
	const at = "rope.scaling.yarn_"
	y.fastTurns, y.slowTurns, y.attentionFactor = k.floatOr(at+"beta_fast", 0), k.floatOr(at+"beta_slow", 0), k.floatOr(at+"attn_factor", 0)
	y.unrounded = negated(!settings.Get(k.GGUF, k.at+at+"truncate", true))
	onlyInGGUF(k, at+"ext_factor", 1.0)
}

func (y yarn) turns() (fast, slow float64) { return cmp.Or(y.fastTurns, 32), cmp.Or(y.slowTurns, 1) }

func (y yarn) isPossible(factor float64) bool {
	fast, slow := y.turns()
	return isPositive(fast) && isPositive(slow) && isPositive(y.scale(factor))
}

func (y yarn) keptShare(pair, dim int, theta, original float64) float64 {
	pairThatTurns := func(times float64) float64 {
		return float64(dim) * portableLog(original/(times*2*math.Pi)) / (2 * portableLog(theta))
	}
	fast, slow := y.turns()
	first, last := pairThatTurns(fast), pairThatTurns(slow)
	if !y.unrounded {
		first, last = math.Floor(first), math.Ceil(last)
	}
	first, last = max(first, 0), min(last, float64(dim-1))
	slowed := (float64(pair) - first) / cmp.Or(last-first, 0.001)
	return 1 - min(max(slowed, 0), 1)
}

// scale multiplies both queries and keys.
func (y yarn) scale(factor float64) float64 {
	sharpening := func(weight float64) float64 { return float64(0.1*weight*portableLog(max(factor, 1))) + 1 }
	switch {
	case y.attentionFactor != 0:
		return y.attentionFactor
	case y.mscale != 0 && y.mscaleBase != 0:
		return sharpening(y.mscale) / sharpening(y.mscaleBase)
	}
	return sharpening(1)
}

// portableLog has the same bits on every architecture, unlike math.Log.
func portableLog(x float64) float64 {
	value := []float64{x}
	vmath.Log(value, value)
	return value[0]
}
