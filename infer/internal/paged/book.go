// Package paged keeps a decoder's keys and values in pages, which texts with a common prefix share.
// A [Book] says whose each page is, and a [Store] holds what is in them.
//
// The idea is from Kwon et al., "Efficient Memory Management for Large Language Model Serving with PagedAttention".
package paged

import (
	"container/list"
	"slices"
)

// Rows is the number of tokens in a page. Attention takes keys 16 at a time, so smaller pages would slow it down.
const Rows = 16

// PagesFor returns how many pages that many tokens take.
func PagesFor(tokens int) int { return (tokens + Rows - 1) / Rows }

// A Table lists one text's pages. The zero value has none.
type Table struct {
	Pages  []int32
	Filled int // the number of tokens whose keys and values are in them

	published int // how many of the pages, from the first on, other texts can find
}

// A Book hands out pages. A full page that nobody uses any more stays findable by its text
// until its place is needed. A Book is for one goroutine at a time.
type Book struct {
	capacity, inUse int
	pages           []page  // those that were ever handed out
	blank           []int32 // unused pages with nothing worth keeping
	kept            list.List
	byText          map[text]int32
}

type page struct {
	users     int
	published bool
	text      text
	keptAt    *list.Element // its place in Book.kept, which has the longest unused page first
}

// A text identifies a page's content, which depends on its own tokens and on all before them.
type text struct {
	before int32 // the page that holds those, or -1
	tokens [Rows]int32
}

// NewBook returns a book of that many pages.
func NewBook(capacity int) *Book { return &Book{capacity: capacity, byText: map[text]int32{}} }

// InUse returns how many pages are in a table.
func (b *Book) InUse() int { return b.inUse }

// Extend gives t pages for that many tokens in all, if that leaves the spare ones available. Otherwise it changes nothing.
func (b *Book) Extend(t *Table, tokens, spare int) bool {
	missing := PagesFor(tokens) - len(t.Pages)
	if missing > 0 && missing+spare > b.capacity-b.inUse {
		return false
	}
	for range missing {
		id := b.findBlank()
		b.use(id)
		t.Pages = append(t.Pages, id)
	}
	return true
}

// Reuse gives t the pages that already hold a prefix of tokens. It leaves the last token
// to be computed, since the logits after it are not in the cache.
func (b *Book) Reuse(t *Table, tokens []int) {
	for (t.published+1)*Rows < len(tokens) {
		id, found := b.byText[t.nextText(tokens)]
		if !found {
			return
		}
		b.share(t, id)
		t.Filled = max(t.Filled, t.published*Rows)
	}
}

// Fill notes that t now holds all of tokens, and lets other texts find its full pages.
func (b *Book) Fill(t *Table, tokens []int) {
	t.Filled = len(tokens)
	for (t.published+1)*Rows <= len(tokens) {
		next := t.nextText(tokens)
		if twin, found := b.byText[next]; found {
			b.share(t, twin) // It has the same bits.
			continue
		}
		id := t.Pages[t.published]
		b.byText[next] = id
		b.pages[id].published, b.pages[id].text = true, next
		t.published++
	}
}

// Release empties t. Its last page goes first, so a page is always overwritten before the one that its text refers to.
func (b *Book) Release(t *Table) {
	for _, id := range slices.Backward(t.Pages) {
		b.drop(id)
	}
	*t = Table{Pages: t.Pages[:0]}
}

// nextText is the text of the first page that t hasn't published.
func (t *Table) nextText(tokens []int) text {
	next := text{before: -1}
	if t.published > 0 {
		next.before = t.Pages[t.published-1]
	}
	for i, token := range tokens[t.published*Rows:][:Rows] {
		next.tokens[i] = int32(token)
	}
	return next
}

// share makes a published page the next of t's, in place of any that t has there.
func (b *Book) share(t *Table, id int32) {
	if t.published == len(t.Pages) {
		t.Pages = append(t.Pages, id)
	} else {
		b.drop(t.Pages[t.published])
		t.Pages[t.published] = id
	}
	b.use(id)
	t.published++
}

// findBlank prefers a page that has had memory before, and forgets a prefix only when there is no other.
func (b *Book) findBlank() int32 {
	if last := len(b.blank) - 1; last >= 0 {
		id := b.blank[last]
		b.blank = b.blank[:last]
		return id
	}
	if len(b.pages) < b.capacity {
		b.pages = append(b.pages, page{})
		return int32(len(b.pages) - 1)
	}
	id := b.kept.Remove(b.kept.Front()).(int32)
	delete(b.byText, b.pages[id].text)
	b.pages[id] = page{}
	return id
}

func (b *Book) use(id int32) {
	p := &b.pages[id]
	if p.keptAt != nil {
		b.kept.Remove(p.keptAt)
		p.keptAt = nil
	}
	if p.users == 0 {
		b.inUse++
	}
	p.users++
}

func (b *Book) drop(id int32) {
	p := &b.pages[id]
	p.users--
	if p.users > 0 {
		return
	}
	b.inUse--
	if p.published {
		p.keptAt = b.kept.PushBack(id)
	} else {
		b.blank = append(b.blank, id)
	}
}
