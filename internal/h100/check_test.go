package h100

import "testing"

func TestDigestFollowsItsDefinition(t *testing.T) {
	const size, stride = 3*MaxBatch*7 + 5, 7
	square := func(i uint64) uint64 { return i * i }
	var want uint64
	for i := uint64(0); i < size; i += stride {
		want += Term(i, square(i))
	}
	for workers := 1; workers <= 3; workers++ {
		if got := digest(size, stride, workers, Each(square)); got != want {
			t.Errorf("%d workers: digest %x, want %x", workers, got, want)
		}
	}
}
