package isa

// NaNWatch finds the lanes in which any of some registers of native floats is NaN, with one
// comparison for several. Infs of both signs may raise a false alarm.
type NaNWatch struct {
	waiting []Vec
	seen    *Mask // On a NumberSieve, it is set where there was no NaN.
}

// See adds one register.
func (w *NaNWatch) See(x Vec) {
	together := 2
	if _, ok := x.b.machine.(NumberSieve); ok {
		together = 4 // On a Zen 5, a comparison into a mask costs more than an addition.
	}
	if w.waiting = append(w.waiting, x); len(w.waiting) == together {
		w.compare()
	}
}

func (w *NaNWatch) compare() {
	sum := func(v []Vec) Vec { return Concat(v...).FoldParts(func(lo, hi Vec) Vec { return lo.Add(hi) }) }
	x, y := sum(w.waiting[:(len(w.waiting)+1)/2]), sum(w.waiting[len(w.waiting)/2:]) // An odd one is in both.
	var seen Mask
	if sieve, ok := x.b.machine.(NumberSieve); ok {
		var within Reg
		if w.seen != nil {
			within = w.seen.parts[0]
		}
		seen = Mask{x, []Reg{sieve.BothNumbers(x.Type, x.part(0), y.part(0), within)}}
	} else if seen = x.Unordered(y); w.seen != nil {
		seen = seen.Or(*w.seen)
	}
	w.waiting, w.seen = nil, &seen
}

// Spoil returns v with a NaN in each lane where one was seen.
func (w *NaNWatch) Spoil(v Vec) Vec {
	if len(w.waiting) > 0 {
		w.compare()
	}
	if _, ok := v.b.machine.(NumberSieve); ok {
		return w.seen.Select(v, v.Bits(1<<v.Type.Bits()-1))
	}
	return v.Or(w.seen.Lanes())
}
