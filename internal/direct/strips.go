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

// groupsPerStrip is above 1 if narrow groups can share a register. Their outputs must fit it, and so must
// the distance between their inputs. The kernel reads whole registers, which must stay within a pixel.
func (s *Shape) groupsPerStrip() int {
	if s.groupsPerPanel == 1 || s.groupIn == 0 || s.In < lanes()+s.groupIn-1 {
		return 1
	}
	return max(min(lanes()/s.groupOut, (lanes()-1)/s.groupIn+1), 1)
}

// listStrips cuts the outputs of some panels, which lie so many elements apart. It returns the strips, in room.
func (s *Shape) listStrips(room []scalar.Strip, panels span, panelStride int) []scalar.Strip {
	together, outputs := s.groupsPerStrip(), span{s.firstOutput(panels.first), s.firstOutput(panels.end)}
	count := 0
	for col := outputs.first; col < outputs.end; count++ {
		group := col / s.groupOut
		panel, lane := s.place(group, col-group*s.groupOut)
		groups := min(together, s.groupsPerPanel-lane/s.groupOut)
		strip := &room[count]
		strip.Src, strip.Dst = group*s.groupIn*floatBytes, col*floatBytes
		strip.Weights = ((panel-panels.first)*panelStride + lane) * floatBytes
		strip.Cols = min((group+groups)*s.groupOut, outputs.end) - col
		if together > 1 {
			s.listInputs(strip, group)
		}
		col += strip.Cols
	}
	return room[:count]
}

// listInputs fills in the Inputs of a strip that starts with that group. The last strips read from before their own channels.
func (s *Shape) listInputs(strip *scalar.Strip, group int) {
	first := min(group*s.groupIn, s.In-(lanes()+s.groupIn-1))
	strip.Src, strip.Inputs = first*floatBytes, [layout.Panel]int32{}
	for col := 0; col < strip.Cols; col, group = col+s.groupOut, group+1 {
		for j := range s.groupOut {
			strip.Inputs[col+j] = int32(group*s.groupIn - first)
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
