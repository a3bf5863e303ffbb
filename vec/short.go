package vec

import "strconv"

// shortSlice is the panic of a load or a store. Building its message only when
// it is printed keeps those functions small enough to inline.
type shortSlice struct {
	function   string
	has, needs int
}

func (e shortSlice) Error() string {
	return "vec." + e.function + ": the slice has " + strconv.Itoa(e.has) + " elements, but the vector has " + strconv.Itoa(e.needs)
}
