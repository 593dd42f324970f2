package scan

import "ptitrace/analyze"

// selection applies a filter to chunks and to their rows.
type selection analyze.Selection

// needs returns the columns that deciding on a chunk's rows takes.
func (s *selection) needs(j *job) (columns Columns) {
	if j.from < s.Since || j.to >= s.Until {
		columns |= Time
	}
	if s.Threads != nil {
		columns |= Threads
	}
	if s.Kernels != nil && j.namesKernels() {
		columns |= Kernels
	}
	if s.Functions != nil && j.namesKernels() {
		columns |= Functions
	}
	return columns
}

// keep returns those of the rows that pass the tests on these columns.
func (s *selection) keep(rows []int32, b Batch, tests Columns) []int32 {
	k := b.keys()
	if tests&Time != 0 {
		n := 0
		for _, row := range rows {
			if t := k.time[row]; s.Since <= t && t < s.Until {
				rows[n], n = row, n+1
			}
		}
		rows = rows[:n]
	}
	if tests&Threads != 0 {
		rows = keepMarked(rows, k.thread, s.Threads)
	}
	if tests&Kernels != 0 {
		rows = keepMarked(rows, k.kernel, s.Kernels)
	}
	if tests&Functions != 0 {
		rows = keepMarked(rows, k.function, s.Functions)
	}
	return rows
}

func keepMarked[T uint16 | uint32](rows []int32, column []T, marked []bool) []int32 {
	n := 0
	for _, row := range rows {
		if marked[column[row]] {
			rows[n], n = row, n+1
		}
	}
	return rows[:n]
}
