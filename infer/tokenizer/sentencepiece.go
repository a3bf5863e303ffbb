package tokenizer

import (
	"fmt"
	"slices"
)

// This file has what SentencePiece's BPE is in every kind of file: Kudo and Richardson, "SentencePiece: A simple and language
// independent subword tokenizer and detokenizer for Neural Text Processing".

// spaceSign is how SentencePiece writes a space.
const spaceSign = "▁"

// The kinds of token, which GGUF numbers as SentencePiece does.
const normalToken, unknownToken, controlToken, userToken, unusedToken, byteToken = 1, 2, 3, 4, 5, 6

// longestPiece bounds the work of finding a token's merges, which is the square of its length.
const longestPiece = 256

// findMerges is for the files that list none: any two tokens that spell a third are merged. It adds those that spell one token.
func (m *modelSpec) findMerges(token string, id, rank int32) error {
	if len(token) > longestPiece {
		return fmt.Errorf("token %d has %d bytes, and the limit is %d", id, len(token), longestPiece)
	}
	for cut := range token {
		left, hasLeft := m.Vocab.ids[token[:cut]]
		if cut == 0 || !hasLeft {
			continue
		}
		if right, hasRight := m.Vocab.ids[token[cut:]]; hasRight {
			m.foundMerges = append(m.foundMerges, numberedMerge{pair{left, right}, merged{rank, id}})
		}
	}
	return nil
}

// findMergesByScore finds the merges of the normal tokens. That with the highest score comes first, and equal scores tie.
func (m *modelSpec) findMergesByScore(tokens []string, kinds []int32, scores []float32) error {
	ascending := slices.Sorted(slices.Values(scores))
	for id, token := range tokens {
		if kinds[id] != normalToken {
			continue
		}
		worse, _ := slices.BinarySearch(ascending, scores[id])
		if err := m.findMerges(token, int32(id), int32(len(scores)-worse)); err != nil {
			return err
		}
	}
	return nil
}

// sentencePieceNormalizer writes the sign for each space. If asked, it adds one at the start and after each added token.
func sentencePieceNormalizer(addsSpace bool) step {
	steps := []step{{Type: "Replace", Pattern: pattern{String: " "}, Content: spaceSign}}
	if addsSpace {
		steps = append(steps, step{Type: "Prepend", Prepend: spaceSign})
	}
	return sequence(steps...)
}

func sentencePieceDecoder(dropsFirstSpace bool) step {
	steps := []step{{Type: "Replace", Pattern: pattern{String: spaceSign}, Content: " "}, {Type: "ByteFallback"}, {Type: "Fuse"}}
	if dropsFirstSpace {
		steps = append(steps, step{Type: "Strip", Content: " ", Start: 1})
	}
	return sequence(steps...)
}
