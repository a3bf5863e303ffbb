// Classify prints what a torchvision or timm model sees in a JPEG or PNG: classify resnet50.onnx labels.txt cat.jpg
package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"math"
	"os"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/examples/internal/cli"
	"github.com/hilo/hilo/examples/internal/text"
	"github.com/hilo/hilo/infer/onnx"
	"github.com/hilo/hilo/nn"
	"golang.org/x/image/draw"
)

func main() { cli.Main("classify", run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.NewFlags(stderr, "classify", "Prints an image's five likeliest labels.", "MODEL", "LABELS", "IMAGE")
	inception := flags.Bool("inception", false, "scale pixels from -1 to 1, as for a ViT, and not by ImageNet's mean and deviation")
	paths, err := flags.Parse(args)
	if err != nil {
		return err
	}
	labels, labelsErr := text.Lines(paths[1])
	picture, pictureErr := decode(paths[2])
	model, modelErr := onnx.Open(paths[0], onnx.Options{})
	if err := cmp.Or(modelErr, labelsErr, pictureErr); err != nil {
		return err
	}
	defer model.Close()
	in := model.Inputs()
	if len(in) != 1 || len(in[0].Shape) != 4 || in[0].Shape[1].Size > 3 || in[0].Shape[3].Size > 4096 {
		return fmt.Errorf("the model takes %v, and not one image of [batch, 3, height, width] up to 4096 wide", in)
	}
	side := cmp.Or(max(in[0].Shape[3].Size, 0), 224)
	outputs, err := model.Run(ctx, map[string]onnx.Tensor{in[0].Name: normalize(crop(picture, side), side, *inception)})
	scores, _ := outputs[model.Outputs()[0].Name].Data.([]float32)
	if err != nil || len(scores) != len(labels) {
		return cmp.Or(err, fmt.Errorf("the model gives %d float32 scores, and %s has %d labels", len(scores), paths[1], len(labels)))
	}
	if hilo.ReduceMin(scores) < 0 || hilo.ReduceMax(scores) > 1 {
		nn.Softmax(scores, scores) // since they aren't probabilities yet
	}
	for range min(5, len(scores)) {
		best := hilo.ArgMax(scores)
		fmt.Fprintf(stdout, "%5.1f%%  %s\n", 100*scores[best], labels[best])
		scores[best] = -1
	}
	return nil
}

func decode(path string) (image.Image, error) {
	data, err := os.ReadFile(path)
	size, _, _ := image.DecodeConfig(bytes.NewReader(data)) // Decode has the same errors.
	if err != nil || int64(size.Width)*int64(size.Height) > 250e6 {
		return nil, cmp.Or(err, fmt.Errorf("%s is past the limit of 250 million pixels", path))
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("reading %s as a JPEG or PNG: %w", path, err)
	}
	return picture, nil
}

// crop is torchvision's Resize to 256/224 of the side and its CenterCrop, over a white background.
func crop(picture image.Image, side int) *image.RGBA {
	square, size := image.NewRGBA(image.Rect(0, 0, side, side)), picture.Bounds().Size()
	scale := func(length int) (factor, shift float64) {
		scaled := math.Floor(float64(side*256/224) * float64(length) / float64(min(size.X, size.Y)))
		return scaled / float64(length), -math.RoundToEven((scaled - float64(side)) / 2)
	}
	xFactor, xShift := scale(size.X)
	yFactor, yShift := scale(size.Y)
	draw.Draw(square, square.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Transform(square, [6]float64{xFactor, 0, xShift, 0, yFactor, yShift}, picture, picture.Bounds(), draw.Over, nil)
	return square
}

func normalize(square *image.RGBA, side int, inception bool) onnx.Tensor {
	mean, deviation := []float32{0.485, 0.456, 0.406}, []float32{0.229, 0.224, 0.225}
	if inception {
		mean, deviation = []float32{0.5, 0.5, 0.5}, []float32{0.5, 0.5, 0.5}
	}
	planes := make([]float32, 3*side*side)
	for i := range planes {
		channel, pixel := i/(side*side), i%(side*side)
		planes[i] = (float32(square.Pix[4*pixel+channel])/255 - mean[channel]) / deviation[channel]
	}
	return onnx.Tensor{Shape: []int{1, 3, side, side}, Data: planes}
}
