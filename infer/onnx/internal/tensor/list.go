package tensor

import "iter"

// A List is a container's items. It never changes, and nil is the empty one.
//
// It is a balanced (AVL) tree, and a new list shares most of its nodes with the one that it was made from. So a loop
// can insert or delete anywhere in logarithmic time, while earlier versions of its sequence stay as they were.
type List struct {
	left, right   *List
	item          *Tensor
	count, height int
	bytes         int64
}

// ItemOverhead is about the bytes that an item takes besides its elements.
const ItemOverhead = 256

// Footprint returns about the bytes that a tensor on the heap takes, or a container with all its items.
func (t *Tensor) Footprint() int {
	if t.Type.IsContainer() {
		return Int(t.Items.footprint() + ItemOverhead)
	}
	return t.Len()*t.Type.Size() + ItemOverhead
}

// ListOf returns those items.
func ListOf(items ...*Tensor) *List {
	if len(items) == 0 {
		return nil
	}
	middle := len(items) / 2
	return join(ListOf(items[:middle]...), items[middle], ListOf(items[middle+1:]...))
}

// Len counts the items.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return l.count
}

func (l *List) levels() int {
	if l == nil {
		return 0
	}
	return l.height
}

func (l *List) footprint() int64 {
	if l == nil {
		return 0
	}
	return l.bytes
}

// At returns item i, which must be there.
func (l *List) At(i int) *Tensor {
	switch before := l.left.Len(); {
	case i < before:
		return l.left.At(i)
	case i > before:
		return l.right.At(i - before - 1)
	}
	return l.item
}

// All yields the items in order.
func (l *List) All() iter.Seq[*Tensor] {
	return func(yield func(*Tensor) bool) { l.walk(yield) }
}

func (l *List) walk(yield func(*Tensor) bool) bool {
	return l == nil || l.left.walk(yield) && yield(l.item) && l.right.walk(yield)
}

// Insert returns the list in which item has the place i, from 0 to Len.
func (l *List) Insert(i int, item *Tensor) *List {
	if l == nil {
		return join(nil, item, nil)
	}
	before := l.left.Len()
	if i <= before {
		return balance(l.left.Insert(i, item), l.item, l.right)
	}
	return balance(l.left, l.item, l.right.Insert(i-before-1, item))
}

// Delete returns the list without item i, which must be there.
func (l *List) Delete(i int) *List {
	switch before := l.left.Len(); {
	case i < before:
		return balance(l.left.Delete(i), l.item, l.right)
	case i > before:
		return balance(l.left, l.item, l.right.Delete(i-before-1))
	case l.right == nil:
		return l.left
	}
	return balance(l.left, l.right.At(0), l.right.Delete(0))
}

func join(left *List, item *Tensor, right *List) *List {
	return &List{
		left: left, right: right, item: item,
		count:  left.Len() + 1 + right.Len(),
		height: max(left.levels(), right.levels()) + 1,
		bytes:  left.footprint() + int64(item.Footprint()) + right.footprint(),
	}
}

// balance is join for sides whose heights may differ by two. It rotates them until they differ by one at most.
func balance(left *List, item *Tensor, right *List) *List {
	switch {
	case left.levels() > right.levels()+1:
		if inner := left.right; inner.levels() > left.left.levels() {
			return join(join(left.left, left.item, inner.left), inner.item, join(inner.right, item, right))
		}
		return join(left.left, left.item, join(left.right, item, right))
	case right.levels() > left.levels()+1:
		if inner := right.left; inner.levels() > right.right.levels() {
			return join(join(left, item, inner.left), inner.item, join(inner.right, right.item, right.right))
		}
		return join(join(left, item, right.left), right.item, right.right)
	}
	return join(left, item, right)
}
