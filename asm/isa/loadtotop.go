package isa

// TopLoader is a Machine that widens 16-bit elements to the top halves of 32-bit lanes more cheaply from memory than from a register.
type TopLoader interface{ LoadToTop(m Mem) Reg }

// LoadToTop is WidenToTop of as many U16 as fill one register, from element index on.
func (x Int) LoadToTop(index int) Vec {
	loader, ok := x.b.machine.(TopLoader)
	if !ok {
		return x.Load(index, x.b.Whole(U32, 1)).WidenToTop()
	}
	return Vec{b: x.b, Type: U32, per: x.b.Lanes(U32), parts: []Reg{loader.LoadToTop(x.at(index))}}
}
