package scan

import (
	"math/bits"
	"slices"
)

// Sorter is a stable radix sort of row numbers by their times. It reuses its memory.
type Sorter struct {
	all, spare []int32
	counts     [1 << maxDigit]int32
}

// maxDigit is the most bits that one pass sorts by, so that its counters stay in the first cache.
const maxDigit = 11

// Sort returns the rows in order of their times, in its own memory or theirs.
func (s *Sorter) Sort(rows []int32, times []int64) []int32 {
	if len(rows) == 0 {
		return rows
	}
	least, most := times[rows[0]], times[rows[0]]
	sorted := true
	for _, row := range rows {
		t := times[row]
		sorted = sorted && t >= most
		least, most = min(least, t), max(most, t)
	}
	if sorted {
		return rows
	}
	width := bits.Len64(uint64(most - least))
	passes := (width-1)/min(maxDigit, bits.Len(uint(len(rows)))) + 1
	digit := (width-1)/passes + 1
	s.spare = resize(s.spare, len(rows))
	into := s.spare
	for shift := 0; shift < width; shift += digit {
		s.pass(into, rows, times, least, shift, digit)
		rows, into = into, rows
	}
	return rows
}

// pass sorts the rows by one digit of their times less least: so many bits, from the bit shift up.
func (s *Sorter) pass(into, rows []int32, times []int64, least int64, shift, digit int) {
	mask := uint64(1<<digit-1) & (1<<maxDigit - 1)
	counts := &s.counts
	clear(counts[:mask+1])
	for _, row := range rows {
		counts[uint64(times[row]-least)>>(shift&63)&mask]++
	}
	var before int32
	for i, n := range counts[:mask+1] {
		counts[i] = before
		before += n
	}
	for _, row := range rows {
		at := &counts[uint64(times[row]-least)>>(shift&63)&mask]
		into[*at] = row
		*at++
	}
}

// Order returns the indexes of the times in order, in its own memory.
func (s *Sorter) Order(times []int64) []int32 {
	s.all = countUp(s.all, len(times))
	return s.Sort(s.all, times)
}

// BreakTies sorts each run of equal times among rows that are in order of their times.
func BreakTies(rows []int32, times []int64, compare func(a, b int32) int) {
	for len(rows) > 0 {
		tied := 1
		for tied < len(rows) && times[rows[tied]] == times[rows[0]] {
			tied++
		}
		if tied > 1 {
			slices.SortFunc(rows[:tied], compare)
		}
		rows = rows[tied:]
	}
}

// countUp returns the numbers from 0 to n-1.
func countUp(rows []int32, n int) []int32 {
	rows = resize(rows, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
