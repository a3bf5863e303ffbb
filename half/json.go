package half

import (
	"errors"
	"math"
	"strconv"
)

// MarshalJSON returns x as a number. JSON has no NaN or Inf: they are errors.
func (x BFloat16) MarshalJSON() ([]byte, error) { return marshal(x) }

// MarshalJSON returns x as a number. JSON has no NaN: it is an error.
func (x E4M3) MarshalJSON() ([]byte, error) { return marshal(x) }

// MarshalJSON returns x as a number. JSON has no NaN or Inf: they are errors.
func (x E5M2) MarshalJSON() ([]byte, error) { return marshal(x) }

// UnmarshalJSON sets x to a number, rounded once to nearest even. It leaves x
// alone on null, and on an error: overflow, or any other kind of value.
func (x *BFloat16) UnmarshalJSON(data []byte) error { return unmarshal(x, "BFloat16", string(data)) }

// UnmarshalJSON sets x to a number, rounded once to nearest even. It leaves x
// alone on null, and on an error: overflow, or any other kind of value.
func (x *E4M3) UnmarshalJSON(data []byte) error { return unmarshal(x, "E4M3", string(data)) }

// UnmarshalJSON sets x to a number, rounded once to nearest even. It leaves x
// alone on null, and on an error: overflow, or any other kind of value.
func (x *E5M2) UnmarshalJSON(data []byte) error { return unmarshal(x, "E5M2", string(data)) }

func finite[T Narrow](x T) bool { return !IsNaN(x) && !IsInf(x, 0) }

func marshal[T Narrow](x T) ([]byte, error) {
	if !finite(x) {
		return nil, errors.New("half: JSON has no number for " + decimal(x))
	}
	return []byte(decimal(x)), nil
}

func unmarshal[T Narrow](x *T, name, text string) error {
	if text == "null" {
		return nil
	}
	wide, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) || !onlyDecimal(text) {
		return errors.New("half: cannot unmarshal " + text + " into " + name + ": not a number")
	}
	// Parsing may itself have rounded the text onto a tie.
	inward, outward := FromFloat64[T](math.Nextafter(wide, 0)), FromFloat64[T](math.Nextafter(wide, 2*wide))
	rounded := FromFloat64[T](wide)
	if inward != outward {
		switch order := compareMagnitudes(text, wide); {
		case order < 0:
			rounded = inward
		case order > 0:
			rounded = outward
		}
	}
	if !finite(rounded) {
		return errors.New("half: cannot unmarshal " + text + " into " + name + ": out of range")
	}
	*x = rounded
	return nil
}

// onlyDecimal rules out what ParseFloat accepts beside decimals: NaN, Inf, hexadecimal.
func onlyDecimal(text string) bool {
	for _, c := range text {
		if (c < '0' || c > '9') && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return false
		}
	}
	return true
}

// compareMagnitudes returns the sign of |text| - |x|, where text parses to x
// and x is next to a tie of a narrow type.
func compareMagnitudes(text string, x float64) int {
	const allDigits = 200 // enough for any float64 above 2^-140
	a, b := significantDigits(text), significantDigits(strconv.FormatFloat(x, 'e', allDigits, 64))
	switch {
	case a == b:
		return 0
	case a[0] == '9' && b[0] == '1': // 99.99... against 100
		return -1
	case a < b:
		return -1
	}
	return 1
}

// significantDigits returns a decimal's digits from the first nonzero to the last.
func significantDigits(text string) string {
	var digits []byte
	end := 0
	for _, c := range []byte(text) {
		switch {
		case c == 'e' || c == 'E':
			return string(digits[:end])
		case c > '0' && c <= '9':
			digits = append(digits, c)
			end = len(digits)
		case c == '0' && end > 0:
			digits = append(digits, c)
		}
	}
	return string(digits[:end])
}
