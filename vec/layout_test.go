package vec_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/hilo/hilo/vec"
)

func TestLayout(t *testing.T) {
	testLayout(t, 2, vec.LoadFloat16x2, vec.BroadcastFloat16x2, vec.JoinFloat16x2)
	testLayout(t, 2, vec.LoadBFloat16x2, vec.BroadcastBFloat16x2, vec.JoinBFloat16x2)
	testLayout(t, 2, vec.LoadFloat32x2, vec.BroadcastFloat32x2, vec.JoinFloat32x2)
	testLayout(t, 3, vec.LoadFloat32x3, vec.BroadcastFloat32x3, vec.JoinFloat32x3)
	testLayout(t, 4, vec.LoadFloat32x4, vec.BroadcastFloat32x4, vec.JoinFloat32x4)
	testLayout(t, 8, vec.LoadFloat32x8, vec.BroadcastFloat32x8, vec.JoinFloat32x8)
	testLayout(t, 16, vec.LoadFloat32x16, vec.BroadcastFloat32x16, vec.JoinFloat32x16)
	testLayout(t, 2, vec.LoadFloat64x2, vec.BroadcastFloat64x2, vec.JoinFloat64x2)
	testLayout(t, 3, vec.LoadFloat64x3, vec.BroadcastFloat64x3, vec.JoinFloat64x3)
	testLayout(t, 4, vec.LoadFloat64x4, vec.BroadcastFloat64x4, vec.JoinFloat64x4)
	testLayout(t, 8, vec.LoadFloat64x8, vec.BroadcastFloat64x8, vec.JoinFloat64x8)
	testLayout(t, 16, vec.LoadFloat64x16, vec.BroadcastFloat64x16, vec.JoinFloat64x16)
}

type splittable[E, L, H any] interface {
	comparable
	Store([]E)
	Lo() L
	Hi() H
}

// lanesOf returns what Array gives, or a scalar as one lane.
func lanesOf[E any](v any) (lanes []E) {
	if scalar, ok := v.(E); ok {
		return []E{scalar}
	}
	for _, lane := range reflect.ValueOf(v).MethodByName("Array").Call(nil)[0].Seq2() {
		lanes = append(lanes, lane.Interface().(E))
	}
	return lanes
}

func testLayout[V splittable[E, L, H], E ~uint16 | float, L, H any](t *testing.T, width int, load func([]E) V, broadcast func(E) V, join func(L, H) V) {
	name := reflect.TypeFor[V]().Name()
	check := func(what string, got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %s: got %v, want %v", name, what, got, want)
		}
	}
	counting := make([]E, width+1)
	for i := range counting {
		counting[i] = E(i + 1)
	}
	v, lanes, middle := load(counting), counting[:width], (width+1)/2
	check("size", int(unsafe.Sizeof(v)/unsafe.Sizeof(E(0))), 2*middle)
	check("memory", unsafe.Slice((*E)(unsafe.Pointer(&v)), width), lanes)
	check("Array", lanesOf[E](v), lanes)
	check("Lo", lanesOf[E](v.Lo()), lanes[:middle])
	check("Hi", lanesOf[E](v.Hi()), lanes[middle:])
	check("Join", join(v.Lo(), v.Hi()) == v, true)
	check("Broadcast", lanesOf[E](broadcast(7)), slices.Repeat([]E{7}, width))

	stored := make([]E, width+1)
	short := stored[:width-1] // with capacity to spare
	sizes := fmt.Sprintf(": the slice has %d elements, but the vector has %d", width-1, width)
	check("short Load", panicOf(func() { load(short) }), "vec.Load"+name+sizes)
	check("short Store", panicOf(func() { v.Store(short) }), "vec."+name+".Store"+sizes)
	check("after a short Store", stored, make([]E, width+1))
	v.Store(stored)
	check("Store", stored, append(slices.Clone(lanes), 0))
}
