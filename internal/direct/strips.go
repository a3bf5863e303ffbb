package direct

import (
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tier"
)

// lanes is the number of float32s in a register. The scalar twins take any number up to a panel.
func lanes() int {
	switch {
	case tier.Active.Has(tier.AVX512):
		return 16
	case tier.Active.Has(tier.NEON):
		return 4
	}
	return 8
}

// stripKind returns the best kernel, and the groups that it takes together. Narrow ones share a register if their
// outputs fit it, and the distance between their inputs does too. The whole registers that it reads must stay within a pixel.
func (s *Shape) stripKind() (kind scalar.StripKind, groups int) {
	if s.groupsPerPanel == 1 || s.groupIn == 0 {
		return scalar.OneGroup, 1
	}
	if s.groupIn == 4 && s.groupOut == 4 && s.Out%lanes() == 0 {
		return scalar.Fours, lanes() / 4
	}
	groups = min(lanes()/s.groupOut, (lanes()-1)/s.groupIn+1)
	if groups <= 1 || s.In < s.inputsRead() {
		return scalar.OneGroup, 1
	}
	return scalar.NarrowGroups, groups
}

// inputsRead is how many of a pixel's channels a strip of narrow groups reads.
func (s *Shape) inputsRead() int { return lanes() + s.groupIn - 1 }

// listStrips cuts the outputs of some panels, which lie so many elements apart. It returns the strips, in room.
func (s *Shape) listStrips(room []scalar.Strip, panels span, panelStride int) []scalar.Strip {
	kind, together := s.stripKind()
	outputs := span{s.firstOutput(panels.first), s.firstOutput(panels.end)}
	count := 0
	for col := outputs.first; col < outputs.end; count++ {
		group := col / s.groupOut
		panel, lane := s.place(group, col-group*s.groupOut)
		groups := min(together, s.groupsPerPanel-lane/s.groupOut)
		strip := &room[count]
		strip.Src, strip.Dst = group*s.groupIn*floatBytes, col*floatBytes
		strip.Weights = ((panel-panels.first)*panelStride + lane) * floatBytes
		strip.Cols = min((group+groups)*s.groupOut, outputs.end) - col
		if kind == scalar.NarrowGroups { // The last strips read from before their own channels.
			strip.Src = min(group*s.groupIn, s.In-s.inputsRead()) * floatBytes
		}
		if kind != scalar.OneGroup {
			s.listInputs(strip, group)
		}
		col += strip.Cols
	}
	return room[:count]
}

// listInputs fills in the Inputs of a strip that starts with that group.
func (s *Shape) listInputs(strip *scalar.Strip, group int) {
	clear(strip.Inputs[:])
	for col := 0; col < strip.Cols; col, group = col+s.groupOut, group+1 {
		for j := range s.groupOut {
			strip.Inputs[col+j] = int32(group*s.groupIn - strip.Src/floatBytes)
		}
	}
}

// tallestTile is lower for 24 or 40 columns on AVX2, where four rows can take the last three registers at once.
func (s *Shape) tallestTile() int {
	if lanes() == 8 && (s.groupOut/8 == 3 || s.groupOut/8 == 5) {
		return 4
	}
	return layout.TileRows
}
