package tokenizer

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// A trie finds all the keys with which a text starts. A node's children lie side by side, in the order of their labels.
type trie struct {
	nodes  []node
	labels []byte     // by node: the byte that leads to it
	first  [256]int32 // the root's children, which are looked up most; 0 for none
}

type node struct {
	children int32 // the first; the next node's first ends them
	value    int32 // -1 if no key ends here
}

const root = 0

func newTrie(values map[string]int32) *trie {
	type entry struct {
		rest  string // of the key, below the node that holds the entry
		value int32
	}
	all := make([]entry, 0, len(values))
	for key, value := range values {
		all = append(all, entry{key, value})
	}
	slices.SortFunc(all, func(a, b entry) int { return strings.Compare(a.rest, b.rest) })

	t := &trie{labels: []byte{0}}
	// A level has, for each of its nodes, the entries below that node.
	for level, next := [][]entry{all}, [][]entry(nil); len(level) > 0; level, next = next, level[:0] {
		for _, below := range level {
			n := node{children: int32(len(t.labels)), value: -1}
			if len(below) > 0 && below[0].rest == "" {
				n.value, below = below[0].value, below[1:]
			}
			t.nodes = append(t.nodes, n)
			for len(below) > 0 {
				label, count := below[0].rest[0], 0
				for ; count < len(below) && below[count].rest[0] == label; count++ {
					below[count].rest = below[count].rest[1:]
				}
				t.labels = append(t.labels, label)
				next = append(next, below[:count])
				below = below[count:]
			}
		}
	}
	t.nodes = append(t.nodes, node{children: int32(len(t.labels))})
	for child := t.nodes[root].children; child < t.nodes[root+1].children; child++ {
		t.first[t.labels[child]] = child
	}
	return t
}

// child returns 0 if there is none.
func (t *trie) child(parent int32, label byte) int32 {
	if parent == root {
		return t.first[label]
	}
	first := t.nodes[parent].children
	at := bytes.IndexByte(t.labels[first:t.nodes[parent+1].children], label)
	if at < 0 {
		return 0
	}
	return first + int32(at)
}

// find returns the node that a path leads to from the root.
func (t *trie) find(path string) (at int32, ok bool) {
	for _, label := range []byte(path) {
		if at = t.child(at, label); at == 0 {
			return 0, false
		}
	}
	return at, true
}

// prefixes yields the length and the value of each start of text that leads from a node to a key, shortest first.
func (t *trie) prefixes(from int32, text []byte) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		at := from
		for i, label := range text {
			if at = t.child(at, label); at == 0 {
				return
			}
			if value := t.nodes[at].value; value >= 0 && !yield(i+1, value) {
				return
			}
		}
	}
}
