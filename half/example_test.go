package half_test

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/hilo/hilo/half"
)

func Example() {
	a, b := half.FromFloat32[half.BFloat16](0.1), half.FromFloat32[half.BFloat16](3)
	fmt.Println(a, half.Mul(a, b), half.FMA(a, b, b), half.Exp(b), half.Lt(a, b))
	// Output: 0.100097656 0.30078125 3.296875 20.125 true
}

func ExampleFMax() {
	nan, two := half.NaN[half.Float16](), half.FromFloat32[half.Float16](2)
	fmt.Println(half.FMax(nan, two), half.Max(nan, two))
	// Output: 2 NaN
}

func ExampleFromFloat32Sat() {
	fmt.Println(half.FromFloat32[half.E4M3](500), half.FromFloat32Sat[half.E4M3](500))
	// Output: NaN 448
}

func ExampleRounding() {
	for mode := half.ToNearestEven; mode <= half.ToPositiveInf; mode++ {
		fmt.Println(mode, half.FromInt[half.Float16](-2051, mode), half.ToInt[int8](half.FromFloat32[half.Float16](2.5), mode))
	}
	// Output:
	// ToNearestEven -2052 2
	// ToZero -2050 2
	// ToNegativeInf -2052 2
	// ToPositiveInf -2050 3
}

func ExampleLargest() {
	fmt.Println(half.Largest[half.Float16](), half.Largest[half.E5M2](), half.Epsilon[half.BFloat16]())
	// Output: 65504 57344 0.0078125
}

func ExampleAtomicAdd() {
	histogram := make([]half.Float16, 3)
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() { half.AtomicAdd(&histogram[i%3], half.FromFloat32[half.Float16](0.5)) })
	}
	wg.Wait()
	fmt.Println(histogram)
	// Output: [2 1.5 1.5]
}

func ExampleE4M3_UnmarshalJSON() {
	var scales []half.E4M3
	err := json.Unmarshal([]byte("[0.3, -17, 448]"), &scales)
	fmt.Println(scales, err)
	// Output: [0.3125 -16 448] <nil>
}
