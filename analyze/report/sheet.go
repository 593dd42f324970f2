package report

import (
	"fmt"

	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
)

// sheet builds a table for people column by column, and folds its tail away.
type sheet[Row any] struct {
	rows []*Row
	time func(*Row) int64
	// notable rows, up to as many again, are shown even in the tail.
	notable func(*Row) bool

	columns []table.Column
	cells   []func(*Row) any
}

func (s *sheet[Row]) add(title string, unit words.Unit, drop int, cell func(*Row) any) {
	s.columns, s.cells = append(s.columns, table.Column{Title: title, Unit: unit, Drop: drop}), append(s.cells, cell)
}

func (s *sheet[Row]) addIf(wanted bool, title string, unit words.Unit, drop int, cell func(*Row) any) {
	if wanted {
		s.add(title, unit, drop, cell)
	}
}

// addStats takes a row's statistics and how many times they cover.
func (s *sheet[Row]) addStats(of func(*Row) (Stats, int64)) {
	for _, c := range []struct {
		title string
		drop  int
		pick  func(Stats) int64
	}{
		{"Mean", 4, func(s Stats) int64 { return s.MeanNS }},
		{"Min", 8, func(s Stats) int64 { return s.MinNS }},
		{"Median", 5, func(s Stats) int64 { return s.P50NS }},
		{"p99", 7, func(s Stats) int64 { return s.P99NS }},
		{"Max", 6, func(s Stats) int64 { return s.MaxNS }},
	} {
		s.add(c.title, words.Nanoseconds, c.drop, func(row *Row) any {
			stats, count := of(row)
			return ifAny(count, c.pick(stats))
		})
	}
}

func (s *sheet[Row]) table(title string, top int) *table.Table {
	t := &table.Table{Title: title, Columns: s.columns}
	var folded, foldedTime int64
	for i, row := range s.rows {
		// One more row takes no more room than the line that would replace it.
		if top > 0 && i >= top && len(s.rows) > top+1 && (s.notable == nil || len(t.Rows) >= 2*top || !s.notable(row)) {
			folded, foldedTime = folded+1, foldedTime+s.time(row)
			continue
		}
		cells := make([]any, len(s.cells))
		for k, cell := range s.cells {
			cells[k] = cell(row)
		}
		t.Add(cells...)
	}
	if folded > 0 {
		t.Footer = []string{fmt.Sprintf("... and %s with %s in all (--top 0 shows them)", words.Counted(folded, "more row"), duration(foldedTime))}
	}
	return t
}
