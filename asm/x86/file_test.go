package x86

import (
	"strings"
	"testing"

	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/tier"
)

// holding returns a kernel that has that many vectors live at once.
func holding(vectors int) isa.Kernel {
	return isa.Kernel{Name: "hold", Params: []isa.Param{{Name: "x", Type: isa.F32, Pointer: true}}, Body: func(b *isa.Builder) {
		x, span := b.Arg("x"), b.Whole(isa.F32, vectors)
		x.Store(0, span, x.Load(0, span).Sqrt())
	}}
}

func TestTooManyRegistersIsAnError(t *testing.T) {
	if _, err := File([]isa.Kernel{holding(16)}); err != nil {
		t.Error(err)
	}
	if _, err := File([]isa.Kernel{holding(17)}); err == nil || !strings.Contains(err.Error(), "AVX2: hold: needs more than 16 vector") {
		t.Errorf("the error is %v", err)
	}
}

func TestInstructionOutsideTheTierIsAnError(t *testing.T) {
	if _, err := function(holding(1), tier.AVX2, avx512With(tier.AVX512), map[string]constant{}); err == nil || !strings.Contains(err.Error(), "needs AVX512F") {
		t.Errorf("the error is %v", err)
	}
}
