package main

import (
	"time"

	"github.com/hilo/hilo/infer"
)

const guessedTokens = 64

// guessPrompts has a request whose answer quotes it, one whose answer edits it, and one for free text.
var guessPrompts = map[string]string{
	"quote": "Repeat this notice word for word:\n\nThe harbour office opens at seven on weekdays and at nine on Sundays. " +
		"Boats longer than twelve metres must report by radio before they pass the outer buoy. Fuel is sold at the north quay, " +
		"and fresh water is free for anyone who has paid the mooring fee. Please keep dogs on a lead near the fish market.",
	"edit": "Rename the variable total to result in this code, and show only the code:\n\n```python\n" +
		"def average_length(words):\n    total = 0\n    for word in words:\n        if word.startswith('#'):\n            continue\n" +
		"        total += len(word.strip())\n    if not words:\n        raise ValueError('no words were given')\n" +
		"    return total / len(words)\n```",
	"free": "Tell me a story about a lighthouse keeper.",
}

// guess returns the tokens a second for each of those, with guessing and without.
func (b *bench) guess() map[string]float64 {
	rates := map[string]float64{}
	for name, prompt := range guessPrompts {
		r := infer.Request{Messages: []infer.Message{{Role: "user", Content: prompt}}, MaxTokens: 1 + guessedTokens}
		var start time.Time
		r.Logits = func(generated []int, _ []float32) {
			if len(generated) == 0 {
				start = time.Now()
			}
		}
		for _, suffix := range []string{" unguessed", ""} {
			r.NoGuessing = suffix != ""
			b.generate(r)
			rates[name+suffix] = guessedTokens / time.Since(start).Seconds()
		}
	}
	return rates
}
