package graph

import (
	"sync"

	"github.com/hilo/hilo/infer/onnx/internal/tensor"
)

// A Constant is a tensor whose data is read, or computed from other constants, only once it is needed.
// So weights go from the file to their packed form one at a time, and a model is never in memory twice.
type Constant struct {
	Type  tensor.Type
	Shape []int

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
		t := tensor.Zeros(c.Type, c.Shape...)
		if err := c.fill(t); err != nil {
			return nil, err
		}
		c.loaded, c.fill = t, nil
	}
	return c.loaded, nil
}

// staging has the buffers that Borrow lends, since fresh memory is slower than reading a cached file.
var staging = sync.Pool{New: func() any { return new([]byte) }}

// MostLent is the size up to which they are kept for another constant.
const MostLent = 32 << 20

// Borrow is Load for a tensor that is needed only while use runs.
func (c *Constant) Borrow(use func(*tensor.Tensor) error) error {
	c.mutex.Lock()
	loaded, fill := c.loaded, c.fill
	c.mutex.Unlock()
	if loaded != nil {
		return use(loaded)
	}
	var buffer []byte
	const worthLending = 32 << 10
	if c.Size() < worthLending || c.Size() > MostLent {
		buffer = tensor.Allocate(c.Size())
	} else {
		lent := staging.Get().(*[]byte)
		defer staging.Put(lent)
		if len(*lent) < c.Size() {
			*lent = tensor.Allocate(c.Size())
		}
		buffer = (*lent)[:c.Size()]
	}
	t := tensor.Describe(&tensor.Storage{Bytes: buffer}, c.Type, c.Shape...)
	if err := fill(t); err != nil {
		return err
	}
	return use(t)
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
