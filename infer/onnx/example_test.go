package onnx_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/hilo/hilo/infer/onnx"
)

func Example() {
	model, err := onnx.Open("testdata/fahrenheit.onnx", onnx.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	fmt.Println(model.Inputs(), model.Outputs())

	outputs, err := model.Run(context.Background(), map[string]onnx.Tensor{
		"celsius": {Shape: []int{3}, Data: []float32{-40, 0, 100}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", outputs["fahrenheit"].Data.([]float32))
	// Output:
	// [celsius float32[days]] [fahrenheit float32[days]]
	// [-40 32 212]
}

func ExampleUnsupportedError() {
	_, err := onnx.Open("testdata/unsupported.onnx", onnx.Options{})
	if refusal, ok := errors.AsType[*onnx.UnsupportedError](err); ok {
		for _, problem := range refusal.Problems {
			fmt.Println(problem)
		}
	}
	// Output:
	// the type string
	// the operator ai.onnx.ml.LabelEncoder (the LabelEncoder node that makes "ids")
}

func ExampleModel_Profile() {
	model, err := onnx.Open("testdata/fahrenheit.onnx", onnx.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	inputs := map[string]onnx.Tensor{"celsius": {Shape: []int{1000}, Data: make([]float32, 1000)}}
	_, times, err := model.Profile(context.Background(), inputs)
	if err != nil {
		log.Fatal(err)
	}
	for _, node := range times {
		fmt.Println(node.Op, node.Name, node.Time)
	}
}
