package view

import (
	"fmt"
	"math"
	"slices"

	"ptitrace/analyze/explain"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/inst"
	"ptitrace/analyze/render/table"
	"ptitrace/analyze/report"
	"ptitrace/analyze/words"
	"ptitrace/format"
)

// sheet is a table as the page takes it.
type sheet struct {
	Title   string   `json:"title"`
	Columns []column `json:"columns"`
	Rows    []row    `json:"rows"`
	Footer  []string `json:"footer"`
}

type column struct {
	Title   string `json:"title"`
	Numeric bool   `json:"numeric"`
}

type row struct {
	Cells []string `json:"cells"`
	// Values are what numeric columns sort by.
	Values    []float64  `json:"values"`
	Histogram *histogram `json:"histogram,omitempty"`
	// Shade, from 0 to 1, is how hot a line of source is.
	Shade float64 `json:"shade,omitempty"`
}

// histogram has bars of equal width on a logarithmic scale from Low to High.
type histogram struct {
	Low    int64   `json:"low"`
	High   int64   `json:"high"`
	Median int64   `json:"median"`
	Counts []int64 `json:"counts"`
}

// mostRows bounds one table, and mostLines all the source that is shown.
const mostRows, mostLines = 1500, 10_000

// shown is a cell that reads otherwise than it sorts.
type shown struct {
	text  string
	value int64
}

// sheetOf takes the columns of a table that people see.
func sheetOf(t *table.Table, longest int) sheet {
	s := sheet{Title: text(t.Title), Columns: []column{}, Rows: make([]row, len(t.Rows)), Footer: texts(t.Footer)}
	for i, c := range t.Columns {
		if c.Title == "" {
			continue
		}
		s.Columns = append(s.Columns, column{c.Title, c.Unit != words.Text && c.Unit != words.Prose})
		for k := range s.Rows {
			cell, r := t.Rows[k][i], &s.Rows[k]
			if colored, ok := cell.(table.Colored); ok {
				cell = colored.Value
			}
			value := -1.0
			switch v := cell.(type) {
			case int64:
				value = float64(v)
			case float64:
				value = v
			case shown:
				cell, value = v.text, float64(v.value)
			}
			r.Cells, r.Values = append(r.Cells, shorten(c.Unit.Show(cell), longest)), append(r.Values, value)
		}
	}
	return s
}

func histogramOf(h *hist.Histogram) *histogram {
	const bars = 32
	if h.Count == 0 {
		return nil
	}
	// A range of less than a factor of two would spread mere jitter over the whole chart.
	low, high := float64(max(1, h.Min)), float64(max(1, h.Max))
	if widen := math.Sqrt(2 * low / high); widen > 1 {
		low, high = max(1, low/widen), high*widen
	}
	out := &histogram{int64(low), int64(math.Ceil(high)), h.Quantile(0.5), make([]int64, bars)}
	for b := range h.Buckets() {
		place := math.Log(max(1, (float64(b.Low)+float64(b.High))/2)/float64(out.Low)) / math.Log(float64(out.High)/float64(out.Low))
		out.Counts[max(0, min(int(place*bars), bars-1))] += b.Count
	}
	return out
}

// field is a column with the way to fill it. One that has nothing to say for any row is left out.
type field[Row any] struct {
	title string
	unit  words.Unit
	of    func(*Row) any
}

// longestName bounds a name in a table.
const longestName = 240

func sheetFrom[Row any](title string, rows []Row, times func(*Row) *hist.Histogram, fields ...field[Row]) sheet {
	t := &table.Table{Title: title, Rows: make([][]any, min(len(rows), mostRows))}
	if len(rows) > mostRows {
		t.Footer = []string{fmt.Sprintf("The %s with the least time are left out. ptian report --top 0 lists all.", words.Counted(len(rows)-mostRows, "row"))}
	}
	rows = rows[:len(t.Rows)]
	for _, f := range fields {
		if !slices.ContainsFunc(rows, func(r Row) bool { return f.of(&r) != nil }) {
			continue
		}
		t.Columns = append(t.Columns, table.Column{Title: f.title, Unit: f.unit})
		for i := range rows {
			t.Rows[i] = append(t.Rows[i], f.of(&rows[i]))
		}
	}
	s := sheetOf(t, longestName)
	for i := range rows {
		if times != nil {
			s.Rows[i].Histogram = histogramOf(times(&rows[i]))
		}
	}
	return s
}

func only(wanted bool, cell any) any {
	if wanted {
		return cell
	}
	return nil
}

func statFields[Row any](of func(*Row) (*report.Stats, bool)) (fields []field[Row]) {
	for i, title := range []string{"Mean", "Min", "Median", "p99", "Max"} {
		fields = append(fields, field[Row]{title, words.Nanoseconds, func(r *Row) any {
			s, known := of(r)
			return only(known, [...]int64{s.MeanNS, s.MinNS, s.P50NS, s.P99NS, s.MaxNS}[i])
		}})
	}
	return fields
}

func sheets(r *report.Report, why *explain.Explanation) []sheet {
	all := []sheet{
		deviceSheet(r, "Kernels", "Kernel", func(kind string) bool { return kind == format.KernelCommand }),
		deviceSheet(r, "Transfers and other commands", "Command", func(kind string) bool { return kind != format.KernelCommand }),
		waitSheet(why.NotableWaits()), apiSheet(r),
	}
	return slices.DeleteFunc(all, func(s sheet) bool { return len(s.Rows) == 0 })
}

func deviceSheet(r *report.Report, title, noun string, wanted func(kind string) bool) sheet {
	type Row = report.DeviceRow
	rows := slices.DeleteFunc(slices.Clone(r.Device), func(row Row) bool { return !wanted(row.Kind) })
	several := slices.ContainsFunc(rows, func(row Row) bool { return row.Device != rows[0].Device })
	untimed := slices.ContainsFunc(rows, func(row Row) bool { return row.Timed < row.Calls })
	var total int64
	for i := range rows {
		total += rows[i].Time().TotalNS
	}
	return sheetFrom(title, rows, func(row *Row) *hist.Histogram { return row.Times }, slices.Concat([]field[Row]{
		{noun, words.Text, func(row *Row) any { return r.Run.Label(row.Operation) }},
		{"Device", words.Text, func(row *Row) any { return only(several, row.Device) }},
		{"Calls", words.Count, func(row *Row) any { return row.Calls }},
		{"Timed", words.Count, func(row *Row) any { return only(untimed, row.Timed) }},
		{"Total", words.Nanoseconds, func(row *Row) any { return only(row.Timed > 0, shown{row.Time().String(), row.Time().TotalNS}) }},
		{"Share", words.Percent, func(row *Row) any { return only(row.Timed > 0, percent(row.Time().TotalNS, total)) }},
		{"Bytes", words.Bytes, func(row *Row) any { return only(row.Bytes > 0, row.Bytes) }},
		{"Rate", words.BytesPerSecond, func(row *Row) any { return only(row.BytesPerSecond > 0, row.BytesPerSecond) }},
	}, statFields(func(row *Row) (*report.Stats, bool) { return &row.Stats, row.Timed > 0 }))...)
}

func percent(part, whole int64) float64 { return 100 * float64(part) / float64(max(1, whole)) }

func apiSheet(r *report.Report) sheet {
	type Row = report.APIRow
	several := slices.ContainsFunc(r.API, func(row Row) bool { return row.Backend != r.API[0].Backend })
	var total int64
	for _, row := range r.API {
		total += row.TotalNS
	}
	return sheetFrom("API calls", r.API, func(row *Row) *hist.Histogram { return row.Times }, slices.Concat([]field[Row]{
		{"Function", words.Text, func(row *Row) any { return row.Name }},
		{"Backend", words.Text, func(row *Row) any { return only(several, row.Backend) }},
		{"Calls", words.Count, func(row *Row) any { return row.Calls }},
		{"Failed", words.Count, func(row *Row) any { return only(row.Errors > 0, row.Errors) }},
		{"Total", words.Nanoseconds, func(row *Row) any { return row.TotalNS }},
		{"Share", words.Percent, func(row *Row) any { return percent(row.TotalNS, total) }},
	}, statFields(func(row *Row) (*report.Stats, bool) { return &row.Stats, row.Calls > row.Unreturned }))...)
}

func waitSheet(waits []explain.Wait) sheet {
	type Row = explain.Wait
	return sheetFrom("What the host waited for", waits, nil, []field[Row]{
		{"Call", words.Text, func(w *Row) any { return w.Function }},
		{"Waited for", words.Text, func(w *Row) any { return w.For }},
		{"Commands", words.Count, func(w *Row) any { return only(w.Commands > 0, w.Commands) }},
		{"Time", words.Nanoseconds, func(w *Row) any { return w.TimeNS }},
		{"Of call", words.Percent, func(w *Row) any { return percent(w.TimeNS, w.TotalNS) }},
	}...)
}

// sources gives each counted kernel its lines, shaded by their share of its instructions.
func sources(counts *inst.Report) []sheet {
	all, room := []sheet{}, mostLines
	for _, t := range counts.Tables(inst.ByLine, true) {
		share := slices.IndexFunc(t.Columns, func(c table.Column) bool { return c.Unit == words.Percent })
		if share < 0 || len(t.Rows) == 0 {
			continue
		}
		if len(t.Rows) > room {
			t.Rows, t.Footer = t.Rows[:room], append(t.Footer, "Further lines are left out. ptian inst shows all.")
		}
		s, hottest := sheetOf(t, longestName), math.SmallestNonzeroFloat64
		for i, cells := range t.Rows {
			s.Rows[i].Shade, _ = cells[share].(float64)
			hottest = max(hottest, s.Rows[i].Shade)
		}
		for i := range s.Rows {
			s.Rows[i].Shade /= hottest
		}
		all, room = append(all, s), room-len(t.Rows)
	}
	return all
}
