package infer

import (
	"fmt"

	"github.com/hilo/hilo/infer/internal/paged"
	"github.com/hilo/hilo/infer/internal/schedule"
)

var cacheKinds = map[string]paged.Kind{fullAttention: paged.Full, slidingAttention: paged.Sliding, linearAttention: paged.Recurrent}

// cacheShape is what the model keeps of each text.
func (c *decoderConfig) cacheShape(format paged.Format) paged.Shape {
	shape := paged.Shape{Format: format, Width: c.kvHeads * c.headDim}
	for layer := range c.layers {
		shape.Layers = append(shape.Layers, cacheKinds[c.layerType(layer)])
		if c.layerType(layer) == slidingAttention {
			shape.Window = c.window
		}
		if c.layerType(layer) == linearAttention {
			shape.State = c.recurrentState
		}
	}
	return shape
}

// spareStates is how many recurrent states the default budget has room for, beyond a full context:
// enough for two chats with their snapshots, or for eight more running requests.
const spareStates = 8

// sizeCache turns Options.CacheBytes into the cache's budget.
func sizeCache(shape paged.Shape, context int, limit int64) (int64, error) {
	text, spare := shape.TextBytes(context), spareStates*shape.StateBytes()
	if limit == 0 {
		const smallest, largest = 1 << 30, 33 << 27 // The largest is 32,768 tokens of a model such as Llama 3 8B.
		limit = min(max(text, smallest), largest) + spare
	}
	// A full step of full contexts is more than anything can use.
	budget := min(limit, shape.MostBytes(), schedule.StepParts*min(text+spare, shape.MostBytes()))
	if least := shape.TextBytes(paged.Rows); budget < least {
		return 0, fmt.Errorf("Options.CacheBytes is %d, and a text of %d tokens needs %d bytes", limit, paged.Rows, least)
	}
	return budget, nil
}
