// Floats calls Linear on float weights, so that a test can see what the linker keeps.
package main

import "github.com/hilo/hilo/nn"

func main() {
	m := func() nn.Matrix[float32] { return nn.Matrix[float32]{Rows: 1, Cols: 1, Data: []float32{2}} }
	dst := m()
	nn.Linear(nil, dst, m(), nn.Pack(m()), nn.LinearOptions{})
	println(dst.Data[0])
}
