package paged

import "container/list"

// A slot is the place of one page or one state. It is in one of four conditions:
//
//   - in use: a table has it
//   - kept: no table has it, but it can be found by its text
//   - blank: it has memory, and nothing worth keeping
//   - bare: it has no memory, since another kind needed that
type slot struct {
	kind  Kind
	index int32 // in its kind's region
	users int

	published bool // It can be found by its text, and so is never written to.
	lasting   bool // It is part of a checkpoint that stays when the text moves on.
	text      digest
	keptAt    *list.Element
}

// A shelf has the slots of one kind.
type shelf struct {
	slotBytes   int64
	count       int32 // of those that were ever handed out
	blank, bare []*slot
	byText      map[digest]*slot
}

// A ledger hands out slots of all kinds from one budget.
type ledger struct {
	budget, taken, inUse int64 // Each is at most the one before. Every slot that isn't bare counts as taken.
	shelves              [kinds]shelf
	kept                 list.List // of *slot, the longest unused first
	vacated              []*slot   // They have become bare, and the store has yet to give their memory back.
}

// has reports whether the model has layers of that kind.
func (l *ledger) has(kind Kind) bool { return l.shelves[kind].slotBytes > 0 }

// fits reports whether that many more bytes can be put to use.
func (l *ledger) fits(bytes int64) bool { return bytes <= l.budget-l.inUse }

// find returns the published slot with that text, or nil.
func (l *ledger) find(kind Kind, text digest) *slot { return l.shelves[kind].byText[text] }

// take returns a slot to write to, which must fit. It prefers one that has memory already,
// and forgets a text only when there is no other way.
func (l *ledger) take(kind Kind) *slot {
	shelf := &l.shelves[kind]
	for len(shelf.blank) == 0 && l.taken+shelf.slotBytes > l.budget {
		if !l.vacateBlank() {
			l.forget(l.kept.Front().Value.(*slot))
		}
	}
	if len(shelf.blank) > 0 {
		return l.use(pop(&shelf.blank))
	}
	l.taken += shelf.slotBytes
	if len(shelf.bare) > 0 {
		return l.use(pop(&shelf.bare))
	}
	shelf.count++
	return l.use(&slot{kind: kind, index: shelf.count - 1})
}

// vacateBlank makes a blank slot of any kind bare, and reports whether there was one.
func (l *ledger) vacateBlank() bool {
	for kind := range l.shelves {
		if shelf := &l.shelves[kind]; len(shelf.blank) > 0 {
			s := pop(&shelf.blank)
			shelf.bare, l.vacated = append(shelf.bare, s), append(l.vacated, s)
			l.taken -= shelf.slotBytes
			return true
		}
	}
	return false
}

func pop(slots *[]*slot) *slot {
	last := len(*slots) - 1
	s := (*slots)[last]
	*slots = (*slots)[:last]
	return s
}

// use adds a user to s, and returns it.
func (l *ledger) use(s *slot) *slot {
	if s.keptAt != nil {
		l.kept.Remove(s.keptAt)
		s.keptAt = nil
	}
	if s.users == 0 {
		l.inUse += l.shelves[s.kind].slotBytes
	}
	s.users++
	return s
}

// drop takes a user from the slot in a place, if there is one, and empties the place.
func (l *ledger) drop(place **slot) {
	s := *place
	if s == nil {
		return
	}
	*place = nil
	s.users--
	if s.users > 0 {
		return
	}
	shelf := &l.shelves[s.kind]
	l.inUse -= shelf.slotBytes
	if s.published {
		s.keptAt = l.kept.PushBack(s)
	} else {
		shelf.blank = append(shelf.blank, s)
	}
}

// replace puts a published slot in a place, instead of any that is there.
func (l *ledger) replace(place **slot, s *slot) {
	l.use(s)
	l.drop(place)
	*place = s
}

// publish lets others find the slot in a place. If another has that text already, it has the same bits, and takes the place.
func (l *ledger) publish(place **slot, text digest) {
	s := *place
	if twin := l.find(s.kind, text); twin != nil {
		l.replace(place, twin)
		return
	}
	s.published, s.text = true, text
	l.shelves[s.kind].byText[text] = s
}

// forget undoes publish. The slot becomes blank once it has no user.
func (l *ledger) forget(s *slot) {
	l.use(s)
	if s.published {
		delete(l.shelves[s.kind].byText, s.text)
	}
	s.published, s.lasting = false, false
	l.drop(&s)
}

// preserve makes the slot with that text, if there is one, lasting, and the last to be forgotten.
func (l *ledger) preserve(kind Kind, text digest) {
	if s := l.find(kind, text); s != nil {
		l.use(s).lasting = true
		l.drop(&s)
	}
}
