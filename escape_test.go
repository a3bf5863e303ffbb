package hilo_test

import (
	"encoding/binary"
	"testing"

	"github.com/hilo/hilo"
	kt "github.com/hilo/hilo/internal/kerneltest"
)

func TestArgumentsStayOnTheStack(t *testing.T) {
	kt.NoAllocation(t, func() {
		var dst, x [40]float32
		var h [40]hilo.Float16
		var ints [40]int
		var raw [81]byte
		hilo.FMax(dst[:], x[:], x[:])
		hilo.Min3(h[:], h[:], h[:], h[:])
		hilo.FMinScalar(h[:], h[:], 2)
		hilo.FMax3FTZ(dst[:], x[:], x[:], x[:])
		hilo.Clamp(dst[:], x[:], 0, 1)
		dst[hilo.ArgMax(h[:])] = hilo.ReduceFMax(x[:]) + hilo.ReduceAbsMax(x[:])
		m := hilo.Matrix[float32]{Rows: 5, Cols: 8, Data: x[:]}
		hilo.RowFMax(dst[:5], m)
		hilo.ColMin(dst[:2], m.Slice(1, 4, 2, 4))
		hilo.Prefetch(m.Row(1))
		hilo.Convert(h[:], x[:])
		hilo.ConvertSat(h[:], x[:])
		hilo.ConvertRound(h[:], x[:], hilo.ToZero)
		hilo.ToInt(ints[:], h[:], hilo.ToZero)
		hilo.FromInt(h[:], ints[:], hilo.ToZero)
		hilo.Encode[hilo.BFloat16](raw[1:], x[:], binary.BigEndian)
		hilo.Decode[hilo.BFloat16](dst[:], raw[:80], binary.LittleEndian)
		hilo.CopyStreaming(dst[:], hilo.View[float32](x[:]))
	})
}
