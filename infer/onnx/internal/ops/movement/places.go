package movement

import (
	"slices"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/ops/elementwise"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// Gathers and scatters first turn their indices into places: checked row numbers, in a contiguous tensor of int64.

// placeOf fails on an index that is out of range. A negative one counts from the end.
func placeOf(index int64, size int) int64 {
	if index < -int64(size) || index >= int64(size) {
		tensor.Fail("the index %d is out of range for an axis of %d", index, size)
	}
	if index < 0 {
		return index + int64(size)
	}
	return index
}

func wideIndices(c *engine.Call, indices *tensor.Tensor) *tensor.Tensor {
	return c.Contiguous(elementwise.Cast(c, indices, tensor.Int64))
}

// placesBy returns the places that a function gives.
func placesBy(c *engine.Call, count int, place func(i int) int) *tensor.Tensor {
	places := c.New(tensor.Int64, count)
	c.For(count, 2, func(lo, hi int) {
		data := tensor.Data[int64](places)
		for i := lo; i < hi; i++ {
			data[i] = int64(place(i))
		}
	})
	return places
}

// axisPlaces is for indices along one axis of that size.
func axisPlaces(c *engine.Call, indices *tensor.Tensor, size int) *tensor.Tensor {
	if size == 0 && indices.Len() > 0 {
		tensor.Fail("an index is out of range for an axis of 0")
	}
	indices = wideIndices(c, indices)
	places := c.New(tensor.Int64, indices.Len())
	c.For(places.Len(), 2, func(lo, hi int) {
		to, from := tensor.Data[int64](places), tensor.Data[int64](indices)
		for i := lo; i < hi; i++ {
			to[i] = placeOf(from[i], size)
		}
	})
	return places
}

// elementPlaces is for indices that each replace one coordinate of their own position. The rows are x's single elements.
func elementPlaces(c *engine.Call, x, indices *tensor.Tensor, axis int) *tensor.Tensor {
	axis = tensor.Axis(axis, x.Rank())
	for i, size := range indices.Shape {
		if indices.Rank() != x.Rank() || i != axis && size > x.Shape[i] {
			tensor.Fail("the indices %v don't fit %v outside axis %d", indices.Shape, x, axis)
		}
	}
	if indices.Rank() == 0 {
		tensor.Fail("the indices are a scalar, for %v", x)
	}
	places := axisPlaces(c, indices, x.Shape[axis]).Reshaped(indices.Shape...)
	others := &tensor.Tensor{Shape: indices.Shape, Strides: tensor.Describe(nil, x.Type, x.Shape...).Strides}
	stride := int64(others.Strides[axis])
	others.Strides[axis] = 0
	loop := tensor.NewLoop(places, others)
	_, steps := loop.Run()
	c.For(places.Len(), 2, func(lo, hi int) {
		data := tensor.Data[int64](places)
		loop.Each(lo, hi, func(at tensor.Places, n int) {
			for i := range n {
				data[at[0]+i] = data[at[0]+i]*stride + int64(at[1]+i*steps[1])
			}
		})
	})
	return places.Reshaped(places.Len())
}

// tuplePlaces is for indices whose last axis has coordinates in x, after some axes that the two share.
// The rows are x's slices from the returned axis on.
func tuplePlaces(c *engine.Call, x, indices *tensor.Tensor, shared int) (places *tensor.Tensor, rowAxis int) {
	last := indices.Rank() - 1
	if shared < 0 || shared > last || indices.Shape[last] > x.Rank()-shared || !slices.Equal(indices.Shape[:shared], x.Shape[:shared]) {
		tensor.Fail("the indices %v don't fit %v, with %d axes in common", indices.Shape, x, shared)
	}
	sizes, perBatch := x.Shape[shared:][:indices.Shape[last]], tensor.Count(indices.Shape[shared:last]...)
	indices = wideIndices(c, indices)
	places = c.New(tensor.Int64, tensor.Count(indices.Shape[:last]...))
	c.For(places.Len(), 2*len(sizes), func(lo, hi int) {
		to, from := tensor.Data[int64](places), tensor.Data[int64](indices)
		for i := lo; i < hi; i++ {
			place := int64(i / perBatch)
			for k, size := range sizes {
				place = place*int64(size) + placeOf(from[i*len(sizes)+k], size)
			}
			to[i] = place
		}
	})
	return places, shared + len(sizes)
}

// takeAlong returns x's slices at those places along an axis, in x's layout.
func takeAlong(c *engine.Call, x *tensor.Tensor, axis int, places *tensor.Tensor) *tensor.Tensor {
	order := x.Order()
	stored, axis := c.Contiguous(x.Transposed(order...)), slices.Index(order, axis)
	shape := slices.Clone(stored.Shape)
	shape[axis] = places.Len()
	y := c.New(x.Type, shape...)
	if y.Len() == 0 {
		return y.Transposed(tensor.Inverse(order)...)
	}
	size, rowBytes := stored.Shape[axis], tensor.Count(shape[axis+1:]...)*x.Type.Size()
	take := takeRows[uint8]
	switch rowBytes {
	case 4:
		take = takeRows[uint32]
	case 8:
		take = takeRows[uint64]
	}
	c.For(tensor.Count(shape[:axis+1]...), max(rowBytes/4, 2), func(lo, hi int) {
		take(y.Raw(), stored.Raw(), tensor.Data[int64](places), size, rowBytes, lo, hi)
	})
	return y.Transposed(tensor.Inverse(order)...)
}

// takeRows fills some rows of dst. Each run of len(places) comes from the next size rows of src.
func takeRows[T uint8 | uint32 | uint64](dst, src []byte, places []int64, size, rowBytes, lo, hi int) {
	to, fits := hilo.TryView[T](dst)
	from, alsoFits := hilo.TryView[T](src)
	if !fits || !alsoFits {
		takeRows[uint8](dst, src, places, size, rowBytes, lo, hi)
		return
	}
	length := rowBytes / (len(dst) / len(to))
	for lo < hi {
		table, some := from[lo/len(places)*size*length:], places[lo%len(places):]
		some = some[:min(len(some), hi-lo)]
		for i, place := range some {
			if length == 1 {
				to[lo+i] = table[place]
			} else {
				copy(to[(lo+i)*length:][:length], table[int(place)*length:])
			}
		}
		lo += len(some)
	}
}
