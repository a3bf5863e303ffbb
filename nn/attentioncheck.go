package nn

import (
	"cmp"
	"math"
	"strconv"

	"github.com/hilo/hilo/internal/attention"
	"github.com/hilo/hilo/internal/check"
	"github.com/hilo/hilo/internal/dense"
	"github.com/hilo/hilo/internal/race"
)

// attentionCheck checks a call's arguments, and fills in their defaults.
type attentionCheck[W Weight] struct {
	attention.Call[W]
	function       string
	dst, logSumExp check.Region
}

func isSet(m *Matrix[float32]) bool { return m.Rows != 0 || m.Cols != 0 || len(m.Data) != 0 }

func (c *attentionCheck[W]) apartFromOutputs(inputs ...check.Region) {
	c.dst.Apart(c.function, inputs...)
	c.logSumExp.Apart(c.function, inputs...)
}

func (c *attentionCheck[W]) matricesAndOptions() {
	function, sums := c.function, &c.LogSumExp
	c.dst, c.logSumExp = dense.Destination(function, &c.Dst), dense.Region(function, "LogSumExp", sums)
	race.WriteRows(sums.Data, sums.Rows, sums.Cols, sums.Stride)
	c.dst.Apart(function, c.logSumExp)
	q, k, v := dense.Source(function, "q", &c.Q), dense.Region(function, "k", &c.K), dense.Region(function, "v", &c.V)
	c.apartFromOutputs(q, k, v, check.Slice("Sinks", c.Sinks))

	c.KVHeads = cmp.Or(c.KVHeads, c.Heads)
	if c.Heads <= 0 || c.KVHeads < 0 || c.Heads%c.KVHeads != 0 || c.Q.Cols%c.Heads != 0 {
		panic(check.Message(function, "Heads is ", c.Heads, " and KVHeads is ", c.KVHeads,
			", but Heads must be a positive multiple of KVHeads and divide q's ", c.Q.Cols, " columns"))
	}
	dim, valueDim := c.Q.Cols/c.Heads, c.V.Cols/c.KVHeads
	check.Shape(function, "k", c.K.Rows, c.K.Cols, c.K.Rows, c.KVHeads*dim)
	check.Shape(function, "v", c.V.Rows, c.V.Cols, c.K.Rows, c.KVHeads*valueDim)
	check.Shape(function, "dst", c.Dst.Rows, c.Dst.Cols, c.Q.Rows, c.Heads*valueDim)
	if isSet(sums) {
		check.Shape(function, "LogSumExp", sums.Rows, sums.Cols, c.Q.Rows, c.Heads)
	}
	if len(c.Sinks) > 0 {
		check.Length(function, "Sinks", len(c.Sinks), "Heads", c.Heads)
	}
	if len(c.HeadMasks) > 0 {
		check.Length(function, "HeadMasks", len(c.HeadMasks), "Heads", c.Heads)
	}
	c.mask("Mask", c.Mask)
	for _, m := range c.HeadMasks {
		c.mask("one of HeadMasks", m)
	}
	if c.Window < 0 {
		panic(check.Message(function, "Window is ", c.Window, " but must not be negative"))
	}
	if !(c.Softcap >= 0) {
		panic(check.Message(function, "Softcap is ", strconv.FormatFloat(float64(c.Softcap), 'g', -1, 32), " but must be 0 or positive"))
	}
	if c.Softcap > math.MaxFloat32 {
		c.Softcap = 0
	}
	c.Scale = cmp.Or(c.Scale, float32(1/math.Sqrt(float64(dim))))
}

func (c *attentionCheck[W]) mask(name string, m Matrix[float32]) {
	if !isSet(&m) {
		return
	}
	c.Masked = true
	c.apartFromOutputs(dense.Source(c.function, name, &m))
	if m.Rows != 1 || m.Cols != c.K.Rows {
		check.Shape(c.function, name, m.Rows, m.Cols, c.Q.Rows, c.K.Rows)
	}
}

// sequence checks the batch's sequence i.
func (c *attentionCheck[W]) sequence(i int) {
	s := &c.Batch[i]
	if s.Queries < 0 || s.Keys < 0 || c.Positional() && s.Queries > s.Keys {
		panic(check.Message(c.function, "batch[", i, "] has ", s.Queries, " queries and ", s.Keys,
			" keys, but neither may be negative, and Causal and Window need a key for each query"))
	}
	pages := countRanges(s.Keys, c.PageRows)
	if len(s.Pages) < pages {
		panic(check.Message(c.function, "batch[", i, "] has ", len(s.Pages), " pages of ", c.PageRows, " rows for ", s.Keys, " keys"))
	}
	if s.Queries == 0 {
		return
	}
	c.apartFromOutputs(check.Slice("Pages", s.Pages))
	first, _ := c.Seen(s, 0)
	whole, rest := c.K.Rows/c.PageRows, c.K.Rows%c.PageRows
	for j := first / c.PageRows; j < pages; j++ {
		page, used := int(s.Pages[j]), min(c.PageRows, s.Keys-j*c.PageRows)
		if page < 0 || page > whole || page == whole && used > rest {
			panic(check.Message(c.function, "batch[", i, "].Pages[", j, "] is ", page,
				", but pages have ", c.PageRows, " rows and k has ", c.K.Rows))
		}
		skipped := max(first-j*c.PageRows, 0)
		c.reportReads(page*c.PageRows+skipped, used-skipped)
	}
}

// reportReads names only the cache's rows that are read. A server may be writing the others.
func (c *attentionCheck[W]) reportReads(first, rows int) {
	race.ReadRows(c.K.Data[first*c.K.Stride:], rows, c.K.Cols, c.K.Stride)
	race.ReadRows(c.V.Data[first*c.V.Stride:], rows, c.V.Cols, c.V.Stride)
}
