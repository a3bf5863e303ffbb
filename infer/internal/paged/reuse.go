package paged

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// This file decides where a later text can take over from an earlier one.
//
// That takes all full pages up to the place, the sliding pages of the window before it, and a snapshot of the state there.
// Full pages are all kept. Keeping the other two for every page would cost many times their memory, so they are kept only
// at checkpoints, which lie where the next text is likely to part from this one:
//
//   - A little before the prompt's end. A chat template may write an answer differently once it is history.
//   - Where the prompt parts from an earlier one, as after a system prompt. The next one may well part there too.
//   - At the text's end. Nobody knows beforehand where that is, so this checkpoint moves along with the text.

const (
	// snapshotPages is how far apart a text's snapshots are. A step reads and writes the whole state anyway,
	// so one more copy for every 32 tokens costs little.
	snapshotPages = 2
	// trailPages is how many sliding pages a text holds before its window, in case its last tokens don't come back.
	trailPages = snapshotPages
	// rememberedPrompts is how many earlier prompts a new one is compared with.
	rememberedPrompts = 64
)

// A digest identifies a text from its start to the end of a page, and so what the cache holds for that page.
// It is a cryptographic hash, so that nobody can make a text find another's pages.
type digest [sha256.Size]byte

// checkpoints are places in a text, counted in pages. 0 means none.
type checkpoints struct {
	prompted         bool // promptEnd and fork have been chosen.
	promptEnd, fork  int
	latest, previous int // of the snapshots
}

// Reuse moves t ahead as far as the cache already has the text. It leaves the last token
// to be computed, since the logits after it are not in the cache. The first call's tokens are the prompt.
func (b *Book) Reuse(t *Table, tokens []int) {
	t.addDigests(tokens)
	if place := b.furthest(t, (len(tokens)-1)/Rows); place*Rows > t.Filled {
		b.jump(t, place)
	}
	if !t.prompted && (b.has(Sliding) || b.has(Recurrent)) {
		b.chooseCheckpoints(t)
	}
}

func (t *Table) addDigests(tokens []int) {
	for page := len(t.digests); page < len(tokens)/Rows; page++ {
		var text [sha256.Size + 4*Rows]byte
		if page > 0 {
			copy(text[:], t.digests[page-1][:])
		}
		for i, token := range tokens[page*Rows:][:Rows] {
			binary.LittleEndian.PutUint32(text[sha256.Size+4*i:], uint32(token))
		}
		t.digests = append(t.digests, sha256.Sum256(text[:]))
	}
}

// furthest returns the last place, up to limit and after t's own, for which the cache has every kind of layer. Otherwise it returns 0.
func (b *Book) furthest(t *Table, limit int) int {
	best := 0
	unbroken := 0 // From this page on, no sliding page is missing.
	for page := t.Filled / Rows; page < limit; page++ {
		text, place := t.digests[page], page+1
		if b.has(Full) && b.find(Full, text) == nil {
			break
		}
		if b.has(Sliding) && b.find(Sliding, text) == nil {
			unbroken = place
		}
		hasWindow := unbroken <= b.shape.windowStart(place*Rows)
		if hasWindow && (!b.has(Recurrent) || b.find(Recurrent, text) != nil) {
			best = place
		}
	}
	return best
}

// jump moves t to a place that furthest has found.
func (b *Book) jump(t *Table, place int) {
	before := t.Filled
	t.Filled = place * Rows
	first := [...]int{Full: before / Rows, Sliding: max(before/Rows, b.trailStart(t.Filled))}
	for kind := range Recurrent {
		if !b.has(kind) {
			continue
		}
		t.pages[kind] = append(t.pages[kind], make([]*slot, max(place-len(t.pages[kind]), 0))...)
		for i := first[kind]; i < place; i++ {
			if s := b.find(kind, t.digests[i]); s != nil {
				b.replace(&t.pages[kind][i], s)
			} else {
				b.drop(&t.pages[kind][i]) // a page of the trail, which the text can do without
			}
		}
	}
	b.slide(t, before)
	if b.has(Recurrent) {
		b.replace(&t.source, b.find(Recurrent, t.digests[place-1]))
		b.retirePrevious(t)
		t.previous, t.latest = t.latest, place
	}
}

// trailStart returns the first sliding page that a text with that many tokens holds.
func (b *Book) trailStart(filled int) int {
	return b.shape.windowStart((filled/Rows - trailPages) * Rows)
}

func (b *Book) chooseCheckpoints(t *Table) {
	t.prompted = true
	t.promptEnd = max(len(t.digests)-1, 0)
	prompt, shared := t.digests[:t.promptEnd], 0
	for _, other := range b.prompts {
		// Two texts that have one digest in common have all before it in common.
		for shared < min(len(prompt), len(other)) && prompt[shared] == other[shared] {
			shared++
		}
	}
	if shared >= t.Filled/Rows+snapshotPages {
		t.fork = shared
	}
	if len(b.prompts) == rememberedPrompts {
		b.prompts = slices.Delete(b.prompts, 0, 1)
	}
	b.prompts = append(b.prompts, t.digests)
}

// Cut returns how many of the left tokens of its text t should take in a step with room for that many.
// A snapshot can only be taken between steps, so a model with a state ends them at checkpoints, and at whole pages.
func (b *Book) Cut(t *Table, left, room int) int {
	end := t.Filled + min(left, room, StepTokens)
	if !b.has(Recurrent) {
		return end - t.Filled
	}
	stops := [...]int{t.fork, t.promptEnd, 0}
	if end < t.Filled+left {
		stops[2] = end / Rows
	}
	for _, place := range stops {
		if place*Rows > t.Filled {
			end = min(end, place*Rows)
		}
	}
	return end - t.Filled
}

// checkpoint keeps what is due after a step, before which t had that many tokens.
func (b *Book) checkpoint(t *Table, before int) {
	here := t.Filled / Rows
	if here > t.latest {
		b.retirePrevious(t)
	}
	isDue := here == t.fork || here == t.promptEnd || here >= t.latest+snapshotPages
	if b.has(Recurrent) && t.Filled%Rows == 0 && isDue {
		b.snapshot(t)
	}
	for _, place := range [...]int{t.fork, t.promptEnd} {
		if place*Rows > before && place <= here {
			for page := place - 1; page >= b.shape.windowStart(place*Rows); page-- {
				b.preserve(Sliding, t.digests[page])
			}
			b.preserve(Recurrent, t.digests[place-1])
		}
	}
}

// snapshot publishes t's state, if there is room for the copy that t will go on with.
func (b *Book) snapshot(t *Table) {
	place := t.Filled / Rows
	if !b.fits(b.shelves[Recurrent].slotBytes) {
		return
	}
	b.publish(&t.state, t.digests[place-1])
	t.source = t.state
	t.state = b.take(Recurrent)
	t.previous, t.latest = t.latest, place
}

// retirePrevious forgets the snapshot before t's latest. That was there in case the text ended just after
// the latest, and came back without its last few tokens.
func (b *Book) retirePrevious(t *Table) {
	if t.previous == 0 {
		return
	}
	if s := b.find(Recurrent, t.digests[t.previous-1]); s != nil && !s.lasting {
		b.forget(s)
	}
	t.previous = 0
}

// preserveAtEnd renews what t's checkpoints need of one page, as t is released.
func (b *Book) preserveAtEnd(t *Table, page int) {
	if page >= t.Filled/Rows {
		return
	}
	text := t.digests[page]
	if page >= b.trailStart(t.Filled) {
		b.preserve(Sliding, text)
	}
	for _, place := range [...]int{t.fork, t.promptEnd, t.previous, t.latest} {
		if page < place && page >= b.shape.windowStart(place*Rows) {
			b.preserve(Sliding, text)
		}
		if page == place-1 {
			b.preserve(Recurrent, text)
		}
	}
}
