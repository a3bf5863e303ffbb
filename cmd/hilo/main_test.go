package main

import (
	"strings"
	"testing"
	"time"

	"github.com/hilo/hilo/internal/tier"
)

func TestReport(t *testing.T) {
	var out strings.Builder
	if !report(&out, kernels(), time.Microsecond) || strings.Count(out.String(), " ok ") != len(kernels()) {
		t.Errorf("the report is\n%s", &out)
	}
}

func TestMismatchIsReported(t *testing.T) {
	if !tier.Vectorized() {
		t.Skip("there is only the scalar tier")
	}
	wrong := func(d *data) { d.out[len(d.out)-1] = float32(tier.Active) }
	var out strings.Builder
	if report(&out, []kernel{{"wrong", wrong, wrong}}, time.Microsecond) || !strings.Contains(out.String(), "MISMATCH") {
		t.Errorf("the report is\n%s", &out)
	}
}
