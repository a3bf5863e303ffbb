package main

import (
	"math/bits"
	"math/rand/v2"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/ann"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// A code is the vectors in one form.
type code struct {
	name   string
	bytes  int // for each vector
	search func(best []int, query []float32)
}

func plain[W nn.Weight](name string, vectors matrix) code {
	kept, scores := newMatrix[W](vectors.Rows, vectors.Cols), make([]float32, vectors.Rows)
	hilo.Convert(kept.Data, vectors.Data)
	return code{name, len(hilo.View[byte](kept.Row(0))), func(best []int, query []float32) {
		nn.MatVec(nil, scores, kept, query)
		nn.TopK(best, scores)
	}}
}

func inBytes(vectors matrix) code {
	centered, step := centering(vectors), float32(0)
	for i := range vectors.Rows {
		step = max(step, hilo.ReduceAbsMax(centered(vectors.Row(i)))/127)
	}
	codes, x, distances := newMatrix[int8](vectors.Rows, vectors.Cols), make([]int8, vectors.Cols), make([]int32, vectors.Rows)
	for i := range codes.Rows {
		ann.Quantize(codes.Row(i), centered(vectors.Row(i)), step, 0)
	}
	return code{"int8", codes.Cols, func(best []int, query []float32) {
		ann.Quantize(x, centered(query), step, 0)
		ann.RowSquaredDistance(nil, distances, codes, x)
		ann.BottomK(best, distances)
	}}
}

func inBits(vectors matrix) code {
	centered, words := centering(vectors), vectors.Cols/64
	codes, x, distances := newMatrix[uint64](vectors.Rows, words), make([]uint64, words), make([]int32, vectors.Rows)
	for i := range codes.Rows {
		ann.SignBits(codes.Row(i), centered(vectors.Row(i)))
	}
	return code{"sign bits", 8 * words, func(best []int, query []float32) {
		ann.SignBits(x, centered(query))
		ann.RowHamming(nil, distances, codes, x)
		ann.BottomK(best, distances)
	}}
}

// rotation pads a vector to a power of two. Its result lasts until the next call.
func rotation(dims int) func(x []float32) []float32 {
	signs, rotated, random := make([]float32, dims), make([]float32, 1<<bits.Len(uint(dims-1))), rand.New(rand.NewPCG(1, 2))
	for i := range signs {
		signs[i] = float32(2*random.IntN(2) - 1)
	}
	return func(x []float32) []float32 {
		vmath.Mul(rotated[:dims], x, signs)
		clear(rotated[dims:])
		ann.Hadamard(rotated, rotated)
		return rotated
	}
}

// raBitQ is ann's example, on centered vectors. It ranks by x.q - |x|^2/2.
func raBitQ(vectors matrix) code {
	centered, rotate, n := centering(vectors), rotation(vectors.Cols), vectors.Rows
	dims := len(rotate(vectors.Row(0)))
	codes, zero := newMatrix[uint64](n, dims/64), make([]float32, dims)
	ones, scales, offsets := make([]float32, n), make([]float32, n), make([]float32, n)
	for i := range n {
		x := rotate(centered(vectors.Row(i)))
		ann.SignBits(codes.Row(i), x)
		ones[i] = float32(ann.Hamming(codes.Row(i), hilo.View[uint64](zero)[:codes.Cols]))
		scales[i], offsets[i] = nn.Dot(x, x)/nn.L1Distance(x, zero), -nn.Dot(x, x)/2
	}
	planes, levels, sums, scores := newMatrix[uint64](4, codes.Cols), make([]uint8, dims), make([]int32, n), make([]float32, n)
	return code{"RaBitQ", dims/8 + 12, func(best []int, query []float32) {
		x := rotate(centered(query))
		low, total := hilo.ReduceFMin(x), nn.Sum(x)
		step := (hilo.ReduceFMax(x) - low) / 15
		ann.Quantize(levels, x, step, low)
		clear(planes.Data)
		for i, level := range levels {
			for j := range planes.Rows {
				planes.Data[j*planes.Cols+i/64] |= uint64(level>>j&1) << (i % 64)
			}
		}
		ann.RowBitPlaneDot(nil, sums, codes, planes)
		for i, sum := range sums {
			scores[i] = scales[i]*(2*(step*float32(sum)+low*ones[i])-total) + offsets[i]
		}
		nn.TopK(best, scores)
	}}
}

// productCode has a byte for every four dimensions.
func productCode(vectors matrix) code {
	const width, entries = 4, 256
	parts := vectors.Cols / width
	codes, table, distances := newMatrix[uint8](vectors.Rows, parts), newMatrix[float32](parts, entries), make([]float32, vectors.Rows)
	books := make([]matrix, parts)
	for j := range books {
		books[j] = newMatrix[float32](entries, width)
		for i, cluster := range kMeans(books[j], vectors.Slice(0, vectors.Rows, j*width, (j+1)*width)) {
			codes.Row(i)[j] = uint8(cluster)
		}
	}
	return code{"product quantization", parts, func(best []int, query []float32) {
		for j, book := range books {
			nn.RowSquaredDistance(nil, table.Row(j), book, query[j*width:][:width])
		}
		ann.RowLookupSum(nil, distances, codes, table)
		nn.BottomK(best, distances)
	}}
}

// kMeans sets the centroids, and returns each point's.
func kMeans(centroids, points matrix) []int32 {
	const rounds = 20
	cluster, distance := make([]int32, points.Rows), make([]float32, points.Rows)
	for c := range centroids.Rows {
		copy(centroids.Row(c), points.Row(c))
	}
	for range rounds {
		ann.Nearest(nil, cluster, distance, points, centroids)
		clear(centroids.Data)
		counts := make([]int, centroids.Rows)
		for i, c := range cluster {
			vmath.Add(centroids.Row(int(c)), centroids.Row(int(c)), points.Row(i))
			counts[c]++
		}
		for c, count := range counts {
			vmath.DivScalar(centroids.Row(c), centroids.Row(c), float64(count))
		}
	}
	ann.Nearest(nil, cluster, distance, points, centroids)
	return cluster
}
