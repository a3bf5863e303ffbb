package checkpoint

import (
	"runtime/debug"
	"slices"

	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/quant"
)

// plan finds the matrices of a stack, and chooses the format of each. Floats get quantized, unless that is zero.
func (l *Loader) plan(quantized quant.Format, cols int, parts ...Part) (tensors []tensor, formats []quant.Format) {
	elements, _ := quantized.Block()
	for _, part := range parts {
		t := l.find(part.Name, int64(part.Rows), int64(cols))
		format := t.format
		if cols%elements != 0 {
			l.Unquantized = append(l.Unquantized, part.Name)
		} else if quantized != 0 {
			format = quantized
		}
		tensors, formats = append(tensors, t), append(formats, format)
	}
	// Floats stack with no other format, and float32 holds every other exactly.
	isMixed := slices.ContainsFunc(formats, func(f quant.Format) bool { return f != formats[0] })
	if isMixed && slices.ContainsFunc(formats, isFloat) {
		formats = slices.Repeat([]quant.Format{quant.F32}, len(formats))
	}
	return tensors, formats
}

// pack stacks matrices that take the same cols inputs, so that one nn.Linear applies them all.
func (l *Loader) pack(quantized quant.Format, cols int, parts ...Part) *nn.Packed {
	tensors, formats := l.plan(quantized, cols, parts...)
	var total int64
	for i := 0; i < len(tensors) && l.err == nil; i++ {
		total += sizeOf(formats[i], tensors[i].len())
	}
	if total > int64(len(l.staging)) {
		l.staging = l.allocate(total)
	}
	if l.err != nil {
		return nil
	}
	matrices, free := make([]quant.Matrix, len(tensors)), l.staging
	for i, t := range tensors {
		size := sizeOf(formats[i], t.len())
		matrices[i] = quant.Matrix{Format: formats[i], Rows: parts[i].Rows, Cols: cols, Data: free[:size]}
		free = free[size:]
		l.read(matrices[i].Data, t, formats[i])
	}
	if l.err != nil {
		return nil
	}
	return nn.PackQuantized(matrices...)
}

// Table packs a matrix of embeddings that is multiplied by too. That is far larger than a layer's, so its buffer isn't kept.
func (l *Loader) Table(name string, rows, cols int) *nn.Packed {
	table := l.pack(l.tableFormat(), cols, Part{name, rows})
	if len(l.staging) > 4<<20 {
		l.staging = nil
		debug.FreeOSMemory()
	}
	return table
}
