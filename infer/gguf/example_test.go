package gguf_test

import (
	"embed"
	"fmt"
	"io"
	"log"

	"github.com/hilo/hilo/infer/gguf"
	"github.com/hilo/hilo/quant"
)

// Python's gguf package wrote this file.
//
//go:embed testdata/tiny.gguf
var files embed.FS

func Example() {
	file, err := gguf.OpenFS(files, "testdata/tiny.gguf") // For a file on disk, use Open.
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	fmt.Printf("%s %q\n", file.Metadata["general.architecture"], file.Metadata["tokenizer.ggml.tokens"])

	for _, t := range file.Tensors {
		data, err := io.ReadAll(t.Data)
		if err != nil {
			log.Fatal(err)
		}
		values := make([]float32, t.Shape[0]*t.Shape[1])
		quant.Dequantize(values, data, t.Format)
		fmt.Println(t.Name, t.Format, t.Shape, values[:4])
	}
	// Output:
	// llama ["a" " b"]
	// token_embd.weight Q8_0 [2 32] [127 126 125 124]
}
