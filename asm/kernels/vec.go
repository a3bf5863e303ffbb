package kernels

import (
	"fmt"
	"strings"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/shape"
)

// fixedWidth is one of package vec's types.
type fixedWidth struct {
	element isa.Type
	lanes   int
}

// vectors lists the kernels of the types that Go keeps in memory. The narrower
// ones live in scalar registers, and spilling those for a call costs more than it saves.
func vectors() (list []shape.Function) {
	for _, w := range []fixedWidth{{isa.F32, 16}, {isa.F64, 8}, {isa.F64, 16}} {
		for _, r := range rules {
			list = append(list, w.binary(r.name, r.pick), w.ternary(r.name+"3", r.pick3), w.reduction("Reduce"+r.name, r.pick))
		}
		list = append(list,
			w.binary("Add", func(a, b isa.Vec) isa.Vec { return a.Add(b) }),
			w.binary("Sub", func(a, b isa.Vec) isa.Vec { return a.Sub(b) }),
			w.binary("Mul", func(a, b isa.Vec) isa.Vec { return a.Mul(b) }),
			w.binary("Div", func(a, b isa.Vec) isa.Vec { return a.Div(b) }),
			w.ternary("FMA", func(a, b, c isa.Vec) isa.Vec { return a.MulAdd(b, c) }))
	}
	return list
}

// load reads one register's worth in pieces of 16 bytes. Go has just copied the
// operand in such pieces, and a wider load would wait for them to reach the cache.
func (w fixedWidth) load(b *isa.Builder, x isa.Int, first int) isa.Vec {
	const piece = 16
	return x.Load(first, isa.Span{Parts: b.Width() / piece, Lanes: piece / w.element.Size}).Dense()
}

func (w fixedWidth) binary(method string, formula func(a, b isa.Vec) isa.Vec) shape.Function {
	return w.inPlace(method, []string{"a", "b"}, func(x []isa.Vec) isa.Vec { return formula(x[0], x[1]) })
}

func (w fixedWidth) ternary(method string, formula func(a, b, c isa.Vec) isa.Vec) shape.Function {
	return w.inPlace(method, []string{"a", "b", "c"}, func(x []isa.Vec) isa.Vec { return formula(x[0], x[1], x[2]) })
}

// inPlace leaves the result in the first operand.
func (w fixedWidth) inPlace(method string, operands []string, formula func([]isa.Vec) isa.Vec) shape.Function {
	return w.function(method, operands, "", func(b *isa.Builder) {
		var pointers []isa.Int
		for _, name := range operands {
			pointers = append(pointers, b.Arg(name))
		}
		for first := 0; first < w.lanes; first += b.Lanes(w.element) {
			var values []isa.Vec
			for _, p := range pointers {
				values = append(values, w.load(b, p, first))
			}
			pointers[0].Store(first, b.Whole(w.element, 1), formula(values))
		}
	})
}

func (w fixedWidth) reduction(method string, pick func(a, b isa.Vec) isa.Vec) shape.Function {
	return w.function(method, []string{"a"}, fmt.Sprintf("(result float%d)", w.element.Bits()), func(b *isa.Builder) {
		a := b.Arg("a")
		var parts []isa.Vec
		for first := 0; first < w.lanes; first += b.Lanes(w.element) {
			parts = append(parts, w.load(b, a, first))
		}
		b.SetResult("result", isa.Concat(parts...).Fold(pick))
	})
}

// function names the kernel, and its twin in Go, as vec/internal/gen expects.
func (w fixedWidth) function(method string, operands []string, result string, body func(*isa.Builder)) shape.Function {
	name := fmt.Sprintf("float%dx%d%s", w.element.Bits(), w.lanes, method)
	signature := fmt.Sprintf("(%s []float%d)%s", strings.Join(operands, ", "), w.element.Bits(), result)
	return shape.Function{Name: name, Signature: signature, Twin: name + "Go", Body: body}
}
