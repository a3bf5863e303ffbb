package wire

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hilo/hilo/infer/onnx/internal/engine"
	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A filler writes a constant's elements. It may fail in either way.
type filler func(dst *tensor.Tensor) error

// constants makes them from a file's tensors. It checks that their data is there before any memory is taken for it.
type constants struct {
	file   io.ReaderAt
	folder *folder // nil if the model has none

	// Sparse tensors, and those that share external data, take more memory than their files have bytes.
	excess, mostExcess int64

	widened map[*graph.Constant]*graph.Constant // for each of narrow integers
}

func (c *constants) of(p *tensorProto) *graph.Constant {
	if p.constant == nil {
		if err := engine.Catch(func() error { return c.make(p) }); err != nil {
			tensor.Fail("the tensor %.200q: %v", p.name, err)
		}
	}
	return p.constant
}

func (c *constants) make(p *tensorProto) (err error) {
	shape := tensor.Vector(p.dims...).Ints()
	count := int64(tensor.Count(shape...))
	size := count * int64(p.t.Size())
	var fill filler
	switch {
	case p.t == tensor.Undefined:
		tensor.Fail("it has no element type")
	case p.t.Size() == 0: // The engine refuses it if a node uses it.
		problem := tensor.Error(fmt.Sprintf("a tensor has the type %v", p.t))
		fill = func(*tensor.Tensor) error { return problem }
	case p.isSegment:
		tensor.Fail("it is only a segment of a tensor")
	case p.values != nil:
		c.addExcess(size)
		fill = sparseFiller(c.of(p.values), c.indices(p, shape))
	case p.isExternal:
		fill, err = c.externalFiller(p.external, size)
	case p.raw.length > 0 || p.typed.length == 0:
		fill = c.fixedFiller(p.raw, p.t, shape)
	case p.typedField != typedField(p.t):
		tensor.Fail("it is %v, and has elements of another type", p.t)
	case encodingOf(p.typedField) != protowire.VarintType:
		fill = c.fixedFiller(p.typed, p.t, shape)
	case p.typed.length < count:
		tensor.Fail("it has too few elements for the shape %v", shape)
	default:
		fill = varintFiller(p.typed.reader(c.file), p.typed.length)
	}
	p.constant = graph.Lazy(p.t, shape, func(dst *tensor.Tensor) error {
		return engine.Catch(func() error { return fill(dst) })
	})
	return cmp.Or(err, c.noteNarrow(p))
}

func (c *constants) addExcess(bytes int64) {
	if bytes-c.mostExcess > -c.excess {
		tensor.Fail("the weights would outgrow their files by more than the memory limit of %d bytes", c.mostExcess)
	}
	c.excess += bytes
}

func (c *constants) fixedFiller(e extent, t tensor.Type, shape []int) filler {
	if size := int64(tensor.Count(shape...) * t.Size()); e.length != size {
		tensor.Fail("it has %d bytes, where %v%v needs %d", e.length, t, shape, size)
	}
	data := e.reader(c.file)
	return func(dst *tensor.Tensor) error { return readElements(dst, data, 0) }
}

// readElements reads little-endian elements straight into their place.
func readElements(dst *tensor.Tensor, file io.ReaderAt, at int64) error {
	bytes := dst.Raw()
	if err := readAt(file, bytes, at); err != nil {
		return err
	}
	if isBigEndian {
		for element := range slices.Chunk(bytes, dst.Type.Size()) {
			slices.Reverse(element)
		}
	}
	if dst.Type == tensor.Bool {
		for i := range bytes {
			bytes[i] = min(bytes[i], 1)
		}
	}
	return nil
}

func varintFiller(data io.ReaderAt, length int64) filler {
	return func(dst *tensor.Tensor) error {
		m := newMessage(data, length)
		switch dst.Type.Size() {
		case 1:
			readVarints[uint8](dst, &m)
		case 2:
			readVarints[uint16](dst, &m)
		case 4:
			readVarints[uint32](dst, &m)
		default:
			readVarints[uint64](dst, &m)
		}
		if m.at < m.end {
			tensor.Fail("it has too many elements for the shape %v", dst.Shape)
		}
		return nil
	}
}

func readVarints[T tensor.Integer](dst *tensor.Tensor, m *message) {
	elements := tensor.Bits[T](dst)
	for i := range elements {
		if m.at == m.end {
			tensor.Fail("it has too few elements for the shape %v", dst.Shape)
		}
		value := m.varint()
		if dst.Type == tensor.Bool {
			value = min(value, 1)
		}
		elements[i] = T(value)
	}
}

// indices returns a sparse tensor's: for each value, either its place in row-major order or an index on each axis.
func (c *constants) indices(p *tensorProto, shape []int) *graph.Constant {
	count := c.of(p.values).Len()
	if count == 0 {
		return graph.Known(tensor.Vector[int64]())
	}
	indices := c.of(p.indices)
	fits := slices.Equal(indices.Shape, []int{count}) || slices.Equal(indices.Shape, []int{count, len(shape)})
	if !fits || !tensor.Signed.Has(indices.Type) {
		tensor.Fail("its %d values don't go with indices of %v%v", count, indices.Type, indices.Shape)
	}
	return indices
}

func sparseFiller(values, indices *graph.Constant) filler {
	return func(dst *tensor.Tensor) error {
		return values.Borrow(func(values *tensor.Tensor) error {
			return indices.Borrow(func(indices *tensor.Tensor) error {
				scatter(dst, values, indices)
				return nil
			})
		})
	}
}

func scatter(dst, values, indices *tensor.Tensor) {
	sizes := dst.Shape
	if indices.Rank() == 1 {
		sizes = []int{dst.Len()}
	}
	to, from, width, all := dst.Raw(), values.Raw(), dst.Type.Size(), indices.Ints()
	clear(to)
	for i := range values.Len() {
		place := 0
		for axis, index := range all[i*len(sizes):][:len(sizes)] {
			if index < 0 || index >= sizes[axis] {
				tensor.Fail("the sparse index %d is out of range for the shape %v", index, dst.Shape)
			}
			place = place*sizes[axis] + index
		}
		copy(to[place*width:][:width], from[i*width:])
	}
}

// constantOf returns the output of a Constant node, or nil if the node is malformed. The engine then refuses it.
func constantOf(n *graph.Node) *graph.Constant {
	if len(n.Attributes) != 1 || len(n.Inputs) != 0 || len(n.Outputs) != 1 {
		return nil
	}
	for name, value := range n.Attributes {
		if c, wantedName := constantFrom(value); name == wantedName || name == "sparse_value" && wantedName == "value" {
			return c
		}
	}
	return nil
}

// constantFrom also returns the name that an attribute of that kind has.
func constantFrom(attribute any) (c *graph.Constant, name string) {
	const stringType = 8
	refuse := func(*tensor.Tensor) error { return tensor.Error("a tensor has the type string") }
	switch value := attribute.(type) {
	case *graph.Constant:
		return value, "value"
	case float32:
		return graph.Known(tensor.Scalar(value)), "value_float"
	case []float32:
		return graph.Known(tensor.Vector(value...)), "value_floats"
	case int64:
		return graph.Known(tensor.Scalar(value)), "value_int"
	case []int64:
		return graph.Known(tensor.Vector(value...)), "value_ints"
	case string:
		return graph.Lazy(stringType, nil, refuse), "value_string"
	case []string:
		return graph.Lazy(stringType, []int{len(value)}, refuse), "value_strings"
	}
	return nil, ""
}

var isBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1
