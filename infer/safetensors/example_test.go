package safetensors_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/hilo/hilo/infer/safetensors"
)

func Example() {
	var content bytes.Buffer
	weight := safetensors.NewTensor("weight", safetensors.BF16, []float32{1, 2, 3, 4.5}, 2, 2)
	if err := safetensors.Write(&content, map[string]string{"format": "pt"}, weight); err != nil {
		log.Fatal(err)
	}

	// For a file on disk, use Open.
	file, err := safetensors.Read(bytes.NewReader(content.Bytes()), int64(content.Len()))
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range file.Tensors {
		values, err := safetensors.Values[float32](t)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(t.Name, t.DType, t.Shape, values)
	}
	// Output: weight BF16 [2 2] [1 2 3 4.5]
}
