package hilo_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	kt "github.com/hilo/hilo/internal/kerneltest"
)

// BenchmarkCollectorWait lists the calls that hold a collection up the longest. The promise is under 1 ms.
//
//	go test -run xx -bench CollectorWait -benchtime 1x .
func BenchmarkCollectorWait(b *testing.B) {
	type finding struct {
		what string
		wait time.Duration
	}
	var findings []finding
	const elements = 1 << 23
	for _, shape := range []struct {
		name  string
		cols  int
		calls []call
	}{{"long", elements, sliceCalls()}, {"wide", elements / 32, matrixCalls()}, {"square", 2048, matrixCalls()}, {"tall", 32, matrixCalls()}} {
		o := newOperands(elements/shape.cols, shape.cols)
		for _, c := range shape.calls {
			// The better of two trials, since a busy machine also makes a collection wait.
			run := c.prepare(o)
			findings = append(findings, finding{c.name + ", " + shape.name, min(kt.CollectorWait(run), kt.CollectorWait(run))})
		}
	}
	slices.SortFunc(findings, func(x, y finding) int { return cmp.Compare(y.wait, x.wait) })
	for _, f := range append(findings[:10:10], finding{"an idle loop", kt.CollectorWait(func() {})}) {
		fmt.Printf("%-36s %v\n", f.what, f.wait)
	}
	b.ReportMetric(float64(findings[0].wait.Microseconds()), "worst-µs")
	b.ReportMetric(0, "ns/op")
}
