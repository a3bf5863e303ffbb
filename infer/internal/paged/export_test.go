package paged

import "fmt"

// Audit checks the book against itself and against all tables.
func (b *Book) Audit(tables ...*Table) error {
	users := map[*slot]int{}
	for _, t := range tables {
		for _, slots := range [][]*slot{t.pages[Full], t.pages[Sliding], {t.state, t.source}} {
			for _, s := range slots {
				users[s]++
			}
		}
		if t.state != nil && (t.state.published || t.state.users != 1) {
			return fmt.Errorf("a state that steps write to is shared: %+v", t.state)
		}
	}
	delete(users, nil)

	var inUse, taken int64
	var counts, published [kinds]int
	places := map[[2]int32]bool{}
	var wrong error
	count := func(s *slot, condition string, holds bool) {
		place := [2]int32{int32(s.kind), s.index}
		if !holds || places[place] || s.published && b.find(s.kind, s.text) != s {
			wrong = fmt.Errorf("a slot that is %s: %+v", condition, s)
		}
		places[place] = true
		counts[s.kind]++
		if s.published {
			published[s.kind]++
		}
		if condition != "bare" {
			taken += b.shelves[s.kind].slotBytes
		}
	}
	for s, n := range users {
		count(s, "in use", s.users == n && s.keptAt == nil && (n == 1 || s.published || s.kind == Recurrent))
		inUse += b.shelves[s.kind].slotBytes
	}
	for e := b.kept.Front(); e != nil; e = e.Next() {
		s := e.Value.(*slot)
		count(s, "kept", s.users == 0 && s.published && s.keptAt == e)
	}
	for kind, shelf := range b.shelves {
		for condition, slots := range map[string][]*slot{"blank": shelf.blank, "bare": shelf.bare} {
			for _, s := range slots {
				count(s, condition, s.users == 0 && !s.published && !s.lasting)
			}
		}
		if counts[kind] != int(shelf.count) || published[kind] != len(shelf.byText) {
			return fmt.Errorf("kind %d has %d slots and %d texts, but %d and %d were found",
				kind, shelf.count, len(shelf.byText), counts[kind], published[kind])
		}
	}
	if inUse != b.inUse || taken != b.taken || taken > b.budget {
		return fmt.Errorf("%d bytes are in use and %d taken, but the book says %d and %d, of %d", inUse, taken, b.inUse, b.taken, b.budget)
	}
	return wrong
}

// Memory returns the usable part of each kind's region.
func (s *Store) Memory() [][]byte { return s.data[:] }

// CopiesState reports whether t's next step starts with a copy of a snapshot.
func (t *Table) CopiesState() bool { return t.source != nil }
