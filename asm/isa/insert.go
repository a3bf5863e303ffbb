package isa

// BitInserter is a Machine that can shift one register's bytes into another's.
type BitInserter interface {
	// InsertRight keeps the top count bits of each byte of top, and fills the rest with the top bits of below.
	InsertRight(top, below Reg, count int) Reg
}

// InsertsBits reports whether the machine is a [BitInserter]. Such a one shifts bytes too.
func (b *Builder) InsertsBits() bool {
	_, ok := b.machine.(BitInserter)
	return ok
}

// InsertRight is that of a [BitInserter], with v on top.
func (v Vec) InsertRight(below Vec, count int) Vec {
	return v.combine([]any{below}, func(r []Reg) Reg { return v.b.machine.(BitInserter).InsertRight(r[0], r[1], count) })
}
