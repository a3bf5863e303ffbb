package infer

import (
	"cmp"

	"github.com/hilo/hilo/infer/internal/checkpoint"
	"github.com/hilo/hilo/infer/internal/schedule"
	"github.com/hilo/hilo/nn"
	"github.com/hilo/hilo/vmath"
)

// A decoder is a stack of blocks between a table of embeddings and an output layer. It never changes once it is loaded.
type decoder struct {
	*decoderConfig
	embeddings interface {
		Row(dst []float32, token int)
	}
	rotations []rotation // that of rope, and that of slidingRoPE if the model has one
	blocks    []decoderBlock
	finalNorm rmsNorm
	output    *nn.Packed
}

// A decoderBlock first mixes each token with those before it, and then works on each token alone.
type decoderBlock struct{ mixer, feedForward residual }

// A residual is x += residualScale * after(layer(before(x))). Most models have no norm after the layer.
type residual struct {
	before, after rmsNorm
	layer         sublayer
}

// A sublayer reads s.normed. It leaves its result in the matrix that s.target returns, as that says.
type sublayer interface {
	apply(s *step)
}

// prenorm is the usual block, with a norm before each of its layers.
func (f layerFile) prenorm(mixer, feedForward sublayer) decoderBlock {
	return decoderBlock{
		mixer:       residual{before: f.norm("input_layernorm", f.width), layer: mixer},
		feedForward: residual{before: f.norm("post_attention_layernorm", f.width), layer: feedForward},
	}
}

func (m *decoder) forward(s *step) error {
	s.eachRow(embedRow)
	for i := range m.blocks {
		if s.abandoned() {
			return schedule.ErrAbandoned
		}
		s.layer = i
		m.blocks[i].mixer.apply(s)
		s.dropSpentRows(activations{})
		if s.x.Rows == 0 {
			return nil
		}
		m.blocks[i].feedForward.apply(s)
	}
	m.finalNorm.apply(s.pool, s.normed, s.x)
	s.writeLogits()
	return nil
}

// embedRow sets a row of x to its token's embedding, and finds the angles of its position.
func embedRow(s *step, row int) {
	m, x := s.model, s.x.Row(row)
	m.embeddings.Row(x, s.tokens[row].id)
	if m.embeddingScale != 1 {
		vmath.MulScalar(x, x, float64(m.embeddingScale))
	}
	for i, r := range m.rotations {
		r.angles(s.angles[i].cos.Row(row), s.angles[i].sin.Row(row), s.tokens[row].position)
	}
}

func (r *residual) apply(s *step) {
	s.residual = r
	r.before.apply(s.pool, s.normed, s.x)
	r.layer.apply(s)
	if !s.addsDirectly() {
		s.eachRow(addUpdateRow)
	}
}

// addsDirectly reports whether the layer's last product can add itself to x, which saves a pass.
func (s *step) addsDirectly() bool { return s.residual.after.gain == nil && s.model.residualScale == 1 }

// target returns where a sublayer's result goes, and whether it is added to what is there.
func (s *step) target() (dst activations, accumulate bool) {
	if s.addsDirectly() {
		return s.x, true
	}
	return s.update.view(s.x.Rows, s.x.Cols), false
}

// project ends a sublayer with a product.
func (s *step) project(w checkpoint.Linear, x activations) {
	dst, accumulate := s.target()
	w.Apply(s.pool, dst, x, nn.LinearOptions{Accumulate: accumulate})
}

func addUpdateRow(s *step, row int) {
	x, update := s.x.Row(row), s.update.Row(row)
	if after := s.residual.after; after.gain != nil {
		nn.RMSNorm(update, update, after.gain, after.epsilon)
	}
	vmath.AddScaled(x, x, update, float64(s.model.residualScale))
}

// finishLogits takes the steps that some models have after their output layer.
func (m *decoder) finishLogits(logits []float32) {
	if divisor := m.logitDivisor * cmp.Or(m.logitCap, 1); divisor != 1 {
		vmath.DivScalar(logits, logits, float64(divisor))
	}
	if m.logitCap != 0 {
		vmath.Tanh(logits, logits)
		vmath.MulScalar(logits, logits, float64(m.logitCap))
	}
}

func loadDecoder(load *checkpoint.Loader, c *decoderConfig) (*decoder, error) {
	m, f := &decoder{decoderConfig: c}, newLayerFile(load, c)
	// Of tied tables a file may have either or both, and transformers uses what it finds.
	input, output := f.name("model.embed_tokens.weight"), f.name("lm_head.weight")
	if c.tied && !load.Has(output) {
		output = input
	}
	m.output = load.Table(output, c.vocabulary, c.width)
	m.embeddings = m.output
	if output != input && (load.Has(input) || !c.tied) {
		m.embeddings = load.Lookup(input, c.vocabulary, c.width)
	}
	for i := 0; i < c.layers && load.Err() == nil; i++ {
		m.blocks = append(m.blocks, c.loadBlock(f.layer(i)))
	}
	m.finalNorm = f.norm("model.norm", c.width)
	if err := load.Err(); err != nil { // No tensor may have vouched for the size of a head.
		return nil, err
	}

	m.rotations = []rotation{c.rope.rotation(c.rotaryDim)}
	m.rotations[0].divideAsStored(load)
	if c.slidingRoPE != (rope{}) {
		m.rotations = append(m.rotations, c.slidingRoPE.rotation(c.rotaryDim))
	}
	return m, load.Finish(c.spareTensors())
}
