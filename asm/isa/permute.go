package isa

// An Order says, for each 32-bit lane of a register, which lane it is taken from.
type Order struct{ indices Vec }

// AsOrder prepares one register of I32 lane numbers. A machine that can't Permute them looks up their bytes.
func (v Vec) AsOrder() Order {
	if v.b.Has(Permute, F32) {
		return Order{v}
	}
	return Order{v.Mul(v.Bits(0x04040404)).Add(v.Bits(0x03020100))}
}

// Apply rearranges one register.
func (o Order) Apply(v Vec) Vec {
	if v.b.Has(Permute, F32) {
		return v.applyTo(F32, Permute, o.indices)
	}
	return v.applyTo(U8, LookUp, o.indices)
}

// SplatInFours returns a function that fills each four 32-bit lanes of a register with one of them. That is quicker than any Order.
func (b *Builder) SplatInFours(lane int) func(Vec) Multiplier {
	if b.Has(MulAddLane, F32) && b.Lanes(F32) == 4 {
		return func(v Vec) Multiplier { return v.Multiplier(lane) }
	}
	bytes := b.Bits(U32, 0x03020100+0x04040404*uint64(lane)).InRegister()
	return func(v Vec) Multiplier { return v.applyTo(U8, LookUp, bytes).Times }
}

// Times is a Multiplier with a factor for each lane.
func (v Vec) Times(w, c Vec) Vec { return w.MulAdd(v, c) }
