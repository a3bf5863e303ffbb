package nn

import (
	"cmp"
	"unsafe"

	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/mixture"
)

// Expert is one gated feed-forward network of a mixture. For tokens of some width, and any inner width:
type Expert struct {
	GateUp *Packed // 2*inner x width: the gate's rows and then up's, as Pack(gate, up) stacks them
	Down   *Packed // width x inner
}

// ExpertsOptions are the choices of [Experts].
type ExpertsOptions struct {
	Accumulate bool // add to dst, as a transformer's block does
	// Activation is the gate's: WithGELU or WithGELUTanh for GeGLU. WithSiLU, for SwiGLU, is what the zero value means.
	Activation Activation
}

// Experts runs a mixture of experts. x has a row for each token, and the same rows of ids and weights have the token's
// experts and their shares, as [Route] sets them. A row of dst becomes the sum over the token's experts of
//
//	weight * Down(activation(Gate(x)) * Up(x))
//
// Each expert's output has the bits of separate calls of [Linear] and [SwiGLU]. The outputs are added to +0, or to dst with
// Accumulate, by one fused multiply-add each, in the order of their ids. So a token has the same bits alone as in any company,
// and a NaN stays in its own row. An id that a token names twice counts twice.
//
// The experts may differ in format and in inner width. Only the chosen ones' weights are read, and x is read where it lies.
// Scratch memory doesn't grow with the number of tokens.
//
// It panics if the shapes don't match, an id is out of range, the activation is another, or dst overlaps x, ids or weights.
func Experts(p *Pool, dst, x Matrix[float32], experts []Expert, ids Matrix[uint32], weights Matrix[float32], o ExpertsOptions) {
	const function = "nn.Experts"
	workers := p.open(function)
	dense.Destination(function, &dst).Apart(function,
		dense.Source(function, "x", &x), dense.Source(function, "ids", &ids), dense.Source(function, "weights", &weights))
	check.Shape(function, "dst", dst.Rows, dst.Cols, x.Rows, x.Cols)
	check.Shape(function, "ids", ids.Rows, ids.Cols, x.Rows, ids.Cols)
	check.Shape(function, "weights", weights.Rows, weights.Cols, ids.Rows, ids.Cols)
	gate := cmp.Or(o.Activation, WithSiLU)
	if gate != WithSiLU && gate != WithGELU && gate != WithGELUTanh {
		panic(check.Message(function, "Activation ", int(gate), " is none of WithSiLU, WithGELU and WithGELUTanh"))
	}
	for i, e := range experts {
		e.check(function, i, x.Cols)
	}
	checkIDs(function, ids, len(experts))
	if dst.Rows == 0 || dst.Cols == 0 {
		return
	}
	call := mixture.Call{Dst: dst, X: x, IDs: ids, Weights: weights, Activation: activation.Kind(gate), Accumulate: o.Accumulate}
	// A Packed is nothing but a product.Packed, so the two kinds of Expert are alike in memory.
	call.Experts = unsafe.Slice((*mixture.Expert)(unsafe.Pointer(unsafe.SliceData(experts))), len(experts))
	call.Compute(workers)
}

func (e Expert) check(function string, id, width int) {
	if e.GateUp == nil || e.Down == nil {
		panic(check.Message(function, "expert ", id, " has nil weights"))
	}
	gateUp, down := &e.GateUp.inner, &e.Down.inner
	if gateUp.In != width || down.Out != width || gateUp.Out%2 != 0 || gateUp.Out/2 != down.In {
		panic(check.Message(function, "expert ", id, " has a GateUp of ", gateUp.Out, " x ", gateUp.In,
			" and a Down of ", down.Out, " x ", down.In, ", but they should be 2*inner x ", width, " and ", width, " x inner"))
	}
}

func checkIDs(function string, ids Matrix[uint32], experts int) {
	for token := 0; token < ids.Rows && ids.Cols > 0; token++ {
		for _, id := range dense.Row(&ids, token) {
			if uint64(id) >= uint64(experts) {
				panic(check.Message(function, "row ", token, " of ids has ", id, " but there are ", experts, " experts"))
			}
		}
	}
}
