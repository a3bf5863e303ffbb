package hilo_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"unsafe"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/format"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestEncodeAndDecode(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		testCodec[float64, float32](t)
		testCodec[float32, float32](t)
		testCodec[float32, hilo.E5M2](t)
		testCodec[hilo.Float16, float64](t)
		testCodec[hilo.BFloat16, float32](t)
		testCodec[hilo.E4M3, hilo.Float16](t)
	})
}

func testCodec[Stored, T hilo.Format](t *testing.T) {
	for _, n := range []int{0, 1, 7, 300, 2100} {
		src := kt.Ordinary[T](kt.Random(), n)
		stored := converted(hilo.Convert[Stored, T], src...)
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian, binary.NativeEndian} {
			want, err := binary.Append(nil, order, stored)
			if err != nil {
				t.Fatal(err)
			}
			for offset := 0; offset < 9; offset += kt.Stride(7) {
				raw := kt.Guarded(t, make([]byte, offset+len(want)), offset == 8)[offset:]
				if hilo.Encode[Stored](raw, src, order); !bytes.Equal(raw, want) {
					t.Fatalf("Encode of %d %T, %v, at offset %d is wrong", n, stored, order, offset)
				}
				got := kt.Guarded(t, make([]T, n), true)
				hilo.Decode[Stored](got, raw, order)
				kt.Equal(t, "Decode", got, converted(hilo.Convert[T, Stored], stored...))
			}
		}
	}
}

func TestCodecMisuse(t *testing.T) {
	x := []float32{1, 2, 3, 4}
	raw := hilo.View[byte](x)
	kt.Panics(t, func() { hilo.Decode[hilo.Float16](x, make([]byte, 9), binary.BigEndian) }, "hilo.Decode", "9", "4 values")
	kt.Panics(t, func() { hilo.Encode[float64](raw, make([]float32, 4), binary.BigEndian) }, "hilo.Encode", "16", "4 values")
	kt.Panics(t, func() { hilo.Decode[hilo.Float16](x, raw[:8], binary.BigEndian) }, "hilo.Decode", "overlaps")
	kt.Panics(t, func() { hilo.Encode[float32](raw[1:13], x[:3], binary.BigEndian) }, "hilo.Encode", "overlaps")
	kt.Panics(t, func() { hilo.Decode[float32](x, make([]byte, 16), nil) }, "hilo.Decode", "nil")
	hilo.Encode[float32](raw, x, binary.BigEndian)
	if raw[0] != 0x3f {
		t.Errorf("Encode in place gave % x", raw)
	}
	hilo.Decode[float32](x, raw, binary.BigEndian)
	kt.Equal(t, "after the panics and a round trip in place", x, []float32{1, 2, 3, 4})
}

func TestView(t *testing.T) {
	words := []uint32{0x3c003c00, 0}
	halves := hilo.View[hilo.Float16](words)
	if len(halves) != 4 || cap(halves) != 4 || halves[1] != 0x3c00 || format.Address(halves) != unsafe.Pointer(&words[0]) {
		t.Errorf("the view is %#x", halves)
	}
	raw := hilo.View[byte](words)
	for _, misfit := range [][]byte{raw[1:5], raw[:6], raw[:1]} {
		if view, ok := hilo.TryView[float32](misfit); ok || view != nil {
			t.Errorf("TryView took %d bytes", len(misfit))
		}
		kt.Panics(t, func() { hilo.View[float32](misfit) }, "hilo.View", "4-byte")
	}
	if view, ok := hilo.TryView[float64](raw[1:1]); !ok || len(view) != 0 {
		t.Error("TryView refused an empty slice")
	}
}

func TestCopyStreaming(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		src := kt.Ordinary[int16](kt.Random(), 70001)
		dst := kt.Guarded(t, make([]int16, len(src)), true)
		if hilo.CopyStreaming(dst, src); !slices.Equal(dst, src) {
			t.Error("the copy differs")
		}
	})
}
