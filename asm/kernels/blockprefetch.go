package kernels

import (
	"github.com/hilo/hilo/asm/isa"
	"github.com/hilo/hilo/internal/block"
	"github.com/hilo/hilo/internal/layout"
	"github.com/hilo/hilo/internal/scalar"
	"github.com/hilo/hilo/internal/tuning"
)

// A blockPrefetch asks for later weights while a kernel reads one block of a panel. Unlike the float kernels,
// the quantized ones do too much with each line for the CPU to run far ahead by itself.
type blockPrefetch struct {
	b           *isa.Builder
	runs, lines int // It asks for so many runs of so many cache lines.
	at          isa.Int
	run         int // where at points
}

// inOneRun asks for a later block of the same panel.
func inOneRun(b *isa.Builder, p *block.Panel) blockPrefetch {
	return blockPrefetch{b: b, runs: 1, lines: layout.CeilDiv(p.Head+p.Block, layout.CacheLine)}
}

// inRuns goes where scalar.BlockTiles.PlanPrefetches says. That costs a few instructions, which only a kernel that waits for memory repays.
func inRuns(b *isa.Builder, p *block.Panel) blockPrefetch {
	return blockPrefetch{b: b, runs: tuning.Streams, lines: scalar.RunLines(p)}
}

func (p *blockPrefetch) startBlock(firstPanel isa.Int) {
	if p.runs > 1 {
		p.at = p.b.Arg("Ahead").Add(firstPanel)
	}
}

func (p *blockPrefetch) startPanel(body isa.Int) {
	if p.run = 0; p.runs == 1 {
		p.at = p.b.Arg("Ahead").Add(body)
	}
}

// keepUp asks for the share that falls to one of the block's loads. A burst of prefetches would be slower.
func (p *blockPrefetch) keepUp(load, loads int) {
	all := p.runs * p.lines
	for line := load * all / loads; line < (load+1)*all/loads; line++ {
		if line/p.lines < p.run {
			panic("a block's planes are loaded out of order")
		}
		for ; p.run < line/p.lines; p.run++ {
			p.at.Inc(p.b.Arg("NextRun"))
		}
		p.at.PrefetchStream(line % p.lines * layout.CacheLine)
	}
}

func (p *blockPrefetch) endPanel() {
	if p.runs > 1 {
		p.at.Inc(p.b.Arg("NextFirstRun"))
	}
}
