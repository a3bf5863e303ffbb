package onnx_test

import (
	"testing"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// samples are the models in testdata, for the Examples and for the programs' tests.
func samples() map[string]string {
	var types string
	for _, t := range append(tensor.Set{tensor.Bool}, tensor.Numbers...) {
		types += input(t.String(), t, "n") + node("Identity", t.String()+" -> same_"+t.String()) + output("same_"+t.String())
	}
	return map[string]string{
		"fahrenheit": modelOf(
			input("celsius", tensor.Float32, "days"), floats("slope", 1.8), floats("freezing", 32),
			node("Mul", "celsius slope -> scaled"), node("Add", "scaled freezing -> fahrenheit"),
			typedOutput("fahrenheit", tensor.Float32, "days"),
		) + field(2, "hilo") + field(3, "1") + field(14, field(1, "unit"), field(2, "degrees")),

		// A classifier whose scores are the means of the red, green and blue channels.
		"channels": modelOf(
			input("image", tensor.Float32, "batch", 3, 28, 28), initializer(vector("axes", tensor.Int64, 2), numbers(7, 2, 3)),
			node("ReduceMean", "image axes -> scores"), output("scores"),
		),
		"types":    modelOf(types),
		"external": externalModel("location", "weights"),
		"unsupported": modelOf(
			input("text", 8, "lines"), node("ai.onnx.ml.LabelEncoder", "text -> ids"), typedOutput("ids", tensor.Int64, "lines"),
		),
	}
}

func TestSamplesAreCurrent(t *testing.T) {
	for name, model := range samples() {
		isCurrent(t, "testdata/"+name+".onnx", model)
	}
}
