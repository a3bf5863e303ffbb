package emit

import (
	"strings"
	"testing"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/asm/kernels"
	"github.com/hilo/hilo/asm/shape"
)

func generate(f shape.Function) (map[string][]byte, error) {
	f.Name = "trial"
	return Files(kernels.Package{Name: "p", Families: []kernels.Family{{Name: "family", Functions: []shape.Function{f}}}})
}

func inPlace(formula func(isa.Vec) isa.Vec) func(*isa.Builder) {
	return func(b *isa.Builder) {
		x := b.Arg("x")
		x.Store(0, b.Whole(x.Elem, 1), formula(x.Load(0, b.Whole(x.Elem, 1))))
	}
}

type withInt16 struct{ Count int16 }

func TestWhatIsUnknownStopsGeneration(t *testing.T) {
	root := inPlace(isa.Vec.Sqrt)
	for want, f := range map[string]shape.Function{
		"trial: x has the unknown type Q4Block":       {Signature: "(x []Q4Block)", Body: root},
		"trial: T has the unknown constraint Complex": {Signature: "[T Complex](x []T)", Body: root},
		"trial: Count has the unknown type int16":     {Signature: "(x []float32, s *emit.withInt16)", Struct: withInt16{}, Body: root},
		"trialKernel: there is no Sqrt on U16":        {Signature: "(x []uint16)", Body: root},
		"trialKernel: there is no parameter x":        {Signature: "(y []float32)", Body: root},
	} {
		if _, err := generate(f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestANameTwiceStopsGeneration(t *testing.T) {
	family := kernels.Family{Functions: []shape.Function{{Name: "root", Signature: "(x []float32)", Body: inPlace(isa.Vec.Sqrt)}}}
	_, err := Files(kernels.Package{Name: "p", Families: []kernels.Family{family, family}})
	if want := "root: two functions have this name"; err == nil || err.Error() != want {
		t.Errorf("the error is %v, want %q", err, want)
	}
}
