package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
	"github.com/hilo/hilo/internal/tier"
)

func prefetch(b *isa.Builder) {
	x := b.Arg("x")
	end := x.Add(b.Arg("n"))
	x.Set(x.And(-tier.CacheLine))
	b.While("lines", x.Lt(end), func() {
		x.Prefetch(0)
		x.Inc(tier.CacheLine)
	})
}

func memory() []shape.Function {
	return append(functions(
		shape.Map{Name: "reverseBytes", Signature: "[W Word](dst, src []W)", Twin: "scalar.ReverseBytes", Formula: isa.Vec.ReverseBytes},
		shape.Map{Name: "copyStreaming", Signature: "(dst, src []byte)", Twin: "scalar.Copy", Formula: func(x isa.Vec) isa.Vec { return x }, Streams: true},
	), shape.Function{Name: "prefetch", Signature: "(x []byte)", Body: prefetch})
}

// flushToZero lets tests set the mode, if the slice isn't empty, or clear it.
var flushToZero = shape.Function{Name: "flushToZero", Signature: "(on []bool)", Body: func(b *isa.Builder) {
	b.IfElse("on", b.Arg("n").Ne(0), func() { b.SetFlushToZero(true) }, func() { b.SetFlushToZero(false) })
}}
