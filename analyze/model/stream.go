package model

import (
	"slices"

	"ptitrace/analyze/scan"
)

// List is items with their times.
type List[T any] struct {
	Times []int64
	Items []T
}

// Add appends an item.
func (l *List[T]) Add(time int64, item T) {
	if len(l.Times) == cap(l.Times) {
		l.Grow(len(l.Times) + 1) // append would grow it more slowly, and copy it many times over
	}
	l.Times = append(l.Times, time)
	l.Items = append(l.Items, item)
}

// Append appends another list's items.
func (l *List[T]) Append(more List[T]) {
	l.Times, l.Items = append(l.Times, more.Times...), append(l.Items, more.Items...)
}

// Slice returns a part of the list, in the same memory.
func (l *List[T]) Slice(from, to int) List[T] { return List[T]{l.Times[from:to], l.Items[from:to]} }

// merge adds a sorted list's items to a sorted list, after those of equal times.
func (l *List[T]) merge(more List[T]) {
	// Mostly only the end of one overlaps the start of the other, so it works backwards from there.
	a := len(l.Times) - 1
	b, _ := slices.BinarySearch(more.Times, l.Times[a])
	l.Append(more)
	for times, items := l.Times, l.Items; b > 0; {
		if a >= 0 && times[a] > more.Times[b-1] {
			times[a+b], items[a+b] = times[a], items[a]
			a--
		} else {
			times[a+b], items[a+b] = more.Times[b-1], more.Items[b-1]
			b--
		}
	}
}

// Clear removes all items.
func (l *List[T]) Clear() { l.Times, l.Items = l.Times[:0], l.Items[:0] }

// Grow makes room for n more items.
func (l *List[T]) Grow(n int) { l.Times, l.Items = slices.Grow(l.Times, n), slices.Grow(l.Items, n) }

// Resize makes room for n items, which the caller fills.
func (l *List[T]) Resize(n int) {
	l.Times, l.Items = slices.Grow(l.Times[:0], n)[:n], slices.Grow(l.Items[:0], n)[:n]
}

// Sorter sorts lists, reusing its memory.
type Sorter[T any] struct {
	sorter scan.Sorter
	spare  List[T]
}

// Sort puts a list in time order, and keeps the order of equal times.
func (s *Sorter[T]) Sort(l *List[T]) {
	if slices.IsSorted(l.Times) {
		return
	}
	s.spare.Resize(len(l.Times))
	for i, row := range s.sorter.Order(l.Times) {
		s.spare.Times[i], s.spare.Items[i] = l.Times[row], l.Items[row]
	}
	*l, s.spare = s.spare, *l
}

// Stream puts in time order what the stages of a scan make of their batches. Each stage fills and sorts a
// List in parallel with the others, and pushes it in its turn. What lies before the turn's horizon can then be taken.
type Stream[T any] struct {
	parts  []part[T]
	merged List[T]
	// spare is the memory of the parts that were used up.
	spare []List[T]
}

// part is a list, of which the first items have been taken.
type part[T any] struct {
	List[T]
	taken int
}

// Push takes over a sorted list's memory, and leaves it empty.
func (s *Stream[T]) Push(l *List[T]) {
	if len(l.Times) == 0 {
		return
	}
	s.parts = append(s.parts, part[T]{List: *l})
	*l = List[T]{}
	if last := len(s.spare) - 1; last >= 0 {
		*l, s.spare = s.spare[last], s.spare[:last]
		l.Clear()
	}
}

// Take removes the items before the horizon. They are valid until the next Take or Push.
func (s *Stream[T]) Take(horizon int64) (taken List[T]) {
	sources := 0
	for i := range s.parts {
		p := &s.parts[i]
		n, _ := slices.BinarySearch(p.Times[p.taken:], horizon)
		if n == 0 {
			continue
		}
		head := p.Slice(p.taken, p.taken+n)
		p.taken += n
		sources++
		if sources == 1 {
			taken = head
			continue
		}
		if sources == 2 {
			s.merged.Clear()
			s.merged.Append(taken)
		}
		s.merged.merge(head)
		taken = s.merged
	}
	s.parts = slices.DeleteFunc(s.parts, func(p part[T]) bool {
		if p.taken == len(p.Times) {
			s.spare = append(s.spare, p.List)
		}
		return p.taken == len(p.Times)
	})
	return taken
}
