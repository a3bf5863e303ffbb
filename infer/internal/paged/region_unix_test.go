//go:build unix

package paged_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/hilo/hilo/infer/internal/paged"
)

// Each kind has addresses for the whole budget, and fills them in turn. What the system has got back reads as zeros.
func TestMemoryMovesBetweenKinds(t *testing.T) {
	page := os.Getpagesize()
	width := page / (2 * rows * 4)
	layers := []paged.Kind{paged.Full, paged.Recurrent}
	b := newBench(t, paged.Shape{Format: paged.Formats["f32"], Layers: layers, Width: width, State: page}, int64(40*page))
	var peaks [3]int
	for _, c := range []struct{ texts, tokens int }{{1, 36 * rows}, {8, 1}, {1, 36 * rows}} {
		tables := make([]paged.Table, c.texts)
		for i := range tables {
			if !b.Extend(&tables[i], c.tokens, 0) {
				t.Fatalf("no room for %d texts of %d tokens", c.texts, c.tokens)
			}
			if err := b.Begin([]paged.Span{{Table: &tables[i], Count: c.tokens}}); err != nil {
				t.Fatal(err)
			}
			for row := range c.tokens {
				b.store.Put(0, row, ones(width), ones(width))
			}
			copy(b.store.State(1, 0), ones(page))
		}
		resident := 0
		for kind, memory := range b.store.Memory() {
			written := 0
			for at := 0; at < len(memory); at += page {
				if bytes.Count(memory[at:at+page], []byte{0}) < page {
					written++
				}
			}
			resident, peaks[kind] = resident+written, max(peaks[kind], written)
		}
		if resident > 40 {
			t.Errorf("%d texts of %d tokens: %d pages of memory are taken, with a budget of 40", c.texts, c.tokens, resident)
		}
		for i := range tables {
			b.Release(&tables[i])
		}
	}
	if peaks != [3]int{paged.Full: 36, paged.Recurrent: 32} {
		t.Errorf("the kinds took up to %v pages of memory", peaks)
	}
}

func ones(n int) []float32 { return slices.Repeat([]float32{1}, n) }
