package report

import (
	"maps"
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/hist"
	"ptitrace/format"
)

// callSums sums calls by group, backend and function.
type callSums struct {
	run    *analyze.Run
	wanted bool
	groups *grouping
	tables map[callKey][]*callSum // each by function
	// unreturned holds the chunks that have calls in flight.
	unreturned map[chunkKey]bool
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
}

func newCallSums(run *analyze.Run, wanted bool, groups *grouping) *callSums {
	return &callSums{run, wanted, groups, map[callKey][]*callSum{}, map[chunkKey]bool{}}
}

func (s *callSums) table(key callKey) []*callSum {
	if s.tables[key] == nil {
		s.tables[key] = make([]*callSum, len(s.run.Functions))
	}
	return s.tables[key]
}

func (s *callSums) add(b *analyze.Calls) {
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

func (s *callSums) addRun(table []*callSum, b *analyze.Calls, from, to int) {
	functions := b.Function[from:to]
	n := len(functions)
	durations, nested, statuses := b.Duration[from:][:n], b.Nested[from:][:n], b.Status[from:][:n]
	for i, f := range functions {
		sum := table[f]
		if sum == nil {
			sum = new(callSum)
			table[f] = sum
		}
		if durations[i] < 0 {
			sum.unreturned++
			s.unreturned[chunkKey{b.Trace, b.Chunk}] = true
			continue
		}
		if format.IsError(statuses[i]) {
			sum.errors++
		}
		sum.times.Add(durations[i] - nested[i])
	}
}

func (s *callSum) merge(other *callSum) {
	s.times.Merge(&other.times)
	s.errors, s.unreturned = s.errors+other.errors, s.unreturned+other.unreturned
}

func (s *callSums) merge(other *callSums) {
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
	rows := []APIRow{}
	for key, table := range s.tables {
		// Traces of two releases can describe one function differently.
		named := map[string]*callSum{}
		for f, sum := range table {
			if name := s.run.Functions[f].Name; sum != nil && named[name] != nil {
				named[name].merge(sum)
				table[f] = nil
			} else if sum != nil {
				named[name] = sum
			}
		}
		for f, sum := range table {
			if sum != nil {
				rows = append(rows, APIRow{
					Backend: key.backend.String(), Name: s.run.Functions[f].Name, API: s.run.Functions[f].API,
					Group: s.groups.group(key.group, false), Calls: sum.times.Count + sum.unreturned,
					Errors: sum.errors, Unreturned: sum.unreturned, Stats: statsOf(&sum.times),
				})
			}
		}
	}
	return rows
}
