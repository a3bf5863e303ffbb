package modeltest

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// Fuzz calls parse on seeded mutations of a valid file, which splice in the given pieces among other things. It fails
// if one call allocates more than 1 MiB plus 200 times its input, or if parse accepts them all or none.
func Fuzz(t testing.TB, rounds int, valid []byte, pieces []string, parse func(data []byte) error) {
	t.Helper()
	Must(t, parse(valid))
	random := rand.New(rand.NewPCG(1, uint64(len(valid))))
	if testing.Short() {
		rounds /= 5
	}
	accepted := 0
	for range rounds {
		data := slices.Clone(valid)
		for range 1 + random.IntN(3) {
			data = mutate(random, data, pieces)
		}
		used := Allocated(func() {
			if parse(data) == nil {
				accepted++
			}
		})
		if used > 1<<20+200*len(data) {
			t.Fatalf("%d bytes were allocated for %q", used, data)
		}
	}
	// A short run has too few rounds to be sure of both outcomes.
	if !testing.Short() && (accepted == 0 || accepted == rounds) {
		t.Errorf("%d of %d mutations were accepted, so they show little", accepted, rounds)
	}
}

func mutate(random *rand.Rand, data []byte, pieces []string) []byte {
	if len(data) == 0 {
		return data
	}
	at := random.IntN(len(data))
	end := min(at+1+random.IntN(8), len(data))
	piece := []byte(pieces[random.IntN(len(pieces))])
	switch random.IntN(10) {
	case 0:
		return data[:at]
	case 1:
		return slices.Delete(data, at, end)
	case 2:
		return slices.Insert(data, at, piece...)
	case 3:
		copy(data[at:end], data[random.IntN(len(data)):])
	case 4, 5:
		data[at] ^= 1 << random.IntN(8)
	default:
		copy(data[at:], piece)
	}
	return data
}

// Allocated returns the bytes that the program allocates while f runs.
func Allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(min(after.TotalAlloc-before.TotalAlloc, 1<<31-1))
}

// Extremes are little-endian integers that make good pieces for a binary format.
var Extremes = []string{
	"\x00", "\x01", "\x08", "\x09", "\x20", "\xff", "\x00\x00\x00\x00", "\xff\xff\xff\x7f", "\xff\xff\xff\xff", "\x00\x00\x00\x08",
	"\x00\x00\x00\x00\x01\x00\x00\x00", "\xff\xff\xff\xff\xff\xff\xff\x7f", "\x00\x00\x00\x00\x00\x00\x00\x80",
	"\xff\xff\xff\xff\xff\xff\xff\xff",
}

// JSONPieces make good pieces for JSON.
var JSONPieces = []string{
	"0", "1", "9", "-", "-1", "1e999", "0.5", "4294967296", "9223372036854775807", "null", "true", "[", "]", "[]", "{", "}", "{}",
	`"`, `""`, ",", ":", " ", `\`, `\u0000`, "\xff",
}
