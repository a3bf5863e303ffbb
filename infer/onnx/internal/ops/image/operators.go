// Package image has the operators on images and signals: convolutions, pools and resampling.
//
// ONNX's images are [batch, channels, ...]. The kernels take them channels-last, so results are made in that layout, as views.
package image

import (
	"slices"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Operators is this family's part of the table.
var Operators = []engine.Operator{
	{Name: "Conv", Since: 1, Signature: "X W B? -> Y", Build: convolution(false)},
	{Name: "ConvTranspose", Since: 1, Signature: "X W B? -> Y", Build: convolution(true)},
	{Domain: graph.Fused, Name: "Conv", Since: 1, Signature: "X W B? residual? -> Y", Build: convolution(false)},
	{Domain: graph.Fused, Name: "ConvTranspose", Since: 1, Signature: "X W B? residual? -> Y", Build: convolution(true)},
	{
		Name: "CausalConvWithState", Since: 27, Build: causalConvolution,
		Signature: "input weight bias? past_state? -> output present_state",
	},
	{Name: "DeformConv", Since: 19, Signature: "X W offset B? mask? -> Y", Build: deformedConvolution},
	{Name: "Col2Im", Since: 18, Signature: "input image_shape block_shape -> output", Build: col2Im},

	{Name: "MaxPool", Since: 1, Signature: "X -> Y Indices?", Build: pooling(maxPool, false)},
	{Name: "AveragePool", Since: 7, Signature: "X -> Y", Build: pooling(meanPool, false)},
	{Name: "LpPool", Since: 2, Signature: "X -> Y", Build: pooling(normPool, false)},
	{Name: "GlobalMaxPool", Since: 1, Signature: "X -> Y", Build: pooling(maxPool, true)},
	{Name: "GlobalAveragePool", Since: 1, Signature: "X -> Y", Build: pooling(meanPool, true)},
	{Name: "GlobalLpPool", Since: 2, Signature: "X -> Y", Build: pooling(normPool, true)},
	{Name: "MaxUnpool", Since: 9, Signature: "X I output_shape? -> output", Build: maxUnpool},
	{Name: "LRN", Since: 1, Signature: "X -> Y", Build: localResponse},

	{Name: "Upsample", Since: 7, Until: 8, Signature: "X -> Y", Build: upsample},
	{Name: "Upsample", Since: 9, Signature: "X scales -> Y", Build: upsample},
	{Name: "Resize", Since: 10, Until: 10, Signature: "X scales -> Y", Build: upsample},
	{Name: "Resize", Since: 11, Signature: "X roi? scales? sizes? -> Y", Build: resize},
	{Name: "GridSample", Since: 16, Signature: "X grid -> Y", Build: gridSample},
	{Domain: graph.Microsoft, Name: "GridSample", Since: 1, Signature: "X Grid -> Y", Build: gridSample},
	{Name: "AffineGrid", Since: 20, Signature: "theta size -> grid", Build: affineGrid},
	{Name: "RoiAlign", Since: 10, Signature: "X rois batch_indices -> Y", Build: roiAlign},
	{Name: "MaxRoiPool", Since: 1, Signature: "X rois -> Y", Build: maxRoiPool},
	{Name: "NonMaxSuppression", Since: 10, Build: nonMaxSuppression,
		Signature: "boxes scores max_output_boxes_per_class? iou_threshold? score_threshold? -> selected_indices"},
}

// Pixels returns images as a matrix with a row for each pixel.
func Pixels(c *engine.Call, x *tensor.Tensor) *tensor.Tensor {
	return c.Rows(x.Moved(1, -1), x.Rank()-1)
}

// NewImages returns New ones that lie channels-last, and their Pixels.
func NewImages(c *engine.Call, t tensor.Type, batch, channels int, sizes []int) (images, pixels *tensor.Tensor) {
	stored := c.New(t, slices.Concat([]int{batch}, sizes, []int{channels})...)
	return stored.Moved(-1, 1), stored.AsRows(len(sizes) + 1)
}

func needImages(x *tensor.Tensor) {
	if x.Rank() < 3 {
		tensor.Fail("%v is not a batch of images or signals with channels", x)
	}
}

// doubles returns x in float64 and row-major order, for the operators that have no kernel.
func doubles(c *engine.Call, x *tensor.Tensor) *tensor.Tensor {
	return c.Contiguous(elementwise.Cast(c, x, tensor.Float64))
}
