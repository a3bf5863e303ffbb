package paged

// A Table lists the pages and the state of one text, whose tokens may only be added to. The zero value has none.
type Table struct {
	Filled int // the number of tokens that they account for

	// pages has the full and the sliding pages by their number in the text. The sliding ones that the text
	// has left behind are nil.
	pages [Recurrent][]*slot

	state *slot // the table's own, which the model updates
	// source is a snapshot that the next step first copies to state, or nil.
	// Since no step writes to a snapshot, one that fails spoils nothing that others can find.
	source *slot

	digests []digest // for each whole page of the text
	checkpoints
}

// A Book hands out pages and states. What nobody uses any more stays findable by its text
// until its memory is needed. A Book is for one goroutine at a time.
//
// For each step, a text goes through Reuse, Extend, Cut, Begin and Fill. If the step fails, Release takes the place of Fill.
type Book struct {
	ledger
	shape   Shape
	store   *Store
	prompts [][]digest // the most recent ones, the oldest first
}

// NewBook returns the book of a store, which may have only one.
func NewBook(store *Store) *Book {
	b := &Book{shape: store.shape, store: store}
	b.budget = store.budget
	for kind, size := range b.shape.slotBytes() {
		b.shelves[kind] = shelf{slotBytes: size, byText: map[digest]*slot{}}
	}
	return b
}

// CanGuess reports whether a [Span] may have Guesses.
func (b *Book) CanGuess() bool { return !b.has(Recurrent) }

// Bytes returns how much memory is in a table, and how much has been taken in all.
func (b *Book) Bytes() (inUse, taken int64) { return b.inUse, b.taken }

// Extend gives t what it needs for a text of that many tokens, if that leaves a page each for that many other texts.
// Otherwise it changes nothing. Sliding pages come only a step ahead, so call it before each step.
func (b *Book) Extend(t *Table, tokens, others int) bool {
	var want [Recurrent]int
	if b.has(Full) {
		want[Full] = PagesFor(tokens)
	}
	if b.has(Sliding) {
		want[Sliding] = min(PagesFor(tokens), b.trailStart(t.Filled)+b.shape.mostSliding())
	}
	var missing, spare int64
	for kind, pages := range t.pages {
		missing += int64(max(want[kind]-len(pages), 0)) * b.shelves[kind].slotBytes
		spare += int64(others) * b.shelves[kind].slotBytes
	}
	stateBytes := b.shelves[Recurrent].slotBytes
	if t.state == nil {
		missing += stateBytes
	}

	if missing > 0 && !b.fits(missing+spare) {
		// As a last resort, the text goes on in its snapshot, in place of a copy.
		if others > 0 || t.source == nil || t.source.users > 1 || !b.fits(missing-stateBytes) {
			return false
		}
		b.forget(t.source)
		b.drop(&t.state)
		t.state, t.source = t.source, nil
	}
	if t.state == nil && b.has(Recurrent) {
		t.state = b.take(Recurrent)
	}
	for kind := range t.pages {
		for len(t.pages[kind]) < want[kind] {
			t.pages[kind] = append(t.pages[kind], b.take(Kind(kind)))
		}
	}
	return true
}

// A Span is the next Count tokens of a text, which are one part of a step.
type Span struct {
	Table *Table
	Count int
	// Guesses is the number of tokens after those that the text may turn out not to have. Each is a part of its own.
	// A model with recurrent layers can have none, since a state can't be taken back.
	Guesses int
}

// Begin readies the store for a step. It may run beside [Book.Bytes].
func (b *Book) Begin(spans []Span) error {
	for len(b.vacated) > 0 {
		if err := b.store.vacate(pop(&b.vacated)); err != nil {
			return err
		}
	}
	for kind := range b.shelves {
		if err := b.store.grow(Kind(kind), int(b.shelves[kind].count)); err != nil {
			return err
		}
	}
	b.store.begin(spans)
	return nil
}

// Fill notes that t now holds all of tokens, and lets other texts find its whole pages.
func (b *Book) Fill(t *Table, tokens []int) {
	before := t.Filled
	t.Filled = len(tokens)
	t.addDigests(tokens)
	for _, pages := range t.pages {
		for i := before / Rows; i < min(t.Filled/Rows, len(pages)); i++ {
			b.publish(&pages[i], t.digests[i])
		}
	}
	b.drop(&t.source)
	b.checkpoint(t, before)
	b.slide(t, before)
}

// slide gives up the sliding pages that t has left behind since it had that many tokens.
// They are kept only for a checkpoint, so the next pages of a long text take their memory.
func (b *Book) slide(t *Table, before int) {
	pages := t.pages[Sliding]
	for i := b.trailStart(before); i < min(b.trailStart(t.Filled), len(pages)); i++ {
		if s := pages[i]; s != nil && s.users == 1 && !s.lasting {
			b.forget(s)
		}
		b.drop(&pages[i])
	}
}

// Release empties t, which may start over with the same text. It goes from the text's end to its start,
// which is then the order of forgetting: a prefix is of use without what follows it.
func (b *Book) Release(t *Table) {
	b.drop(&t.state)
	b.drop(&t.source)
	for i := max(len(t.pages[Full]), len(t.pages[Sliding]), t.Filled/Rows) - 1; i >= 0; i-- {
		for _, pages := range t.pages {
			if i < len(pages) {
				b.drop(&pages[i])
			}
		}
		b.preserveAtEnd(t, i)
	}
	t.pages = [...][]*slot{t.pages[Full][:0], t.pages[Sliding][:0]}
	t.Filled, t.latest, t.previous = 0, 0, 0
}
