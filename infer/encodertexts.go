package infer

import (
	"context"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hilo/hilo/nn"
)

// windowTexts is how many of a call's texts are held as tokens at a time, for each worker.
const windowTexts = 256

// encodeAll hands the result for each of count texts to keep. prepare makes a text's passage.
// The caller has entered the lifetime.
func (e *encoder) encodeAll(ctx context.Context, count int, prepare func(int) (passage, error), keep func(int, []float32)) (err error) {
	defer e.life.CatchClosedPool(&err)
	window := windowTexts * e.life.Pool.Workers()
	passages := make([]passage, min(window, count))
	// A bad text is reported before the work starts. That costs little: tokenizing is a hundredth of the work.
	for first := 0; first < count && count > window; first += window {
		if err := e.prepareWindow(ctx, passages[:min(window, count-first)], first, prepare); err != nil {
			return err
		}
	}
	for first := 0; first < count; first += window {
		passages = passages[:min(window, count-first)]
		if err := e.prepareWindow(ctx, passages, first, prepare); err != nil {
			return err
		}
		if err := e.batcher.run(ctx, passages); err != nil {
			return err
		}
		for i, p := range passages {
			if norm := float64(nn.Norm(p.result)); math.IsNaN(norm) || math.IsInf(norm, 0) {
				return fmt.Errorf("%s gives a result that is not finite, so its weights are damaged", e.name)
			}
			keep(first+i, p.result)
		}
	}
	return nil
}

// prepareWindow fills passages from text first on. Its error is that of the first bad text.
func (e *encoder) prepareWindow(ctx context.Context, passages []passage, first int, prepare func(i int) (passage, error)) error {
	errs := make([]error, len(passages))
	e.life.Pool.For(len(passages), 16, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			passages[i], errs[i] = prepare(first + i)
		}
	})
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// enter starts a call, which must end with life.Leave unless there is an error.
func (e *encoder) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return e.life.Enter()
}

// tokenize returns the ids of a text, with none added around them. Of a text with far more tokens than the model
// reads it takes only the two ends, one of which truncation keeps. So a huge text costs little time and memory.
func (e *encoder) tokenize(ctx context.Context, text string) ([]int, error) {
	// The tokens next to a cut may be wrong, so an end must have many to spare.
	enough := 2*e.maxTokens + 64
	for size := 16 * enough; size < len(text)/4; size *= 2 {
		head, err := e.tokenizeWhole(ctx, text[:runeStart(text, size)])
		if err != nil {
			return nil, err
		}
		tail, err := e.tokenizeWhole(ctx, text[runeStart(text, len(text)-size):])
		if err != nil {
			return nil, err
		}
		if min(len(head), len(tail)) >= enough {
			return slices.Concat(head[:enough], tail[len(tail)-enough:]), nil
		}
	}
	return e.tokenizeWhole(ctx, text)
}

func (e *encoder) tokenizeWhole(ctx context.Context, text string) ([]int, error) {
	if e.life.IsClosing() {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return e.tokenizer.EncodeBare(text)
}

// runeStart moves i back to the start of its character.
func runeStart(text string, i int) int {
	for back := 0; back < utf8.UTFMax-1 && i > 0 && i < len(text) && !utf8.RuneStart(text[i]); back++ {
		i--
	}
	return i
}
