package report

import (
	"maps"
	"math"
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// Most calls succeed and are short. A function that has been called hotAfter times therefore gets a plain counter
// for each duration below shortCall nanoseconds, unless mostHot others have them, and the counters are added to its
// histogram at the end. On recordings of 13 and 20 million calls, that saves 15% and 20% of a report's time.
const (
	shortCall = 4096
	hotAfter  = 2048
	mostHot   = 64
	// plainBlock bounds how far ahead of the counting the search for an error runs.
	plainBlock = 2048
)

// callSums sums calls by group, backend and function.
type callSums struct {
	run *analyze.Run
	// wanted is false if the report has no API timing. Only the calls in flight are then looked for.
	wanted bool
	groups *grouping
	tables map[callKey][]*callSum // each by function
	// unreturned holds the chunks that have calls in flight.
	unreturned map[chunkKey]bool
	// hot lists the sums that have counters. unfolded is the number of calls since
	// the counters were last emptied, and so bounds what any of them holds.
	hot      []*callSum
	unfolded int
}

type callKey struct {
	group   uint32
	backend format.Backend
}

type chunkKey struct {
	trace *analyze.Trace
	chunk int
}

type callSum struct {
	times              hist.Histogram
	errors, unreturned int64
	// short counts, by nanosecond, calls that are not yet in times.
	short []uint32
}

func newCallSums(run *analyze.Run, wanted bool, groups *grouping) *callSums {
	return &callSums{
		run: run, wanted: wanted, groups: groups,
		tables: map[callKey][]*callSum{}, unreturned: map[chunkKey]bool{},
	}
}

func (s *callSums) table(key callKey) []*callSum {
	if s.tables[key] == nil {
		s.tables[key] = make([]*callSum, len(s.run.Functions))
	}
	return s.tables[key]
}

func (s *callSums) add(b *scan.Calls) {
	if !s.wanted {
		if slices.Min(b.Duration) < 0 {
			s.unreturned[chunkKey{b.Trace, b.Chunk}] = true
		}
		return
	}
	for from := 0; from < b.Len(); {
		group, to := s.groups.ofCalls(b, from)
		for from < to {
			end := from + analyze.RunLength(b.Backend[from:to])
			s.addRun(s.table(callKey{group, b.Backend[from]}), b, from, end)
			from = end
		}
	}
}

// addRun adds calls that are all of one group and backend.
func (s *callSums) addRun(table []*callSum, b *scan.Calls, from, to int) {
	s.unfolded += to - from
	if s.unfolded > math.MaxInt32 {
		s.fold()
	}
	for from < to {
		// The calls up to plain succeeded and ran no callback, so each that is short takes one increment.
		plain := from
		if b.Status[from] == 0 && b.Nested[from] == 0 {
			plain += analyze.RunLength(b.Status[from:min(to, from+plainBlock)])
			plain = from + analyze.RunLength(b.Nested[from:plain])
		}
		for from < plain {
			from += countShort(table, b.Function[from:plain], b.Duration[from:plain])
			if from < plain {
				s.addOne(table, b, from)
				from++
			}
		}
		for ; from < to && (b.Status[from] != 0 || b.Nested[from] != 0); from++ {
			s.addOne(table, b, from)
		}
	}
}

// countShort counts calls until it meets one that has no counter, and returns how many.
func countShort(table []*callSum, functions []uint16, durations []int64) int {
	durations = durations[:len(functions)]
	for i, f := range functions {
		sum, d := table[f], uint64(durations[i])
		if sum == nil || d >= uint64(len(sum.short)) {
			return i
		}
		sum.short[d]++
	}
	return len(functions)
}

func (s *callSums) addOne(table []*callSum, b *scan.Calls, i int) {
	sum := table[b.Function[i]]
	if sum == nil {
		sum = new(callSum)
		table[b.Function[i]] = sum
	}
	if b.Duration[i] < 0 {
		sum.unreturned++
		s.unreturned[chunkKey{b.Trace, b.Chunk}] = true
		return
	}
	if s.run.Functions[b.Function[i]].IsError(b.Status[i]) {
		sum.errors++
	}
	sum.times.Add(b.Duration[i] - b.Nested[i])
	if sum.times.Count == hotAfter && len(s.hot) < mostHot {
		sum.short = make([]uint32, shortCall)
		s.hot = append(s.hot, sum)
	}
}

// fold moves the counters of short calls into the histograms.
func (s *callSums) fold() {
	for _, sum := range s.hot {
		for d, n := range sum.short {
			if n > 0 {
				sum.times.AddMany(int64(d), int64(n))
			}
		}
		clear(sum.short)
	}
	s.unfolded = 0
}

func (s *callSum) merge(other *callSum) {
	s.times.Merge(&other.times)
	s.errors += other.errors
	s.unreturned += other.unreturned
}

func (s *callSums) merge(other *callSums) {
	other.fold()
	maps.Copy(s.unreturned, other.unreturned)
	for key, theirs := range other.tables {
		ours := s.table(key)
		for f, sum := range theirs {
			if ours[f] == nil {
				ours[f] = sum
			} else if sum != nil {
				ours[f].merge(sum)
			}
		}
	}
}

func (s *callSums) rows() []APIRow {
	s.fold()
	rows := []APIRow{}
	for key, table := range s.tables {
		// Traces of two releases can describe one function differently.
		named := map[string]*callSum{}
		for f, sum := range table {
			name := s.run.Functions[f].Name
			switch {
			case sum == nil:
			case named[name] == nil:
				named[name] = sum
			default:
				named[name].merge(sum)
				table[f] = nil
			}
		}
		for f, sum := range table {
			if sum != nil {
				rows = append(rows, APIRow{
					Backend: key.backend.String(), Name: s.run.Functions[f].Name, API: s.run.Functions[f].API,
					Group: s.groups.ofAPIRow(key.group), Calls: sum.times.Count + sum.unreturned,
					Errors: sum.errors, Unreturned: sum.unreturned, Stats: statsOf(&sum.times), Times: &sum.times,
				})
			}
		}
	}
	return rows
}
