package nn

import (
	"cmp"
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/race"
	"github.com/hilo/hilo/vmath"
)

// RouteOptions are the ways in which routers differ. Granite, Mixtral and Qwen3 need only Renormalize.
type RouteOptions struct {
	Sigmoid     bool      // An expert's score is the [Sigmoid] of its logit, and not its share of their [Softmax].
	ChoiceBias  []float32 // added to each token's scores for the choice, but not for the weights; nil means none
	Renormalize bool      // Divide a token's weights by their sum, unless that is 0.
	Scale       float32   // last, multiplies the weights; 0 means 1
}

// Route chooses experts for [Experts]. logits has a row for each token and a column for each expert. A row of ids
// becomes the token's ids.Cols experts with the highest scores, the best first, and a row of weights becomes their scores.
//
// Without a ChoiceBias it compares the logits themselves, since different ones may round to one score. Among equals the
// lowest id wins. A NaN counts as +Inf, so it is not passed over, and a token's ids always differ and are in range.
// A token has the same bits alone as in any company.
//
// It panics if the shapes don't match, there are fewer experts than ids.Cols, or a result overlaps anything else.
func Route(p *Pool, ids Matrix[uint32], weights, logits Matrix[float32], o RouteOptions) {
	const function, workPerLogit = "nn.Route", 512
	workers := p.open(function)
	idsRegion, weightsRegion := dense.Region(function, "ids", &ids), gateResult(function, "weights", &weights)
	logitsRegion, biasRegion := dense.Source(function, "logits", &logits), check.Slice("ChoiceBias", o.ChoiceBias)
	idsRegion.Apart(function, weightsRegion, logitsRegion, biasRegion)
	weightsRegion.Apart(function, logitsRegion, biasRegion)
	check.Shape(function, "ids", ids.Rows, ids.Cols, logits.Rows, ids.Cols)
	check.Shape(function, "weights", weights.Rows, weights.Cols, ids.Rows, ids.Cols)
	if ids.Cols > logits.Cols || uint64(logits.Cols) > math.MaxUint32 {
		panic(check.Message(function, "can't choose ", ids.Cols, " of ", logits.Cols, " experts"))
	}
	if o.ChoiceBias != nil {
		check.Length(function, "ChoiceBias", len(o.ChoiceBias), "logits.Cols", logits.Cols)
		race.Read(o.ChoiceBias)
	}
	if ids.Rows == 0 || ids.Cols == 0 {
		return
	}
	team := workers.Begin(workPerLogit * float64(logits.Rows) * float64(logits.Cols))
	defer team.End()
	r := routing{ids, weights, logits, o, min(team.Tasks(4), logits.Rows)}
	pool.Execute(team, &r, r.tasks, 2*layout.Room[float32](logits.Cols)+layout.Room[int](ids.Cols))
}

type routing struct {
	ids             Matrix[uint32]
	weights, logits Matrix[float32]
	RouteOptions
	tasks int
}

func (r *routing) Run(task, _ int, scratch []float32) {
	scores, keys := layout.CarveAs[float32](&scratch, r.logits.Cols), layout.CarveAs[float32](&scratch, r.logits.Cols)
	chosen := layout.CarveAs[int](&scratch, r.ids.Cols)
	first, end := layout.Share(r.logits.Rows, r.tasks, task)
	for token := first; token < end; token++ {
		logits, ids, weights := dense.Row(&r.logits, token), dense.Row(&r.ids, token), dense.Row(&r.weights, token)
		if r.Sigmoid {
			activation.Sigmoid(scores, logits)
		} else {
			softmax(scores, logits, hilo.ReduceFMax(logits), 1)
		}
		r.setKeys(keys, scores, logits)
		TopK(chosen, keys)
		for i, id := range chosen {
			ids[i], weights[i] = uint32(id), scores[id]
		}
		r.rescale(weights)
	}
}

// setKeys sets what the choice compares. TopK would pass over a NaN, and tell -0 from +0.
func (r *routing) setKeys(keys, scores, logits []float32) {
	if r.ChoiceBias == nil {
		vmath.AddScalar(keys, logits, 0)
	} else {
		vmath.Add(keys, scores, r.ChoiceBias) // No score is -0, and so no sum is.
	}
	hilo.FMinScalar(keys, keys, math.Inf(1))
}

func (r *routing) rescale(weights []float32) {
	factor := float64(cmp.Or(r.Scale, 1))
	if r.Renormalize {
		var sum float64
		for _, weight := range weights {
			sum += float64(weight)
		}
		factor /= cmp.Or(sum, 1)
	}
	for i, weight := range weights {
		weights[i] = float32(float64(weight) * factor)
	}
}
