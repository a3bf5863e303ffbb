package half_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/hilo/hilo/half"
)

func TestAtomicAddLosesNothing(t *testing.T) {
	testAtomicAdd[half.Float16](t, 2048)
	testAtomicAdd[half.BFloat16](t, 256)
}

// Four goroutines count every element up to total, the last that H holds
// exactly, so each old value must come back exactly once.
func testAtomicAdd[H half.Half](t *testing.T, total int) {
	const workers = 4
	one := half.FromFloat32[H](1)
	for n := 1; n <= 9; n++ {
		sums, seen := make([]H, n), make([][]int, n)
		for i := range seen {
			seen[i] = make([]int, total+1)
		}
		var wg sync.WaitGroup
		for w := range workers {
			wg.Go(func() {
				for k := range n * total / workers {
					i := (k + w) % n
					seen[i][half.ToInt[int](half.AtomicAdd(&sums[i], one), half.ToZero)]++
				}
			})
		}
		wg.Wait()
		for i := range sums {
			same(t, half.AtomicLoad(&sums[i]), half.FromInt[H](total, half.ToZero), "sum", i, n)
			if old := slices.IndexFunc(seen[i][:total], func(times int) bool { return times != 1 }); old >= 0 {
				t.Fatalf("element %d of %d: the old value %d came back %d times", i, n, old, seen[i][old])
			}
		}
	}
}

func TestAtomicsKeepTheNeighbour(t *testing.T) {
	const signallingNaN = 0x7C01
	for i := range 5 {
		s := slices.Repeat([]half.Float16{signallingNaN}, 5)
		want := slices.Clone(s)
		half.AtomicStore(&s[i], 0x3C00)
		same(t, half.AtomicAdd(&s[i], 0x4000), 0x3C00, "AtomicAdd")
		same(t, half.AtomicLoad(&s[i]), 0x4200, "AtomicLoad")
		if want[i] = 0x4200; !slices.Equal(s, want) {
			t.Errorf("got %v, want %v", s, want)
		}
	}
}

func TestAtomicStoreBesideAdd(t *testing.T) {
	var pair struct {
		_           [0]uint32
		sum, stored half.Float16
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for range 50000 {
			half.AtomicAdd(&pair.sum, 0x3C00)
			half.AtomicAdd(&pair.sum, 0xBC00)
		}
	})
	for x := range half.Float16(60000) {
		half.AtomicStore(&pair.stored, x)
		same(t, half.AtomicLoad(&pair.stored), x, "the stored element")
	}
	wg.Wait()
	same(t, pair.sum, 0, "the sum")
}

func TestAtomicsRefuseBadPointers(t *testing.T) {
	odd := (*half.Float16)(unsafe.Add(unsafe.Pointer(new(uint64)), 1))
	for _, p := range []*half.Float16{nil, odd} {
		for name, f := range map[string]func(){
			"AtomicAdd":   func() { half.AtomicAdd(p, 0) },
			"AtomicLoad":  func() { half.AtomicLoad(p) },
			"AtomicStore": func() { half.AtomicStore(p, 0) },
		} {
			if message, _ := panicOf(f).(string); !strings.HasPrefix(message, "half."+name+": ") {
				t.Errorf("%s(%p) panics with %q", name, p, message)
			}
		}
	}
}
