package main

import (
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/hilo/hilo/examples/internal/modeltest"
)

// workspace moves to a folder that has the sample models. The scores of channels.onnx are the means of red, green and blue.
func workspace(t *testing.T) {
	folder := t.TempDir()
	modeltest.Must(t, os.CopyFS(folder, os.DirFS("../../infer/onnx/testdata")))
	t.Chdir(folder)
	modeltest.Write(t, "labels", "red\ngreen\nblue\n")
}

func save(t *testing.T, path string, picture image.Image) {
	var data strings.Builder
	if strings.HasSuffix(path, ".jpg") {
		modeltest.Must(t, jpeg.Encode(&data, picture, &jpeg.Options{Quality: 100}))
	} else {
		modeltest.Must(t, png.Encode(&data, picture))
	}
	modeltest.Write(t, path, data.String())
}

func filled(picture draw.Image, c color.Color) draw.Image {
	draw.Draw(picture, picture.Bounds(), image.NewUniform(c), image.Point{}, draw.Src)
	return picture
}

func TestEveryKindOfImage(t *testing.T) {
	workspace(t)
	// Each is the softmax of (pixel/255 - mean) / deviation.
	const green, white = " 97.6%  green\n  1.4%  blue\n  1.0%  red\n", " 40.2%  blue\n 32.6%  green\n 27.2%  red\n"
	wide, lime := image.Rect(0, 0, 96, 32), color.RGBA{G: 255, A: 255}
	centred := filled(image.NewRGBA(wide), color.RGBA{R: 255, A: 255})
	draw.Draw(centred, image.Rect(34, 2, 62, 30), image.NewUniform(lime), image.Point{}, draw.Src)
	for path, test := range map[string]struct {
		picture image.Image
		want    string
	}{
		"centred.png":     {centred, green},
		"paletted.png":    {image.NewPaletted(wide, color.Palette{lime}), green},
		"deep.png":        {filled(image.NewRGBA64(wide), lime), green},
		"dot.png":         {filled(image.NewRGBA(image.Rect(0, 0, 1, 1)), lime), green},
		"strip.png":       {filled(image.NewRGBA(image.Rect(0, 0, 1, 5000)), lime), green},
		"grey.png":        {filled(image.NewGray(wide), color.White), white},
		"grey.jpg":        {filled(image.NewGray(wide), color.White), white},
		"colour.jpg":      {filled(image.NewRGBA(wide), lime), strings.Replace(green, "97.6", "97.5", 1)}, // JPEG rounds.
		"transparent.png": {filled(image.NewNRGBA(wide), color.NRGBA{R: 255}), white},
	} {
		save(t, path, test.picture)
		if got := modeltest.Output(t, run, "channels.onnx", "labels", path); got != test.want {
			t.Errorf("%s: got %q, want %q", path, got, test.want)
		}
	}
	if got := modeltest.Output(t, run, "channels.onnx", "labels", "dot.png", "-inception"); !strings.HasPrefix(got, " 78.7%  green\n") {
		t.Errorf("from -1 to 1: got %q", got)
	}
}

func TestLabelsAndFaults(t *testing.T) {
	workspace(t)
	save(t, "blue.png", filled(image.NewRGBA(image.Rect(0, 0, 9, 9)), color.RGBA{B: 255, A: 255}))
	want := modeltest.Output(t, run, "channels.onnx", "labels", "blue.png")
	modeltest.Write(t, "untidy", "\ufeffred \r\n\r\ngreen\rblue")
	if got := modeltest.Output(t, run, "channels.onnx", "untidy", "blue.png"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	modeltest.Write(t, "titled", "colours\nred\ngreen\nblue\n")
	modeltest.Write(t, "latin", "red\ngr\xfcn\nblue\n")
	for args, want := range map[string]string{
		"channels.onnx titled blue.png":   "3 float32 scores, and titled has 4 labels",
		"channels.onnx latin blue.png":    "latin:2:",
		"channels.onnx labels labels":     "reading labels as a JPEG or PNG",
		"channels.onnx labels none.png":   "none.png",
		"fahrenheit.onnx labels blue.png": "the model takes [celsius float32[days]]",
	} {
		modeltest.Fails(t.Context(), t, want, run, strings.Fields(args)...)
	}
}
