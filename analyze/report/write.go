package report

import (
	"fmt"
	"io"

	"ptitrace/analyze/render/table"
)

// Write writes the report in one of the four formats of tables. For people,
// each table folds the rows after its first top into one line, unless top is 0.
func (r *Report) Write(w io.Writer, style table.Style, top int) error {
	switch style.Format {
	case table.JSON:
		return table.WriteJSON(w, r)
	case table.CSV:
		return table.Write(w, style, r.dataTables()...)
	default:
		return table.Write(w, style, (&page{Report: r, top: top}).tables()...)
	}
}

// dataTables hold the rows of the JSON, under the same keys.
func (r *Report) dataTables() []*table.Table {
	keyed := func(name string, keys ...[]string) *table.Table {
		t := &table.Table{Name: name}
		for _, list := range keys {
			for _, key := range list {
				t.Columns = append(t.Columns, table.Column{Key: key})
			}
		}
		return t
	}
	var group, shape []string
	if r.Options.By != Whole {
		group = []string{"group", "rank", "pid", "tid"}
	}
	if r.Options.Verbose {
		shape = []string{"simd", "global_size", "local_size", "size", "direction"}
	}
	stats := []string{"total_ns", "mean_ns", "min_ns", "max_ns", "p50_ns", "p99_ns"}
	api := keyed("api", []string{"backend", "name"}, group, []string{"calls", "errors"}, stats)
	for _, row := range r.API {
		cells := append([]any{row.Backend, row.Name}, row.Group.cells()[:len(group)]...)
		api.Add(row.Stats.cells(append(cells, row.Calls, row.Errors), row.Calls-row.Unreturned)...)
	}
	device := keyed("device", []string{"backend", "device", "name", "kind"}, group, shape, []string{"calls", "timed"}, stats,
		[]string{"queued_ns", "submit_ns", "bytes", "estimated_total_ns", "estimated_error_ns", "program", "options"})
	for _, row := range r.Device {
		cells := append(make([]any, 0, len(device.Columns)), row.Backend, row.Device, row.Name, row.Kind)
		cells = append(append(cells, row.Group.cells()[:len(group)]...), row.Shape.cells()[:len(shape)]...)
		cells = row.Stats.cells(append(cells, row.Calls, row.Timed), row.Timed)
		estimate := row.Estimate.cells()
		device.Add(append(cells, row.QueuedNS, row.SubmitNS, row.Bytes, estimate[0], estimate[1], row.Program, row.Options)...)
	}
	// A section that was not asked for has no rows, so the columns are always the same.
	tables := []*table.Table{api, device}
	if r.Options.By != Whole {
		imbalance := keyed("imbalance", []string{"kind", "name"}, shape, []string{"groups", "min_ns", "mean_ns", "max_ns", "slowest"})
		for _, m := range r.Imbalance {
			cells := append([]any{m.Section, m.Name}, m.cells()[:len(shape)]...)
			imbalance.Add(append(cells, m.Groups, m.MinNS, m.MeanNS, m.MaxNS, m.Slowest)...)
		}
		tables = append(tables, imbalance)
	}
	return tables
}

// cells appends the statistics, which are unknown if they cover nothing.
func (s Stats) cells(cells []any, count int64) []any {
	if count == 0 {
		return append(cells, s.TotalNS, nil, nil, nil, nil, nil)
	}
	return append(cells, s.TotalNS, s.MeanNS, s.MinNS, s.MaxNS, s.P50NS, s.P99NS)
}

var noCells = make([]any, 5)

func (g *Group) cells() []any {
	if g == nil {
		return noCells
	}
	return []any{g.Label, g.Rank, unlessZero(g.PID), unlessZero(g.TID)}
}

func (s *Shape) cells() []any {
	switch {
	case s == nil:
		return noCells
	case s.Global == [3]int64{}:
		return []any{nil, nil, nil, unlessZero(s.Size), s.Direction}
	default:
		triple := func(v [3]int64) string { return fmt.Sprintf("%dx%dx%d", v[0], v[1], v[2]) }
		return []any{unlessZero(int64(s.SIMD)), triple(s.Global), triple(s.Local), nil, nil}
	}
}

func (e *Estimate) cells() []any {
	switch {
	case e == nil:
		return noCells
	case e.EstimatedErrorNS == nil:
		return []any{e.EstimatedTotalNS, nil}
	default:
		return []any{e.EstimatedTotalNS, *e.EstimatedErrorNS}
	}
}

func unlessZero[T int | int64](v T) any {
	if v == 0 {
		return nil
	}
	return v
}
