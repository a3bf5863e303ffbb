package infer

import (
	"strings"
	"sync"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/nn"
)

// MPNet: Song, Tan, Qin, Lu and Liu, "MPNet: Masked and Permuted Pre-training for Language Understanding".
// It is RoBERTa without segments, whose attention has T5's bias for the distance between two tokens.
var mpnetArchitecture = likeBERT(encoderArchitecture{
	prefix: "mpnet.",
	names: strings.NewReplacer(
		"attention.self.query", "attention.attn.q", "attention.self.key", "attention.attn.k", "attention.self.value", "attention.attn.v",
		"attention.output.dense", "attention.attn.o", "attention.output.LayerNorm", "attention.LayerNorm"),
	relative:   true,
	positions:  mpnetPositions,
	classifier: [2]string{"classifier.dense", "classifier.out_proj"},
})

// mpnetPositions are RoBERTa's for a padding id of 1, whatever config.json says.
func mpnetPositions(*encoderConfig) positionRule { return positionRule{first: 2, padding: 1} }

// relativeBuckets is how many biases a head has: half for keys up to the query, and half for later ones.
const relativeBuckets = 32

// bucketStarts has the least distance in each bucket of a half. From 8 on they are 8 * sqrt(2)^i, rounded up.
var bucketStarts = [relativeBuckets / 2]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91}

func relativeBucket(query, key int) int {
	distance, bucket := max(query-key, key-query), 0
	for bucket+1 < len(bucketStarts) && bucketStarts[bucket+1] <= distance {
		bucket++
	}
	if key > query {
		bucket += len(bucketStarts)
	}
	return bucket
}

// relativeQueries is how many queries attend at a time.
const relativeQueries = 64

// relativeBias holds each head's biases for relativeQueries queries in the middle of a text twice as long as
// the longest. A bias depends only on the distance, so any queries find theirs in a slice of the columns.
type relativeBias struct {
	heads  []activations
	middle int       // the position of the first of those queries
	masks  sync.Pool // of slices as long as heads
}

func loadRelativeBias(load *checkpoint.Loader, c encoderConfig) *relativeBias {
	table := load.Lookup("encoder.relative_attention_bias.weight", relativeBuckets, c.Heads)
	if load.Err() != nil {
		return nil
	}
	biases := newMatrix[float32](relativeBuckets, c.Heads)
	for bucket := range relativeBuckets {
		table.Row(biases.Row(bucket), bucket)
	}
	r := &relativeBias{middle: c.Positions}
	r.masks.New = func() any { return new(make([]activations, c.Heads)) }
	for range c.Heads {
		r.heads = append(r.heads, newMatrix[float32](relativeQueries, 2*r.middle))
	}
	for query := range relativeQueries {
		for key := range 2 * r.middle {
			for head, bias := range biases.Row(relativeBucket(r.middle+query, key)) {
				r.heads[head].Row(query)[key] = bias
			}
		}
	}
	return r
}

func (r *relativeBias) attend(pool *nn.Pool, dst, q, k, v activations) {
	spare := r.masks.Get().(*[]activations)
	defer r.masks.Put(spare)
	masks := *spare
	for first := 0; first < q.Rows; first += relativeQueries {
		end := min(first+relativeQueries, q.Rows)
		for head, biases := range r.heads {
			masks[head] = biases.Slice(0, end-first, r.middle-first, r.middle-first+k.Rows)
		}
		nn.Attention(pool, rowsOf(dst, first, end), rowsOf(q, first, end), k, v, nn.AttentionOptions{Heads: len(masks), HeadMasks: masks})
	}
}
