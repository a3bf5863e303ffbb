package check

// SinCos is [Elementwise] for the two results of that function, which must not overlap each other.
func SinCos[T any](function string, sin, cos, x []T) {
	Length(function, "sin", len(sin), "len(x)", len(x))
	Length(function, "cos", len(cos), "len(x)", len(x))
	var problem string
	switch {
	case Misfit(sin, x):
		problem = "sin overlaps x in part"
	case Misfit(cos, x):
		problem = "cos overlaps x in part"
	case Meet(sin, cos):
		problem = "sin overlaps cos"
	default:
		return
	}
	panic(Message(function, problem, "; each has ", len(x), " elements"))
}
