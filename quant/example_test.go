package quant_test

import (
	"fmt"
	"log"

	"github.com/hilo/hilo/quant"
)

func ExampleQuantize() {
	weights := make([]float32, 64)
	copy(weights, []float32{-8, 0.9, 3.2})

	elements, size := quant.Q4_0.Block()
	data := make([]byte, len(weights)/elements*size)
	if err := quant.Quantize(data, weights, quant.Q4_0); err != nil {
		log.Fatal(err)
	}
	quant.Dequantize(weights, data, quant.Q4_0)
	fmt.Println(len(data), weights[:3])
	// Output: 36 [-8 1 3]
}
