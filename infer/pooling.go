package infer

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/hub"
	"github.com/hilo/hilo/infer/internal/settings"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// poolings has sentence-transformers' ways to make one vector of a text's. dst starts as zeros.
// states has at least one row, and the first is that of the text's token number first.
var poolings = map[string]func(dst []float32, states activations, first int){
	"cls":       func(dst []float32, states activations, _ int) { copy(dst, states.Row(0)) },
	"lasttoken": func(dst []float32, states activations, _ int) { copy(dst, states.Row(states.Rows-1)) },
	"max":       func(dst []float32, states activations, _ int) { hilo.ColMax(dst, states) },
	"mean": func(dst []float32, states activations, _ int) {
		nn.ColSum(dst, states)
		vmath.DivScalar(dst, dst, float64(states.Rows))
	},
	"mean_sqrt_len_tokens": func(dst []float32, states activations, _ int) {
		nn.ColSum(dst, states)
		vmath.DivScalar(dst, dst, math.Sqrt(float64(states.Rows)))
	},
	"weightedmean": func(dst []float32, states activations, first int) {
		total := 0.0
		for i := range states.Rows {
			weight := float64(first + i + 1)
			vmath.AddScaled(dst, dst, states.Row(i), weight)
			total += weight
		}
		vmath.DivScalar(dst, dst, total)
	},
}

// olderPoolings has the mode that each key of the older spelling turns on, in the order of their vectors.
var olderPoolings = []struct{ key, mode string }{
	{"pooling_mode_cls_token", "cls"},
	{"pooling_mode_max_tokens", "max"},
	{"pooling_mode_mean_tokens", "mean"},
	{"pooling_mode_mean_sqrt_len_tokens", "mean_sqrt_len_tokens"},
	{"pooling_mode_weightedmean_tokens", "weightedmean"},
	{"pooling_mode_lasttoken", "lasttoken"},
}

// A pooling joins the vectors of its modes.
type pooling struct {
	modes          settings.List[string]
	includesPrompt bool
}

func meanPooling() pooling { return pooling{modes: []string{"mean"}, includesPrompt: true} }

func readPooling(ctx context.Context, files *hub.Model, folder string) (pooling, error) {
	p, file := pooling{includesPrompt: true}, path.Join(folder, "config.json")
	known := settings.Known{"pooling_mode": &p.modes, "include_prompt": &p.includesPrompt}
	known.Ignoring("embedding_dimension word_embedding_dimension")
	chosen := make([]bool, len(olderPoolings))
	for i, older := range olderPoolings {
		known[older.key] = &chosen[i]
	}
	if err := known.Read(ctx, files, file); err != nil {
		return p, err
	}
	if p.modes == nil {
		for i, older := range olderPoolings {
			if chosen[i] {
				p.modes = append(p.modes, older.mode)
			}
		}
	}
	if len(p.modes) == 0 {
		p.modes = meanPooling().modes
	}
	for _, mode := range p.modes {
		if poolings[mode] == nil || len(p.modes) > len(poolings) {
			return p, fmt.Errorf("%s of %s: unsupported pooling_mode %.20q; it may have each of %q",
				file, files.Name, p.modes[:min(len(p.modes), 8)], slices.Sorted(maps.Keys(poolings)))
		}
	}
	return p, nil
}

// apply pools the states from row first on. No rows give zeros.
func (p pooling) apply(states activations, first int) []float32 {
	vector := make([]float32, len(p.modes)*states.Cols)
	if first >= states.Rows {
		return vector
	}
	for i, mode := range p.modes {
		poolings[mode](vector[i*states.Cols:][:states.Cols], rowsOf(states, first, states.Rows), first)
	}
	return vector
}
