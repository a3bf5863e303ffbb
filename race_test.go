//go:build race

package hilo_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
	"github.com/hilo/hilo/internal/tier"
	"github.com/hilo/hilo/nn"
)

// TestRacesAreFound has a child process race with each function, once on what it reads and once on what it writes.
func TestRacesAreFound(t *testing.T) {
	if name := os.Getenv("HILO_TEST_RACE"); name != "" {
		raceWithEachCall(name)
		return
	}
	kt.Tiers(t, func(t *testing.T) {
		child := exec.Command(os.Args[0], "-test.run=^TestRacesAreFound$")
		child.Env = append(os.Environ(), "HILO_TEST_RACE="+tier.Active.String(), "GORACE=suppress_equal_stacks=0 suppress_equal_addresses=0 atexit_sleep_ms=0")
		output, _ := child.CombinedOutput() // It fails, because of its races.
		trials := strings.Split(string(output), "trial: ")[1:]
		if len(trials) < len(sliceCalls()) || !strings.Contains(string(output), "every trial ran") {
			t.Fatalf("the child printed\n%.2000s", output)
		}
		for _, trial := range trials {
			if name, report, _ := strings.Cut(trial, "\n"); !strings.Contains(report, "DATA RACE") {
				t.Errorf("no race was found with %s", name)
			}
		}
	})
}

func raceWithEachCall(name string) {
	sets := tier.Active.Subsets()
	tier.Active = sets[slices.IndexFunc(sets, func(s tier.Set) bool { return s.String() == name })]
	for _, c := range slices.Concat(sliceCalls(), matrixCalls()) {
		for _, operand := range []string{"a", "dst"} {
			if operand == "dst" && c.reader || operand == "a" && (c.name == "hilo.Prefetch" || c.name == "nn.Packed.Row") {
				continue
			}
			fmt.Fprintln(os.Stderr, "trial:", c.name, "on", operand)
			o, touched, ran := newOperands(32, 64), make(chan struct{}, 1), make(chan struct{})
			run := c.prepare(o)
			go func() {
				map[string]matrix{"a": o.a, "dst": o.dst}[operand].Data[8] = 1
				touched <- struct{}{}
				<-ran // The detector may forget a goroutine that has ended, and then drops the report.
			}()
			for len(touched) == 0 { // To the detector, this orders nothing.
			}
			run()
			close(ran)
		}
	}
	fmt.Fprintln(os.Stderr, "every trial ran")
}

func TestNeighboursDoNotRace(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		o := newOperands(40, 80)
		var halves sync.WaitGroup
		for _, first := range []int{0, 40} {
			halves.Go(func() {
				dst, a, row := o.dst.Slice(0, 40, first, first+40), o.a.Slice(0, 40, first, first+40), o.b.Row(first / 40)[:40]
				nn.RowSoftmax(a, a)
				nn.MatMulT(nil, dst, a.Slice(0, 40, 25, 40), a.Slice(0, 40, 25, 40))
				nn.Attention(nil, dst, a, a, a, nn.AttentionOptions{Heads: 5})
				hilo.RowFMax(row, dst)
				nn.ColSum(row, dst)
				nn.RowCosine(nil, row, dst, a.Row(0))
			})
		}
		halves.Wait()
	})
}
