package explain

import (
	"math"
	"slices"
	"sync"

	"ptitrace/analyze"
)

// never is later than any time.
const never = math.MaxInt64

// list is items with their times.
type list[T any] struct {
	times []int64
	items []T
}

func (l *list[T]) add(time int64, item T) {
	l.times, l.items = append(l.times, time), append(l.items, item)
}

func (l *list[T]) clear() { l.times, l.items = l.times[:0], l.items[:0] }

// resize makes room for n items, which the caller fills.
func (l *list[T]) resize(n int) {
	l.times, l.items = slices.Grow(l.times[:0], n)[:n], slices.Grow(l.items[:0], n)[:n]
}

// sorter puts lists in time order, and keeps the order of equal times.
type sorter[T any] struct {
	analyze.Sorter
	rows  []int32
	spare list[T]
}

func (s *sorter[T]) sort(l *list[T]) {
	if slices.IsSorted(l.times) {
		return
	}
	n := len(l.times)
	s.rows = slices.Grow(s.rows[:0], n)[:n]
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	s.spare.resize(n)
	for i, row := range s.Sort(s.rows, l.times) {
		s.spare.times[i], s.spare.items[i] = l.times[row], l.items[row]
	}
	*l, s.spare = s.spare, *l
}

// stream merges the sorted lists that chunks give, as far as they are known to be complete.
type stream[T any] struct {
	parts  []part[T]
	merged list[T]
	// sort is what puts merged in order.
	sort  func(*list[T])
	spare sync.Pool
}

// part is a list and what has not been taken of it.
type part[T any] struct {
	whole *list[T]
	list[T]
}

// push takes over a sorted list's memory, and gives it other memory to fill.
func (s *stream[T]) push(l *list[T]) {
	if len(l.times) == 0 {
		return
	}
	kept, _ := s.spare.Get().(*list[T])
	if kept == nil {
		kept = new(list[T])
	}
	*kept, *l = *l, *kept
	l.clear()
	s.parts = append(s.parts, part[T]{kept, *kept})
}

// take removes the items before the horizon. They are valid until the next take or push.
func (s *stream[T]) take(horizon int64) (taken list[T]) {
	sources := 0
	for i := range s.parts {
		p := &s.parts[i]
		n, _ := slices.BinarySearch(p.times, horizon)
		if n == 0 {
			continue
		}
		head := list[T]{p.times[:n], p.items[:n]}
		p.times, p.items = p.times[n:], p.items[n:]
		if sources++; sources == 1 {
			taken = head
			continue
		}
		if sources == 2 {
			s.merged.times, s.merged.items = append(s.merged.times[:0], taken.times...), append(s.merged.items[:0], taken.items...)
		}
		s.merged.times, s.merged.items = append(s.merged.times, head.times...), append(s.merged.items, head.items...)
	}
	s.parts = slices.DeleteFunc(s.parts, func(p part[T]) bool {
		if len(p.times) == 0 {
			s.spare.Put(p.whole)
		}
		return len(p.times) == 0
	})
	if sources < 2 {
		return taken
	}
	s.sort(&s.merged)
	return s.merged
}
