package half_test

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/hilo/hilo/half"
	"github.com/hilo/hilo/internal/h100"
)

//go:embed testdata/ml_dtypes.txt
var mlDtypes string

func TestAgreesWithMLDtypes(t *testing.T) {
	testAgainstMLDtypes[half.Float16](t, "Float16")
	testAgainstMLDtypes[half.BFloat16](t, "BFloat16")
	testAgainstMLDtypes[half.E4M3](t, "E4M3")
	testAgainstMLDtypes[half.E5M2](t, "E5M2")
}

func testAgainstMLDtypes[T half.Narrow](t *testing.T, target string) {
	for _, source := range []struct {
		name  string
		count int
		value func(bits int) float64
	}{
		{"Float16", 1 << 16, func(b int) float64 { return half.ToFloat64(half.Float16(b)) }},
		{"BFloat16", 1 << 16, func(b int) float64 { return half.ToFloat64(half.BFloat16(b)) }},
		{"E4M3", 1 << 8, func(b int) float64 { return half.ToFloat64(half.E4M3(b)) }},
		{"E5M2", 1 << 8, func(b int) float64 { return half.ToFloat64(half.E5M2(b)) }},
		{"int16", 1 << 16, func(b int) float64 { return float64(int16(b)) }},
		{"uint16", 1 << 16, func(b int) float64 { return float64(b) }},
	} {
		var results []byte
		for b := range source.count {
			results = binary.LittleEndian.AppendUint16(results, uint16(h100.Narrow(half.FromFloat64[T](source.value(b)))))
		}
		row := fmt.Sprintf("%s %s %08x", source.name, target, crc32.ChecksumIEEE(results))
		if !strings.Contains(mlDtypes, "\n"+row) {
			t.Errorf("the recording has no row %q", row)
		}
	}
}
