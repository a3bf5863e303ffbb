package gguf

import "github.com/hilo/hilo/quant"

// A block is the unit in which a format stores elements.
type block struct {
	name            string
	elements, bytes int
}

// otherFormats has ggml's formats that package quant lacks. A file that uses them can still be listed and copied.
var otherFormats = map[quant.Format]block{
	15: {"Q8_K", 256, 292},
	16: {"IQ2_XXS", 256, 66},
	17: {"IQ2_XS", 256, 74},
	18: {"IQ3_XXS", 256, 98},
	19: {"IQ1_S", 256, 50},
	21: {"IQ3_S", 256, 110},
	22: {"IQ2_S", 256, 82},
	24: {"I8", 1, 1},
	25: {"I16", 1, 2},
	26: {"I32", 1, 4},
	27: {"I64", 1, 8},
	28: {"F64", 1, 8},
	29: {"IQ1_M", 256, 56},
	34: {"TQ1_0", 256, 54},
	35: {"TQ2_0", 256, 66},
	40: {"NVFP4", 64, 36},
	41: {"Q1_0", 128, 18},
}

func blockOf(f quant.Format) block {
	if elements, bytes := f.Block(); elements > 0 {
		return block{f.String(), elements, bytes}
	}
	return otherFormats[f]
}

// FormatName returns the format's name, such as "IQ2_XS", whether or not package quant has it.
func (t Tensor) FormatName() string { return blockOf(t.Format).name }
