package ann_test

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

const dims = 256

// sample returns random unit vectors, and a query that is a noisy copy of number 42.
func sample(count int) (vectors ann.Matrix[float32], query []float32) {
	random := rand.New(rand.NewPCG(1, 2))
	vectors = ann.Matrix[float32]{Rows: count + 1, Cols: dims, Data: make([]float32, (count+1)*dims)}
	for i := range vectors.Data {
		vectors.Data[i] = float32(random.NormFloat64())
	}
	query = vectors.Row(count)
	vmath.Add(query, query, vectors.Row(42))
	for i := range vectors.Rows {
		nn.Normalize(vectors.Row(i), vectors.Row(i))
	}
	return vectors.Slice(0, count, 0, dims), query
}

// Bits pick the candidates, and only those are read in full.
func Example_rescoring() {
	vectors, query := sample(1000)
	codes := ann.Matrix[uint64]{Rows: vectors.Rows, Cols: dims / 64, Data: make([]uint64, vectors.Rows*dims/64)}
	for i := range codes.Rows {
		ann.SignBits(codes.Row(i), vectors.Row(i))
	}

	code, distances, nearest := make([]uint64, codes.Cols), make([]int32, codes.Rows), make([]int, 100)
	ann.SignBits(code, query)
	ann.RowHamming(nil, distances, codes, code)
	var candidates []uint32
	for _, i := range nearest[:ann.BottomK(nearest, distances)] {
		candidates = append(candidates, uint32(i))
	}

	scores, best := make([]float32, len(candidates)), make([]int, 10)
	nn.DotAt(scores, vectors, candidates, query)
	nn.TopK(best, scores)
	fmt.Printf("%d %.1f\n", candidates[best[0]], scores[best[0]])
	// Output: 42 0.7
}

// RaBitQ (Gao and Long, 2024) estimates a dot product without bias, from a bit for each dimension and two numbers.
func Example_raBitQ() {
	vectors, query := sample(1000)
	signs, random := make([]float32, dims), rand.New(rand.NewPCG(3, 4))
	for i := range signs {
		signs[i] = float32(2*random.IntN(2) - 1)
	}
	rotated := make([]float32, dims)
	rotate := func(x []float32) { // spreads every vector evenly over the dimensions
		vmath.Mul(rotated, x, signs)
		ann.Hadamard(rotated, rotated)
	}

	codes := ann.Matrix[uint64]{Rows: vectors.Rows, Cols: dims / 64, Data: make([]uint64, vectors.Rows*dims/64)}
	ones, scales, zero := make([]float32, codes.Rows), make([]float32, codes.Rows), make([]float32, dims)
	for i := range codes.Rows {
		rotate(vectors.Row(i))
		ann.SignBits(codes.Row(i), rotated)
		for _, word := range codes.Row(i) {
			ones[i] += float32(bits.OnesCount64(word))
		}
		scales[i] = nn.Dot(rotated, rotated) / nn.L1Distance(rotated, zero)
	}

	// The query is low + step*level, with levels of 4 bits.
	rotate(query)
	low := hilo.ReduceFMin(rotated)
	step, levels := (hilo.ReduceFMax(rotated)-low)/15, make([]uint8, dims)
	ann.Quantize(levels, rotated, step, low)
	planes := ann.Matrix[uint64]{Rows: 4, Cols: codes.Cols, Data: make([]uint64, 4*codes.Cols)}
	for i, level := range levels {
		for j := range planes.Rows {
			planes.Row(j)[i/64] |= uint64(level>>j&1) << (i % 64)
		}
	}

	sums, estimates, total := make([]int32, codes.Rows), make([]float32, codes.Rows), nn.Sum(rotated)
	ann.RowBitPlaneDot(nil, sums, codes, planes)
	for i, sum := range sums {
		estimates[i] = scales[i] * (2*(step*float32(sum)+low*ones[i]) - total)
	}
	best := hilo.ArgFMax(estimates)
	fmt.Println(best, math.Abs(float64(estimates[best]-nn.Dot(vectors.Row(best), query))) < 0.1)
	// Output: 42 true
}

// Lloyd's k-means, which trains an inverted file's lists or a product quantizer's tables.
func Example_kMeans() {
	points := ann.Matrix[float32]{Rows: 6, Cols: 2, Data: []float32{0, 0, 0, 2, 3, 1, 10, 10, 12, 10, 11, 13}}
	centroids := ann.Matrix[float32]{Rows: 2, Cols: 2, Data: slices.Clone(points.Data[:4])}
	cluster, distance, counts := make([]int32, points.Rows), make([]float32, points.Rows), make([]int, centroids.Rows)
	for range 5 {
		ann.Nearest(nil, cluster, distance, points, centroids)
		clear(centroids.Data)
		clear(counts)
		for i, c := range cluster {
			vmath.Add(centroids.Row(int(c)), centroids.Row(int(c)), points.Row(i))
			counts[c]++
		}
		for c, count := range counts { // An empty cluster becomes NaN, which is never the nearest.
			vmath.DivScalar(centroids.Row(c), centroids.Row(c), float64(count))
		}
	}
	fmt.Println(cluster, centroids.Data)
	// Output: [0 0 0 1 1 1] [1 1 11 11]
}

// MaxSim, ColBERT's score, sums each query token's best match among a document's tokens.
func Example_maxSim() {
	query := ann.Matrix[float32]{Rows: 2, Cols: 2, Data: []float32{1, 0, 0, 1}}
	document := ann.Matrix[float32]{Rows: 3, Cols: 2, Data: []float32{0.6, 0.8, 1, 0, -1, 0}}
	matches := ann.Matrix[float32]{Rows: query.Rows, Cols: document.Rows, Data: make([]float32, query.Rows*document.Rows)}
	best := make([]float32, query.Rows)
	nn.MatMulT(nil, matches, query, document)
	hilo.RowFMax(best, matches)
	fmt.Println(nn.Sum(best))
	// Output: 1.8
}
