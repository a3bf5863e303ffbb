package integer

import (
	"math"

	"github.com/hilo/hilo"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/pages"
	"github.com/hilo/hilo/internal/pool"
	"github.com/hilo/hilo/internal/product"
	"github.com/hilo/hilo/internal/scalar"
)

// Right is the right side of a product, as its caller has it. Its quantization is for the tensor or for each output.
type Right struct {
	Codes
	Layout product.Layout
}

// Weights is a right side, packed or not yet. Each of its groups has In inputs and Out outputs of its own.
//
// A group's depth is cut into slabs, and a slab is panels side by side: see scalar.PanelHead.
type Weights struct {
	Out, In, groups int

	slabDepth, panelStride int
	sharedZero             bool  // All the outputs have one zero point,
	minusZero              int32 // whose unsigned form, negated, is this.

	data     []byte
	unpacked Right // if data is nil
}

// Unpacked returns weights that each task of a product packs for itself, a part at a time.
func Unpacked(r Right) Weights {
	w := Weights{Out: r.Rows, In: r.Cols, groups: 1, unpacked: r}
	if r.Layout == product.ByRows {
		w.Out, w.In = r.Cols, r.Rows
	}
	const unrolled = 16 // the depth that a tile's loop takes at a time
	slabs := (w.In-1)/scalar.DeepestBytes + 1
	w.slabDepth = layout.RoundUp(max((w.In-1)/slabs+1, 1), unrolled)
	w.panelStride = scalar.PanelHeadBytes + layout.CeilDiv(min(w.slabDepth, w.In), 4)*scalar.GroupBytes
	w.sharedZero, w.minusZero = len(r.zeros) == 1, -r.unsigned(r.zeros[0])
	return w
}

// slabs and panels count those of one group. Even weights with no inputs have a slab, for its scales.
func (w *Weights) slabs() int  { return (w.In-1)/w.slabDepth + 1 }
func (w *Weights) panels() int { return layout.CeilDiv(w.Out, layout.Panel) }

// depthOf returns the first input of a slab, and their number.
func (w *Weights) depthOf(slab int) (k, depth int) {
	return slab * w.slabDepth, min(w.slabDepth, w.In-slab*w.slabDepth)
}

// at returns the packed panels from a column on.
func (w *Weights) at(group, slab, col int) []byte {
	return w.data[((group*w.slabs()+slab)*w.panels()+col/layout.Panel)*w.panelStride:]
}

const (
	packedCols  = 128 // are packed at a time
	packingCost = 16  // the work of packing a byte
)

// Pack packs r, whose outputs are so many groups. It panics, in the name of the function, if that takes more bytes than an int counts.
func Pack(function string, p *pool.Pool, r Right, groups int) Weights {
	w := Unpacked(r)
	w.Out, w.groups = w.Out/groups, groups
	panels := math.Ceil(float64(w.Out)/layout.Panel) * float64(groups) * float64(w.slabs())
	if panels*float64(w.panelStride) > math.MaxInt/2 {
		panic(check.Message(function, "the packed form of ", r.Rows, " x ", r.Cols, " weights overflows an int"))
	}
	w.data = pages.Make[byte](p, groups*w.slabs()*w.panels()*w.panelStride)
	job, parts := packer{w}, groups*layout.CeilDiv(w.Out, packedCols)
	if !pool.ShareRows(p, &job, parts, 1, packingCost*float64(min(packedCols, w.Out))*float64(w.In)) {
		job.Take(0, parts)
	}
	w.unpacked = Right{}
	return w
}

type packer struct{ Weights }

// Take packs parts of up to packedCols outputs.
func (p *packer) Take(first, end int) {
	perGroup := layout.CeilDiv(p.Out, packedCols)
	for part := first; part < end; part++ {
		group, col := part/perGroup, part%perGroup*packedCols
		for slab := range p.slabs() {
			p.packPanels(p.at(group, slab, col), slab, group*p.Out+col, min(packedCols, p.Out-col))
		}
	}
}

// packPanels packs a slab's part of up to packedCols outputs. It fills the last group with weights that are 0 once flipped.
func (w *Weights) packPanels(dst []byte, slab, col, cols int) {
	r := &w.unpacked
	k, depth := w.depthOf(slab)
	switch {
	case depth == 0:
	case r.Layout == product.ByRows:
		r.interleave(dst, r.Data[k*r.Stride+col:], depth, cols, w.panelStride)
	default:
		r.transpose(dst, r.Data[col*r.Stride+k:], depth, cols, w.panelStride)
	}
	for first := 0; first < cols; first += layout.Panel {
		panel := dst[first/layout.Panel*w.panelStride:]
		head := scalar.HeadOf(panel)
		for j := range layout.Panel {
			output := col + min(first+j, cols-1)
			head.MinusZero[j], head.Scales[j] = -r.unsigned(r.zero(output)), r.scale(output)
			head.Sums[j] = int32(depth) * head.MinusZero[j]
		}
		settlePanel(panel, layout.CeilDiv(depth, 4), r.flip)
	}
}

// interleave copies weights that have a row for each input.
func (r *Right) interleave(dst, src []byte, depth, cols, panelStride int) {
	whole := depth / 4
	interleaveRows(dst, src, whole, cols, r.Stride, panelStride)
	if rest := depth % 4; rest > 0 {
		var last [4 * packedCols]byte
		fill(last[:], r.flip)
		copyRows(last[:], src[4*whole*r.Stride:], rest, cols, packedCols, r.Stride)
		interleaveRows(dst[whole*scalar.GroupBytes:], last[:], 1, cols, packedCols, panelStride)
	}
}

// transpose copies weights that have a row for each output. A group's four weights move as one word.
func (r *Right) transpose(dst, src []byte, depth, cols, panelStride int) {
	const stride = scalar.DeepestBytes / 4
	var words [layout.Panel * stride]uint32
	bytes, groups := hilo.View[byte](words[:]), layout.CeilDiv(depth, 4)
	for i := range layout.Panel {
		words[i*stride+groups-1] = uint32(r.flip) * 0x01010101
	}
	for first := 0; first < cols; first += layout.Panel {
		copyRows(bytes, src[first*r.Stride:], min(layout.Panel, cols-first), depth, 4*stride, r.Stride)
		panel := dst[first/layout.Panel*panelStride+scalar.PanelHeadBytes:][:groups*scalar.GroupBytes]
		hilo.Transpose(
			hilo.Matrix[uint32]{Rows: groups, Cols: layout.Panel, Data: hilo.View[uint32](panel)},
			hilo.Matrix[uint32]{Rows: layout.Panel, Cols: groups, Stride: stride, Data: words[:]})
	}
}
