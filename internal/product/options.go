package product

import (
	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/activation"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/race"
)

// Options has the fields of nn.LinearOptions, which this package can't name.
type Options[A ~int] = struct {
	Bias          []float32
	Accumulate    bool
	Activation    A
	Residual      hilo.Matrix[float32]
	Slope, Offset float32
	Min, Max      float32
}

// CheckOptions returns the epilogue of an nn.LinearOptions. It panics, in the name of the function, unless they suit dst.
func CheckOptions[A ~int](function string, dst hilo.Matrix[float32], o Options[A]) (e Epilogue[float32]) {
	if o.Bias != nil {
		check.Length(function, "Bias", len(o.Bias), "dst.Cols", dst.Cols)
		if check.Meet(dst.Data, o.Bias) {
			dense.Region(function, "dst", &dst).Apart(function, check.Slice("Bias", o.Bias))
		}
		race.Read(o.Bias)
		e.Bias = o.Bias
	}
	if r := &o.Residual; r.Data != nil || r.Rows != 0 || r.Cols != 0 {
		dense.Region(function, "dst", &dst).SameOrApart(function, dense.Source(function, "Residual", r))
		check.Shape(function, "Residual", r.Rows, r.Cols, dst.Rows, dst.Cols)
		e.Residual, e.ResidualStride = r.Data, r.Stride
	}
	if kind := activation.Kind(o.Activation); kind != activation.None {
		if kind < 0 || kind >= activation.Kinds {
			panic(check.Message(function, "unknown Activation ", int(kind)))
		}
		e.Activation = activation.New(kind, activation.Parameters{Slope: o.Slope, Offset: o.Offset, Min: o.Min, Max: o.Max})
	}
	e.Accumulate = o.Accumulate
	return e
}
