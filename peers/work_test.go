package main

import (
	"encoding/binary"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/hilo/hilo"
)

// A ratio means nothing if the peer did other work, so each one that writes the buffer "dst" must
// leave there about what hilo does.
func TestPeersDoTheSameWork(t *testing.T) {
	large := regexp.MustCompile(`GC wait|MB|GB|8192|1024|causal 2048|Nearest|4096 x 4096|32768|64 products|small call`)
	for _, w := range matching(regexp.MustCompile("")) {
		t.Run(w.path(), func(t *testing.T) {
			if testing.Short() && large.MatchString(w.name) {
				t.Skip("too large for -short")
			}
			b := newBench(t)
			w.setup(b)
			var dst buffer
			if i := slices.IndexFunc(b.buffers, func(b buffer) bool { return b.Name == "dst" }); i >= 0 {
				dst = b.buffers[i]
			}
			output := func(of *timer) ([]byte, error) {
				memory := b.arena[dst.Offset:dst.end]
				clear(memory)
				_, err := of.sample(0)
				return slices.Clone(memory), err
			}
			want, _ := output(b.subject)
			var missing error
			for _, peer := range b.timers {
				switch got, err := output(peer); {
				case errors.Is(err, errMissing):
					missing = err
				case err != nil:
					t.Error(err)
				case !peer.otherWork && peer != b.subject && wroteBeyondFirstElement(got):
					checkSimilar(t, dst.Type, got, want)
				}
			}
			if missing != nil {
				t.Skipf("checked the other peers, but one is %v", missing)
			}
		})
	}
}

// Yardsticks and calls with no out= write nothing, and overhead timers only the first element.
func wroteBeyondFirstElement(memory []byte) bool {
	return len(memory) > 8 && slices.Max(memory[8:]) != 0
}

func checkSimilar(t *testing.T, elementType string, got, want []byte) {
	t.Helper()
	switch elementType {
	case "float32":
		checkClose(t, hilo.View[float32](got), hilo.View[float32](want), 1e-4, 1e-3)
	case "float64":
		checkClose(t, hilo.View[float64](got), hilo.View[float64](want), 1e-12, 1e-11)
	case "Float16", "BFloat16":
		for i := 0; i < len(want); i += 2 {
			g, w := binary.NativeEndian.Uint16(got[i:]), binary.NativeEndian.Uint16(want[i:])
			if max(g, w)-min(g, w) > 1 {
				t.Fatalf("element %d: a peer gives %#04x, hilo %#04x", i/2, g, w)
			}
		}
	default:
		if !slices.Equal(got, want) {
			t.Fatalf("a peer's %s differ from hilo's", elementType)
		}
	}
}

func TestBuffersAreAlignedAndStaggered(t *testing.T) {
	b := newBench(t)
	seen := map[uintptr]bool{}
	var end uintptr
	for _, n := range []int{4096, 4096, 1, 4096, 333, 1 << 16} {
		start := uintptr(unsafe.Pointer(&zeros[float32](b, "x", n)[0]))
		if start%64 != 0 || seen[start%4096] || start < end {
			t.Errorf("a buffer at %#x is unaligned, aliases another or overlaps the last", start)
		}
		seen[start%4096], end = true, start+4*uintptr(n)
	}
}

func TestMissingPeersAreSkippedWithTheReason(t *testing.T) {
	t.Setenv("CC", "no-such-compiler")
	l, err := newLab("no-such-python")
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	r := report{results: []result{l.measure(work{&family{}, "", func(b *bench) {
		b.hilo(func() { sinkInt++ })
		b.against(1, b.torch("pass"), b.bare("peak_fma", 1))
	}}, 1, nil)}}
	table := r.table()
	if strings.Count(table, "skipped: not available") != 2 || !strings.Contains(table, "no-such-compiler") ||
		!strings.Contains(table, "0 met, 0 missed, 2 skipped") {
		t.Error(table)
	}
}
