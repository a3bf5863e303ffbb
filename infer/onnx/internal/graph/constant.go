package graph

import (
	"sync"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A Constant is a tensor whose data is read, or computed from other constants, only once it is needed.
// So weights go from the file to their packed form one at a time, and a model is never in memory twice.
type Constant struct {
	Type  tensor.Type
	Shape []int
	// Bits, unless 0, says that the file has these bytes as integers of so few bits. Packed is then the file's bytes.
	Bits   int
	Packed *Constant

	mutex  sync.Mutex
	fill   func(dst *tensor.Tensor) error
	loaded *tensor.Tensor
}

// Known returns the constant of a contiguous tensor, which must never change.
func Known(t *tensor.Tensor) *Constant { return &Constant{Type: t.Type, Shape: t.Shape, loaded: t} }

// Lazy returns a constant that fill writes to a contiguous tensor. That may be called several times, and on any goroutine.
func Lazy(t tensor.Type, shape []int, fill func(dst *tensor.Tensor) error) *Constant {
	return &Constant{Type: t, Shape: shape, fill: fill}
}

// Len is the number of elements.
func (c *Constant) Len() int { return tensor.Count(c.Shape...) }

// Size is the number of bytes.
func (c *Constant) Size() int { return c.Len() * c.Type.Size() }

// Load returns the tensor, which is contiguous, and keeps it.
func (c *Constant) Load() (*tensor.Tensor, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.loaded == nil {
		t := tensor.Describe(&tensor.Storage{Bytes: nn.MakeLarge[byte](nil, c.Size())}, c.Type, c.Shape...)
		if err := c.fill(t); err != nil {
			return nil, err
		}
		c.loaded, c.fill = t, nil
	}
	return c.loaded, nil
}

// Borrow is Load for a tensor that is needed only while use runs.
func (c *Constant) Borrow(use func(*tensor.Tensor) error) (err error) {
	c.mutex.Lock()
	loaded, fill := c.loaded, c.fill
	c.mutex.Unlock()
	if loaded != nil {
		return use(loaded)
	}
	Lend(c.Size(), func(memory []byte) {
		t := tensor.Describe(&tensor.Storage{Bytes: memory}, c.Type, c.Shape...)
		if err = fill(t); err == nil {
			err = use(t)
		}
	})
	return err
}

// BorrowAll is Borrow for several constants. One that is nil gives a nil tensor.
func BorrowAll(constants []*Constant, use func([]*tensor.Tensor) error) error {
	tensors := make([]*tensor.Tensor, len(constants))
	var from func(i int) error
	from = func(i int) error {
		if i == len(constants) {
			return use(tensors)
		}
		if constants[i] == nil {
			return from(i + 1)
		}
		return constants[i].Borrow(func(t *tensor.Tensor) error {
			tensors[i] = t
			return from(i + 1)
		})
	}
	return from(0)
}

// ReadInto sets a contiguous tensor to the constant.
func (c *Constant) ReadInto(dst *tensor.Tensor) error {
	c.mutex.Lock()
	loaded, fill := c.loaded, c.fill
	c.mutex.Unlock()
	if loaded == nil {
		return fill(dst)
	}
	tensor.Copy(dst, loaded)
	return nil
}
