package hilo_test

import (
	"math"
	"testing"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/h100"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

var modeNames = []string{"rn", "rz", "rd", "ru"}

func float32At(i uint64) float32        { return math.Float32frombits(uint32(i)) }
func truncate[T hilo.Plain](i uint64) T { return T(i) }

func digestModes[D, S any](t *testing.T, op string, f func([]D, []S, hilo.Rounding), operand func(uint64) S) {
	for m, mode := range modes {
		h100.Unary(t, op+"."+modeNames[m], func(dst []D, src []S) { f(dst, src, mode) }, operand)
	}
}

func digestInteger[I hilo.Integer](t *testing.T, name string, operand func(uint64) I) {
	digestModes(t, "f16_to_"+name, hilo.ToInt[I, hilo.Float16], truncate[hilo.Float16])
	digestModes(t, name+"_to_f16", hilo.FromInt[hilo.Float16, I], operand)
}

func digestHalf[H hilo.Half](t *testing.T, name string) {
	digestModes(t, "f32_to_"+name, hilo.ConvertRound[H, float32], float32At)
	h100.Unary(t, "f64_to_"+name+".rn", hilo.Convert[H, float64], h100.NearTie)
	for op, f := range map[string]func(dst, a, b []H){"fmax": hilo.FMax[H], "fmin": hilo.FMin[H], "max": hilo.Max[H], "min": hilo.Min[H]} {
		h100.Binary(t, name+"."+op, f, h100.Pair[H])
	}
}

func TestH100(t *testing.T) {
	kt.Tiers(t, func(t *testing.T) {
		digestHalf[hilo.Float16](t, "f16")
		digestHalf[hilo.BFloat16](t, "bf16")
		h100.Unary(t, "f16_to_f32", hilo.Convert[float32, hilo.Float16], truncate[hilo.Float16])
		h100.Unary(t, "f32_to_e4m3.nosat", hilo.Convert[hilo.E4M3, float32], float32At)
		h100.Unary(t, "f32_to_e5m2.nosat", hilo.Convert[hilo.E5M2, float32], float32At)
		h100.Unary(t, "f32_to_e4m3.sat", hilo.ConvertSat[hilo.E4M3, float32], float32At)
		h100.Unary(t, "f32_to_e5m2.sat", hilo.ConvertSat[hilo.E5M2, float32], float32At)
		h100.Unary(t, "f16_to_i8.rz", func(dst []int8, src []hilo.Float16) { hilo.ToInt(dst, src, hilo.ToZero) }, truncate[hilo.Float16])
		h100.Unary(t, "f16_to_u8.rz", func(dst []uint8, src []hilo.Float16) { hilo.ToInt(dst, src, hilo.ToZero) }, truncate[hilo.Float16])
		digestInteger(t, "i16", truncate[int16])
		digestInteger(t, "u16", truncate[uint16])
		digestInteger(t, "i32", truncate[int32])
		digestInteger(t, "u32", truncate[uint32])
		digestInteger(t, "i64", h100.WideInt[int64])
		digestInteger(t, "u64", h100.WideInt[uint64])
		for op, f := range map[string]func(dst, a, b []float32){
			"fmax": hilo.FMax[float32], "fmin": hilo.FMin[float32], "max": hilo.Max[float32], "min": hilo.Min[float32],
			"fmax_ftz": func(dst, a, b []float32) { hilo.FMax3FTZ(dst, a, b, a) },
			"fmin_ftz": func(dst, a, b []float32) { hilo.FMin3FTZ(dst, a, a, b) },
		} {
			h100.Binary(t, "f32."+op, f, h100.Pair32)
		}
	})
}
