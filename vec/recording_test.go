package vec_test

import (
	_ "embed"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/h100"
	"github.com/hilo/hilo/vec"
)

// testdata/record.cu wrote both on an H100.
var (
	//go:embed testdata/shuffles.txt
	recordedShuffles string
	//go:embed testdata/pairs.txt
	recordedPairs string
)

func rows(t *testing.T, recording string, count int) (rows []string) {
	for line := range strings.Lines(recording) {
		if line[0] != '#' {
			rows = append(rows, line)
		}
	}
	if len(rows) != count {
		t.Fatalf("the recording has %d rows, want %d", len(rows), count)
	}
	return rows
}

type warp = [vec.WarpSize]byte

var shuffles = map[string]func(lanes warp, argument, width int) warp{
	"index": vec.Shuffle[byte], "up": vec.ShuffleUp[byte], "down": vec.ShuffleDown[byte], "xor": vec.ShuffleXor[byte],
	"each": func(lanes warp, first, width int) warp {
		var sources [vec.WarpSize]int
		for i := range sources {
			sources[i] = first + 7*i
		}
		return vec.ShuffleEach(lanes, sources, width)
	},
}

func TestShufflesMatchTheGPU(t *testing.T) {
	lanes := warp([]byte("0123456789abcdefghijklmnopqrstuv"))
	for _, row := range rows(t, recordedShuffles, 1050) {
		var kind, want string
		var width, argument int
		if _, err := fmt.Sscan(row, &kind, &width, &argument, &want); err != nil {
			t.Fatal(err)
		}
		if got := shuffles[kind](lanes, argument, width); string(got[:]) != want {
			t.Errorf("%s by %d, width %d:\n got %s\nwant %s", kind, argument, width, got[:], want)
		}
	}
}

func TestShufflesRefuseOtherWidths(t *testing.T) {
	for kind, shuffle := range shuffles {
		for _, width := range []int{math.MinInt, -32, 0, 3, 24, 33, 64} {
			message := panicOf(func() { shuffle(warp{}, 1, width) })
			if !strings.HasPrefix(message, "vec.Shuffle") || !strings.Contains(message, "width "+strconv.Itoa(width)) {
				t.Errorf("%s with width %d panics with %q", kind, width, message)
			}
		}
	}
}

// A pair is Float16x2 or BFloat16x2.
type pair[P any, H half.Half] interface {
	~struct{ X, Y H }
	Lo() H
	Hi() H
	Float32x2() vec.Float32x2
}

// An operation returns the result, as record.cu codes it, for index i and its operands.
type operation[P any] func(i uint64, a, b, c P) uint64

func TestPairsMatchTheGPU(t *testing.T) {
	f16 := pairOperations(vec.BroadcastFloat16x2, vec.Float16x2From, vec.AtomicAddFloat16x2)
	bf16 := pairOperations(vec.BroadcastBFloat16x2, vec.BFloat16x2From, vec.AtomicAddBFloat16x2)
	addInteger[int8](bf16, "char")
	addInteger[uint8](bf16, "uchar")
	addInteger[int16](bf16, "short")
	addInteger[uint16](bf16, "ushort")
	addInteger[int32](bf16, "int")
	addInteger[uint32](bf16, "uint")
	addInteger[int64](bf16, "ll")
	addInteger[uint64](bf16, "ull")
	if testing.Short() {
		t.Skip("-short: skipping 2^18 inputs of each operation")
	}
	f16Operands, bf16Operands := operands(vec.Float16x2FromBits), operands(vec.BFloat16x2FromBits)
	for _, row := range rows(t, recordedPairs, 222) {
		var name string
		var got, want uint64
		if _, err := fmt.Sscanf(row, "%s %x", &name, &want); err != nil {
			t.Fatal(err)
		}
		if format, op, _ := strings.Cut(name, "."); format == "f16" {
			got = digest(f16[op], f16Operands)
		} else {
			got = digest(bf16[op], bf16Operands)
		}
		if got != want {
			t.Errorf("%s: digest %016x, but the H100 gives %016x", name, got, want)
		}
	}
}

func digest[P any](op operation[P], operands [][3]P) (sum uint64) {
	for i, x := range operands {
		sum += h100.Term(uint64(i), op(uint64(i), x[0], x[1], x[2]))
	}
	return sum
}

func operands[P any](fromBits func(uint32) P) [][3]P {
	all := make([][3]P, 1<<18)
	for i := range uint64(len(all)) {
		x, y := uint16(i), uint16(i*40503+i>>16*12345)
		join := func(x, y uint16) P { return fromBits(uint32(x) | uint32(y)<<16) }
		all[i] = [3]P{join(x, y), join(partner(x, 4*i), partner(y, 4*i+1)), join(partner(x, 4*i+2), partner(y, 4*i+3))}
	}
	return all
}

// partner returns a lane to go with the lane a: equal, opposite, close, special or random.
func partner(a uint16, draw uint64) uint16 {
	h := h100.Draw(draw)
	random := uint16(h >> 16)
	special := [...]uint16{0, 1, 0x3C00, 0x3F80, 0x7C00, 0x7C01, 0x7F80, 0x7FC0}[random&7] | random&0x8000
	return [...]uint16{a, a ^ 0x8000, a ^ random&0x83FF, special, random, random, random, random}[h&7]
}

func laneBits[H half.Half](x H) uint64 { return h100.Narrow(x) & 0xFFFF }

func pairBits[P pair[P, H], H half.Half](p P) uint64 { return laneBits(p.Lo()) | laneBits(p.Hi())<<16 }

// methods maps CUDA's names to ours, as docs/porting.md does.
func methods() map[string]string {
	names := map[string]string{
		"__hneg2": "Neg", "__habs2": "Abs", "h2rint": "RoundToEven", "__hisnan2": "IsNaN", "__lowhigh2highlow": "Swap",
		"__h2div": "Div", "__hmax2": "FMax", "__hmin2": "FMin", "__hmax2_nan": "Max", "__hmin2_nan": "Min",
		"__hfma2": "FMA", "__hfma2_sat": "FMASat", "__hfma2_relu": "FMAReLU", "__hcmadd": "ComplexFMA",
		"low": "Lo", "high": "Hi", "low2": "BroadcastLo", "high2": "BroadcastHi", "lows": "JoinLo", "highs": "JoinHi",
	}
	for name := range strings.FieldsSeq("Ceil Floor Trunc Sqrt Rsqrt Rcp Sin Cos Tanh Exp Exp2 Exp10 Log Log2 Log10") {
		names["h2"+strings.ToLower(name)] = name
	}
	for name := range strings.FieldsSeq("Add Sub Mul") {
		cuda := "__h" + strings.ToLower(name) + "2"
		names[cuda], names[cuda+"_rn"], names[cuda+"_sat"] = name, name, name+"Sat"
	}
	for name := range strings.FieldsSeq("Eq Ne Lt Le Gt Ge EqU NeU LtU LeU GtU GeU") {
		cuda := strings.ToLower(name) + "2"
		names["__h"+cuda], names["__h"+cuda+"_mask"], names["__hb"+cuda] = name, name+"Mask", name+"Both"
	}
	return names
}

func methodOperation[P pair[P, H], H half.Half](name string) operation[P] {
	method, _ := reflect.TypeFor[P]().MethodByName(name)
	switch f := method.Func.Interface().(type) {
	case func(P) H:
		return func(_ uint64, a, _, _ P) uint64 { return laneBits(f(a)) }
	case func(P) P:
		return func(_ uint64, a, _, _ P) uint64 { return pairBits(f(a)) }
	case func(P, P) P:
		return func(_ uint64, a, b, _ P) uint64 { return pairBits(f(a, b)) }
	case func(P, P) uint32:
		return func(_ uint64, a, b, _ P) uint64 { return uint64(f(a, b)) }
	case func(P, P) bool:
		return func(_ uint64, a, b, _ P) uint64 { return h100.Bool(f(a, b)) }
	case func(P, P, P) P:
		return func(_ uint64, a, b, c P) uint64 { return pairBits(f(a, b, c)) }
	}
	panic(name + " has an unexpected type")
}

func pairOperations[P pair[P, H], H half.Half](broadcast func(H) P, from func(vec.Float32x2) P, add func(*P, P) P) map[string]operation[P] {
	target := new(P)
	ops := map[string]operation[P]{
		"broadcast":     func(_ uint64, _, b, _ P) uint64 { return pairBits(broadcast(b.Lo())) },
		"atomicAdd.old": func(_ uint64, a, b, _ P) uint64 { *target = a; return pairBits(add(target, b)) },
		"atomicAdd.new": func(_ uint64, a, b, _ P) uint64 { *target = a; add(target, b); return pairBits(*target) },
		"atomicAdd.high": func(_ uint64, a, b, _ P) uint64 {
			lanes := struct{ X, Y H }(a)
			half.AtomicAdd(&lanes.Y, b.Hi())
			return pairBits(P(lanes))
		},
		"to_float2": func(_ uint64, a, _, _ P) uint64 {
			wide := a.Float32x2()
			return h100.Float32(wide.X)&math.MaxUint32 | h100.Float32(wide.Y)<<32
		},
		"from_float2": func(i uint64, _, _, _ P) uint64 {
			h := h100.Draw(i)
			if i%2 == 0 {
				h &= 0xFFFFF001FFFF8001 // often a tie, or next to one
			}
			return pairBits(from(vec.Float32x2{X: math.Float32frombits(uint32(h)), Y: math.Float32frombits(uint32(h >> 32))}))
		},
	}
	for cuda, name := range methods() {
		ops[cuda] = methodOperation[P](name)
	}
	return ops
}

func addInteger[I half.Integer](ops map[string]operation[vec.BFloat16x2], name string) {
	for mode, suffix := range []string{"_rn", "_rz", "_rd", "_ru"} {
		mode := half.Rounding(mode)
		ops["to_"+name+suffix] = func(_ uint64, a, _, _ vec.BFloat16x2) uint64 { return uint64(half.ToInt[I](a.X, mode)) }
		ops["from_"+name+suffix] = func(i uint64, _, _, _ vec.BFloat16x2) uint64 {
			x := I(h100.Draw(i))
			return laneBits(half.FromInt[half.BFloat16](x>>(i%uint64(8*unsafe.Sizeof(x))), mode))
		}
	}
}
