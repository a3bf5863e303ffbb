package resize

import (
	"math"

	"github.com/hilo/hilo/internal/check"
)

// Coordinates is conv.Coordinates.
type Coordinates int

const (
	HalfPixel Coordinates = iota
	PyTorchHalfPixel
	SymmetricHalfPixel
	AlignCorners
	Asymmetric
)

// Method is conv.Interpolation.
type Method int

const (
	Linear Method = iota
	NearestHalfDown
	NearestHalfUp
	Floor
	Ceil
)

// Spec is conv.Scaling, as its caller wrote it.
type Spec struct {
	From, To int
	Scale    float32
}

// An Axis puts output i at the coordinate (i*slope + offset) / unit. That is exact in
// integers, so every architecture rounds a tie the same way, however long the axis is.
type Axis struct {
	From, To            int
	slope, offset, unit int64
}

// With these limits, no product of a size and one of a scale's terms reaches 2^62.
const (
	longest      = 1 << 30
	largestScale = 1 << 24
)

// Check panics unless s is sound. The zero Spec keeps one pixel.
func (s Spec) Check(function, name string, coordinates Coordinates) Axis {
	if s == (Spec{}) {
		s.From, s.To = 1, 1
	}
	if min(s.From, s.To) < 0 || max(s.From, s.To) > longest || s.From == 0 && s.To > 0 {
		panic(check.Message(function, name, " can't go from ", s.From, " pixels to ", s.To))
	}
	if s.Scale != 0 && !(s.Scale >= 1.0/largestScale && s.Scale <= largestScale) {
		panic(check.Message(function, name, ", from ", s.From, " pixels to ", s.To, ", has a Scale that is not from 2^-24 to 2^24"))
	}
	from, to := int64(s.From), int64(s.To)
	outputs, pixels := to, from // So many outputs lie on so many pixels.
	if s.Scale != 0 {
		outputs, pixels = fraction(s.Scale)
	}
	a := Axis{From: s.From, To: s.To, slope: 2 * pixels, unit: 2 * outputs}
	switch {
	case s.To == 0, s.To == 1 && (coordinates == PyTorchHalfPixel || coordinates == AlignCorners):
		a.slope, a.unit = 0, 1
	case coordinates == HalfPixel, coordinates == PyTorchHalfPixel:
		a.offset = pixels - outputs
	case coordinates == SymmetricHalfPixel:
		a.offset = (from-1)*outputs - (to-1)*pixels
	case coordinates == AlignCorners:
		a.slope, a.unit = from-1, to-1
	}
	return a
}

// fraction returns the first convergent of scale's continued fraction that rounds to it: 3/5 for 0.6.
// Both its terms are below 2^26.
func fraction(scale float32) (numerator, denominator int64) {
	mantissa, exponent := math.Frexp(float64(scale))
	a, b := int64(mantissa*(1<<25)), int64(1)<<(25-exponent)
	numerator, denominator = 1, 0
	lastNumerator, lastDenominator := int64(0), int64(1)
	for denominator == 0 || float32(float64(numerator)/float64(denominator)) != scale {
		whole := a / b
		a, b = b, a%b
		numerator, lastNumerator = whole*numerator+lastNumerator, numerator
		denominator, lastDenominator = whole*denominator+lastDenominator, denominator
	}
	return numerator, denominator
}

// nudge, added to a coordinate's numerator, makes rounding down round as the method does.
func (a *Axis) nudge(m Method) int64 {
	switch m {
	case NearestHalfDown:
		return (a.unit - 1) / 2
	case NearestHalfUp:
		return a.unit / 2
	case Ceil:
		return a.unit - 1
	}
	return 0
}

// weightless is the second weight of an output that lies on a pixel, and so has that pixel twice.
// It changes no value, while a weight of 0 would turn Inf into NaN.
const weightless = 0x1p-30

// locate fills in two places and two weights for each output from first on. Pixels lie stride apart.
func (a *Axis) locate(places []int, weights []float32, first, stride int, m Method) {
	numerator := int64(first)*a.slope + a.offset + a.nudge(m)
	pixel, rest := numerator/a.unit, numerator%a.unit
	if rest < 0 {
		pixel, rest = pixel-1, rest+a.unit
	}
	pixelStep, restStep := a.slope/a.unit, a.slope%a.unit
	unit, last, reciprocal := a.unit, int64(a.From-1), 1/float64(a.unit)
	weights = weights[:len(places)]
	for i := 0; i+1 < len(places); i += 2 {
		place := int(min(max(pixel, 0), last)) * stride
		if m == Linear && rest != 0 && uint64(pixel) < uint64(last) {
			places[i], places[i+1] = place, place+stride
			weights[i], weights[i+1] = float32(float64(unit-rest)*reciprocal), float32(float64(rest)*reciprocal)
		} else {
			places[i], places[i+1] = place, place
			weights[i], weights[i+1] = 1, weightless
		}
		pixel, rest = pixel+pixelStep, rest+restStep
		if rest >= unit {
			pixel, rest = pixel+1, rest-unit
		}
	}
}
