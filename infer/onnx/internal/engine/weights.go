package engine

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/hilo/hilo/infer/onnx/internal/graph"
	"github.com/hilo/hilo/infer/onnx/internal/tensor"
	"github.com/hilo/hilo/nn"
)

// A chore reads some weights. They are all done at the end, once the model is known to run.
type chore struct {
	what  string // for messages
	bytes int
	packs bool
	do    func() error
}

// Pack turns constant inputs into what a kernel reads. It returns nil unless all of those that the node has are constants.
//
// The result is filled in before any Plan is called, and the Plan can then ask only for those inputs' shapes. pack gets nil
// for an input that is left out, and must not keep the tensors. Nodes that give the same constants and key share one result.
func Pack[T any](n *Node, key string, pack func(pool *nn.Pool, inputs []*tensor.Tensor) T, inputs ...int) *T {
	constants, bytes := make([]*graph.Constant, len(inputs)), 0
	key = fmt.Sprintf("%T %s", (*T)(nil), key)
	for i, input := range inputs {
		constants[i] = n.Constant(input)
		if constants[i] != nil {
			bytes += constants[i].Size()
		} else if n.Has(input) {
			return nil
		}
		key += fmt.Sprintf(" %p", constants[i])
	}
	for _, input := range inputs {
		n.packed[input] = true
	}
	c := n.scope.compiler
	if packed, ok := c.packs[key]; ok {
		return packed.(*T)
	}
	packed := new(T)
	c.packs[key] = packed
	c.chores = append(c.chores, chore{n.node.String(), bytes, true, func() error {
		return graph.BorrowAll(constants, func(tensors []*tensor.Tensor) error {
			*packed = pack(c.Pool, tensors)
			return nil
		})
	}})
	return packed
}

// load returns a constant's tensor, whose storage is filled in by a chore if any node needs its data.
func (c *compiler) load(v *graph.Value, needsData bool) *tensor.Tensor {
	t := c.constants[v.Constant]
	if t == nil {
		t = tensor.Describe(&tensor.Storage{}, v.Constant.Type, v.Constant.Shape...)
		c.constants[v.Constant] = t
	}
	if needsData && t.Storage.Owner == nil {
		t.Storage.Owner = &buffer{storage: t.Storage, kind: held}
		c.chores = append(c.chores, chore{fmt.Sprintf("the tensor %.200q", v.Name), v.Constant.Size(), false, func() error {
			loaded, err := v.Constant.Load()
			if err == nil {
				t.Storage.Bytes = loaded.Raw()
			}
			return err
		}})
	}
	return t
}

// doChores takes the largest first, so that the later ones fit in their buffers. It returns their bytes.
func (c *compiler) doChores() (bytes int64, err error) {
	slices.SortStableFunc(c.chores, func(a, b chore) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, chore := range c.chores {
		bytes += int64(chore.bytes)
	}
	// Packing holds a tensor twice. One that is much of the model, such as a table of words, goes
	// first and alone, and its buffer is freed before the others take their memory.
	var others []chore
	for _, next := range c.chores {
		if !next.packs || next.bytes <= graph.MostLent || int64(next.bytes) < bytes/8 {
			others = append(others, next)
			continue
		}
		if err := next.try(); err != nil {
			return 0, err
		}
		debug.FreeOSMemory()
	}
	// Each lane needs such a buffer too, so there are few.
	const mostLanes, bytesPerLane = 4, 256 << 10
	return bytes, c.share(others, int(min(int64(c.Pool.Workers()), mostLanes, bytes/bytesPerLane)))
}

func (c chore) try() error {
	if err := Catch(c.do); err != nil {
		return fmt.Errorf("%s: %w", c.what, err)
	}
	return nil
}

func (c *compiler) share(chores []chore, lanes int) error {
	errs := make([]error, len(chores))
	var taken atomic.Int64
	work := func(_, _, _ int) {
		for i := int(taken.Add(1) - 1); i < len(chores); i = int(taken.Add(1) - 1) {
			errs[i] = chores[i].try()
			if errs[i] != nil {
				taken.Add(int64(len(chores))) // which stops every lane
			}
		}
	}
	if lanes > 1 {
		c.Pool.For(lanes, 1, work)
	} else {
		work(0, 0, 0)
	}
	return cmp.Or(errs...)
}

// Catch returns f's error, or its panic as one. An operator's own checks panic with a tensor.Error. Any other
// panic is from a kernel or from Go, and means that a check is missing; even so, no file may crash a program.
func Catch(f func() error) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = errorOf(failure)
		}
	}()
	return f()
}

// An Unexpected is a panic that no operator's check foresaw.
type Unexpected struct{ Panic any }

func (u Unexpected) Error() string { return fmt.Sprint("unsuitable inputs or attributes: ", u.Panic) }

// passed carries an error, such as a context's, from inside an operator.
type passed struct{ error }

func errorOf(failure any) error {
	switch failure := failure.(type) {
	case tensor.Error:
		return failure
	case passed:
		return failure.error
	}
	return Unexpected{failure}
}
