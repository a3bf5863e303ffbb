package infer

import "strings"

// RoBERTa: Liu et al., "RoBERTa: A Robustly Optimized BERT Pretraining Approach". It is BERT with other
// position numbers. XLM-R (Conneau et al., "Unsupervised Cross-lingual Representation Learning at Scale")
// differs from it only in its tokenizer.
var robertaArchitecture = likeBERT(encoderArchitecture{
	prefix:     "roberta.",
	names:      strings.NewReplacer(),
	segments:   true,
	positions:  robertaPositions,
	classifier: [2]string{"classifier.dense", "classifier.out_proj"},
})

// robertaPositions are fairseq's: the padding token's id doubles as its position, and the others count on from there.
func robertaPositions(c *encoderConfig) positionRule {
	return positionRule{first: c.Padding + 1, padding: c.Padding}
}
