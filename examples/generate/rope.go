package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/hilo/hilo/examples/internal/settings"
	"github.com/hilo/hilo/nn"
)

// rope is how positions become angles.
type rope struct {
	Type, OldType       string
	Theta, Factor       float64
	Low, High, Original float64 // Llama 3 slows what turns under Low times in its Original context, and keeps what turns over High.
}

func (r *rope) known() settings.Known {
	return settings.Known{
		"rope_type": &r.Type, "type": &r.OldType, "rope_theta": &r.Theta, "factor": &r.Factor, "partial_rotary_factor": settings.Only{"1"},
		"low_freq_factor": &r.Low, "high_freq_factor": &r.High, "original_max_position_embeddings": &r.Original,
	}
}

func (r rope) check() error {
	positive := func(x float64) bool { return x > 0 && x <= math.MaxFloat64 }
	switch {
	case r.Type != "default" && r.Type != "linear" && r.Type != "llama3":
		return fmt.Errorf(`unsupported RoPE scaling %q; only "linear" and "llama3" work`, r.Type)
	case !positive(r.Theta), r.Type != "default" && !positive(r.Factor), r.Type == "llama3" && !(r.Low > 0 && r.High >= r.Low && r.Original > 0):
		return errors.New("a setting of RoPE is missing or impossible")
	}
	return nil
}

func (r rope) frequencies(headDim int) []float64 {
	frequencies := make([]float64, headDim/2)
	nn.RoPEFrequencies(frequencies, r.Theta)
	for i, f := range frequencies {
		switch turns := float64(r.Original*f) / (2 * math.Pi); {
		case r.Type == "linear", r.Type == "llama3" && turns <= r.Low:
			frequencies[i] = f / r.Factor
		case r.Type == "llama3" && turns < r.High:
			kept := (turns - r.Low) / (r.High - r.Low)
			frequencies[i] = (1-kept)*f/r.Factor + float64(kept*f) // The conversion forbids an fma, which some CPUs would get.
		}
	}
	return frequencies
}
