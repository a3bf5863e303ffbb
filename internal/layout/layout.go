// Package layout has the sizes that fix the order of sums or the place of data in memory, and helpers that round to them.
package layout

// Every tier shares these, since the same bits depend on it.
const (
	// Sums is the number of running sums in a dot product.
	Sums = 64
	// Panel is the number of columns that a matrix product stores side by side.
	Panel = 16
	// Group is the most panels that one tile of a product spans.
	Group = 4
	// TileRows is the most rows that a product's kernel takes.
	TileRows = 6
	// BlockRows is the most rows that a quantized product's kernel takes in one step.
	BlockRows = 4
	// Chunk is the number of elements that ArgFMax takes between two looks at its best.
	Chunk = 512
	// Points is how many points look for their nearest centroid together.
	Points = 256
	// HadamardBlock is the longest transform that stays in registers.
	HadamardBlock = 64
	// KeyBlock is the number of keys in one step of attention.
	KeyBlock = 128
	// DirectRows is the most queries that share one reading of attention's cache, where that isn't packed.
	DirectRows = 8
	// HeadStride is the distance between a few queries' rows in scratch: the widest head that is one chain, and a cache line.
	HeadStride = 256 + 16
)
