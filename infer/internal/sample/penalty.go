package sample

// A Penalty makes the tokens of the text so far less likely, as in Keskar et al., "CTRL".
// It is transformers' repetition_penalty, and llama.cpp's repeat penalty.
type Penalty struct {
	Factor float32 // 0 and 1: none
	Last   int     // how many of the latest tokens count; 0: all
}

func (p Penalty) isSet() bool { return p.Factor != 0 && p.Factor != 1 }

func (p Penalty) apply(logits []float32, text []int, room *scratch) {
	if !p.isSet() {
		return
	}
	if p.Last > 0 {
		text = text[max(len(text)-p.Last, 0):]
	}
	// All are read before any is written, so a token counts once however often it occurs.
	lowered := resize(&room.weights, len(text))
	for i, token := range text {
		if logit := logits[token]; logit < 0 {
			lowered[i] = logit * p.Factor
		} else {
			lowered[i] = logit / p.Factor
		}
	}
	for i, token := range text {
		logits[token] = lowered[i]
	}
}
