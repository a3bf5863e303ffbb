package tokenizer

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// bpe is byte-level byte-pair encoding: a word starts as its bytes, and neighbours are merged in
// the order in which training learnt to merge them.
type bpe struct {
	splitter
	composes   bool       // to Unicode's NFC, before anything else
	wholeWords vocabulary // if a word that has an id is taken as it is
	byteIDs    [256]int   // -1 for a byte that the vocabulary lacks
	merges     map[[2]int]merged
	runeOf     [256]rune // the vocabulary spells each byte as a visible character
	byteOf     map[rune]byte
}

type merged struct{ rank, id int }

func newBPE(s *spec) (*bpe, error) {
	steps := cmp.Or(s.PreTokenizer.String(), "ByteLevel")
	splitting, ok := splittings[steps]
	switch m := &s.Model; {
	case !ok:
		return nil, fmt.Errorf("unsupported pre-tokenizer %q; only those of GPT-2, SmolLM, Qwen2 and Llama 3 work", steps)
	case s.Decoder.Type != "" && s.Decoder.Type != "ByteLevel":
		return nil, fmt.Errorf("unsupported decoder %q", s.Decoder.Type)
	case s.Normalizer.Type != "" && s.Normalizer.Type != "NFC":
		return nil, fmt.Errorf("unsupported normalizer %q", s.Normalizer.Type)
	case m.Continuation != "" || m.EndOfWord != "" || m.Dropout != 0 || m.ByteFallback || m.FuseUnknown && m.Unknown != "":
		return nil, errors.New("unsupported BPE options: continuing_subword_prefix, end_of_word_suffix, dropout, byte_fallback or fuse_unk")
	}
	b := &bpe{splitter: newSplitter(splitting), composes: s.Normalizer.Type == "NFC", merges: make(map[[2]int]merged, len(s.Model.Merges)), byteOf: map[rune]byte{}}
	if s.Model.IgnoreMerges {
		b.wholeWords = s.Model.Vocab
	}
	unknown, ok := s.Model.Vocab[s.Model.Unknown]
	if !ok {
		unknown = -1
	}
	spare := rune(256)
	for i := range b.byteIDs {
		r := rune(i)
		if r == ' ' || !unicode.IsPrint(r) {
			r, spare = spare, spare+1
		}
		b.runeOf[i], b.byteOf[r] = r, byte(i)
		if b.byteIDs[i], ok = s.Model.Vocab[string(r)]; !ok {
			b.byteIDs[i] = unknown
		}
	}
	for rank, m := range s.Model.Merges {
		left, hasLeft := s.Model.Vocab[m[0]]
		right, hasRight := s.Model.Vocab[m[1]]
		id, hasBoth := s.Model.Vocab[m[0]+m[1]]
		if !hasLeft || !hasRight || !hasBoth {
			return nil, fmt.Errorf("the merge %q is not in the vocabulary", m)
		}
		b.merges[[2]int{left, right}] = merged{rank, id}
	}
	return b, nil
}

func (b *bpe) encode(ids []int, text string) []int {
	if b.composes {
		text = norm.NFC.String(text)
	}
	b.eachWord(text, func(word string) {
		if id, ok := b.whole(word); ok {
			ids = append(ids, id)
		} else {
			ids = b.merge(ids, word)
		}
	})
	return ids
}

func (b *bpe) whole(word string) (id int, ok bool) {
	var spelt []byte
	for i := 0; i < len(word) && b.wholeWords != nil; i++ {
		spelt = utf8.AppendRune(spelt, b.runeOf[word[i]])
	}
	id, ok = b.wholeWords[string(spelt)]
	return id, ok
}

// A piece is a token of a word, in a linked list. One that was merged into its left neighbour has the id -1.
type piece struct{ id, previous, next int }

// merge keeps the possible merges in a heap, so that a long word takes n log n steps.
func (b *bpe) merge(ids []int, word string) []int {
	pieces := make([]piece, 0, len(word))
	for _, c := range []byte(word) {
		if id := b.byteIDs[c]; id >= 0 {
			pieces = append(pieces, piece{id, len(pieces) - 1, len(pieces) + 1})
		}
	}
	withNext := func(at int) (m merged, ok bool) {
		if at >= 0 && pieces[at].next < len(pieces) {
			m, ok = b.merges[[2]int{pieces[at].id, pieces[pieces[at].next].id}]
		}
		return m, ok
	}
	var queue mergeQueue
	offer := func(at int) {
		if m, ok := withNext(at); ok {
			heap.Push(&queue, candidate{m.rank, at})
		}
	}
	for at := range pieces {
		offer(at)
	}
	for len(queue) > 0 {
		best := heap.Pop(&queue).(candidate)
		m, ok := withNext(best.at)
		if !ok || m.rank != best.rank {
			continue // A neighbour has changed since.
		}
		left := &pieces[best.at]
		right := &pieces[left.next]
		if left.id, left.next, right.id = m.id, right.next, -1; left.next < len(pieces) {
			pieces[left.next].previous = best.at
		}
		offer(left.previous)
		offer(best.at)
	}
	for at := 0; at < len(pieces); at = pieces[at].next {
		ids = append(ids, pieces[at].id)
	}
	return ids
}

type candidate struct{ rank, at int }

// mergeQueue has the lowest rank first, and then the leftmost.
type mergeQueue []candidate

func (q mergeQueue) Len() int           { return len(q) }
func (q mergeQueue) Less(i, j int) bool { return cmp.Or(q[i].rank-q[j].rank, q[i].at-q[j].at) < 0 }
func (q mergeQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(c any)        { *q = append(*q, c.(candidate)) }

func (q *mergeQueue) Pop() (last any) {
	last, *q = (*q)[len(*q)-1], (*q)[:len(*q)-1]
	return last
}

func (b *bpe) decode(token string) string {
	var text []byte
	for _, r := range token {
		text = append(text, b.byteOf[r])
	}
	return string(text)
}
