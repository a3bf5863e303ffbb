// Recall prints how well and how fast each of ann's codes finds the ten nearest vectors. It
// takes a file of float32 unit vectors and their length. The first thousand are the queries.
package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

const queryCount, wanted = 1000, 10

type matrix = hilo.Matrix[float32]

func newMatrix[T any](rows, cols int) hilo.Matrix[T] {
	return hilo.Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols)}
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "recall:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("name a file of float32 vectors, and their length")
	}
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	dims, err := strconv.Atoi(args[1])
	if err != nil || dims < 1 || dims > 1<<15 || dims%64 != 0 || len(data)%(4*dims) != 0 || len(data) < 8*queryCount*dims {
		return fmt.Errorf("want a length that is a multiple of 64, and %d or more whole vectors of it", 2*queryCount)
	}
	all := matrix{Rows: len(data) / 4 / dims, Cols: dims, Data: hilo.View[float32](data)}
	report(all.Slice(0, queryCount, 0, dims), all.Slice(queryCount, all.Rows, 0, dims))
	return nil
}

func report(queries, vectors matrix) {
	exact, truth := plain[float32]("float32", vectors), newMatrix[int](queries.Rows, wanted)
	for i := range truth.Rows {
		exact.search(truth.Row(i), queries.Row(i))
	}
	fmt.Printf("%d vectors of %d, %d queries, tier %v\n\n", vectors.Rows, vectors.Cols, queries.Rows, hilo.ActiveTier())
	fmt.Println("| code | bytes | recall@10 | rescoring 40 | rescoring 200 | µs a query |\n| --- | ---: | ---: | ---: | ---: | ---: |")
	for _, c := range []code{exact, plain[hilo.Float16]("Float16", vectors), inBytes(vectors), productCode(vectors), raBitQ(vectors), inBits(vectors)} {
		fmt.Printf("| %s | %d |", c.name, c.bytes)
		// Rescoring finds every true neighbour that is among the candidates.
		candidates, found := make([]int, 200), map[int]int{}
		for i := range queries.Rows {
			c.search(candidates, queries.Row(i))
			for rank, row := range candidates {
				if slices.Contains(truth.Row(i), row) {
					found[rank]++
				}
			}
		}
		total := 0
		for rank := range candidates {
			if total += found[rank]; rank+1 == wanted || rank+1 == 40 || rank+1 == len(candidates) {
				fmt.Printf(" %.3f |", float64(total)/float64(len(truth.Data)))
			}
		}
		fmt.Printf(" %.0f |\n", microseconds(c, queries))
	}
}

// microseconds is the mean time to find ten, in the best of ten runs of queries.
func microseconds(c code, queries matrix) float64 {
	const perRun = queryCount / 10
	best, found := math.Inf(1), make([]int, wanted)
	for first := 0; first < queries.Rows; first += perRun {
		start := time.Now()
		for i := range perRun {
			c.search(found, queries.Row(first+i))
		}
		best = min(best, time.Since(start).Seconds()*1e6/perRun)
	}
	return best
}

// centering returns a function that takes the vectors' mean off one. Its result lasts until the next call.
func centering(vectors matrix) func(x []float32) []float32 {
	mean, centered := make([]float32, vectors.Cols), make([]float32, vectors.Cols)
	nn.ColSum(mean, vectors)
	vmath.DivScalar(mean, mean, float64(vectors.Rows))
	return func(x []float32) []float32 {
		vmath.Sub(centered, x, mean)
		return centered
	}
}
