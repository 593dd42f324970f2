package replay

import (
	"fmt"
	"slices"
	"time"
)

// Summary gathers results into a row for each kernel, shape and device.
type Summary struct {
	Rows []*Row
	rows map[string]*Row
}

// Row sums the launches of one kernel with one shape.
type Row struct {
	Kernel, Device string
	Global, Local  []uint64
	Launches       int
	// Verdicts counts the launches by their verdict.
	Verdicts [NotReplayed + 1]int
	// Problems has a line for each of the first few launches that differed or
	// were not replayed, and Unlisted counts the rest.
	Problems []string
	Unlisted int

	times   []time.Duration
	lastErr string
}

// Add takes in one result.
func (s *Summary) Add(r Result) {
	c := r.Capture
	key := fmt.Sprintf("%q %q %v %v", c.Kernel, r.Device, c.Global, c.Local)
	row := s.rows[key]
	if row == nil {
		if s.rows == nil {
			s.rows = map[string]*Row{}
		}
		row = &Row{Kernel: c.Kernel, Device: r.Device, Global: c.Global, Local: c.Local}
		s.rows[key], s.Rows = row, append(s.Rows, row)
	}
	row.Launches++
	row.Verdicts[r.Verdict]++
	row.times = append(row.times, r.Times...)

	const listed = 3
	switch troubled := row.Verdicts[Different] + row.Verdicts[NotReplayed]; {
	case r.Verdict < Different:
	case troubled-row.Unlisted > listed, r.Err != nil && r.Err.Error() == row.lastErr:
		row.Unlisted++
	case r.Err != nil:
		row.lastErr = r.Err.Error()
		row.Problems = append(row.Problems, c.Label()+": not replayed: "+row.lastErr)
	default:
		for _, difference := range r.Differences {
			row.Problems = append(row.Problems, c.Label()+": "+difference)
		}
	}
}

// Count returns how many launches had a verdict.
func (s *Summary) Count(v Verdict) (n int) {
	for _, row := range s.Rows {
		n += row.Verdicts[v]
	}
	return n
}

// Times returns the number of timed runs and, if there were any, the least, the median and the greatest time.
func (r *Row) Times() (runs int, least, median, greatest time.Duration) {
	if runs = len(r.times); runs == 0 {
		return 0, 0, 0, 0
	}
	slices.Sort(r.times)
	return runs, r.times[0], (r.times[(runs-1)/2] + r.times[runs/2]) / 2, r.times[runs-1]
}
