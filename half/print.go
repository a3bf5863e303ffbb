package half

import (
	"fmt"
	"strconv"
	"strings"
)

// String returns x as fmt prints a float32.
func (x BFloat16) String() string { return decimal(x) }

// String returns x as fmt prints a float32.
func (x E4M3) String() string { return decimal(x) }

// String returns x as fmt prints a float32.
func (x E5M2) String() string { return decimal(x) }

// Format prints x as a float32, or its bits for %b, %d, %o, %x, %X and %#v.
func (x BFloat16) Format(f fmt.State, verb rune) { printWith(f, verb, x) }

// Format prints x as a float32, or its bits for %b, %d, %o, %x, %X and %#v.
func (x E4M3) Format(f fmt.State, verb rune) { printWith(f, verb, x) }

// Format prints x as a float32, or its bits for %b, %d, %o, %x, %X and %#v.
func (x E5M2) Format(f fmt.State, verb rune) { printWith(f, verb, x) }

func decimal[T Narrow](x T) string { return strconv.FormatFloat(ToFloat64(x), 'g', -1, 32) }

func printWith[T Narrow](f fmt.State, verb rune, x T) {
	var value any = ToFloat32(x)
	switch {
	case strings.ContainsRune("bdoxX", verb) || verb == 'v' && f.Flag('#'):
		value = uint16(x)
	case verb == 's' || verb == 'q':
		value = decimal(x)
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}
