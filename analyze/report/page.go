package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/render/table"
	"ptitrace/analyze/sample"
	"ptitrace/analyze/words"
	"ptitrace/format"
)

// page lays a report out for people: a summary, then what ran on each device,
// then the calls, then how long commands waited.
type page struct {
	*Report
	top int
}

func (p *page) tables() []*table.Table {
	tables := append([]*table.Table{p.summary()}, p.imbalanceTables()...)
	devices := partition(p.Device, func(row *DeviceRow) deviceName { return deviceName{row.Device, row.Backend} })
	if p.Options.Sections&DeviceTiming != 0 {
		for _, d := range devices {
			tables = append(tables, p.deviceTables(d)...)
		}
	}
	for _, backend := range partition(p.API, func(row *APIRow) string { return row.Backend }) {
		tables = append(tables, p.apiTable(backend))
	}
	if p.Options.Sections&Submission != 0 {
		for _, d := range devices {
			tables = append(tables, p.submissionTable(d))
		}
	}
	tables = slices.DeleteFunc(tables, func(t *table.Table) bool { return t.Columns != nil && t.Rows == nil })
	if len(p.Remarks) > 0 {
		notes := &table.Table{Title: "Notes"}
		for _, remark := range p.Remarks {
			notes.Footer = append(notes.Footer, "- "+remark)
		}
		tables = append(tables, notes)
	}
	return tables
}

// part is the rows of one device or backend.
type part[Row any, Name comparable] struct {
	name Name
	rows []*Row
}

type deviceName struct{ name, backend string }

func (d deviceName) String() string { return d.name + " (" + d.backend + ")" }

// partition keeps the order of the rows, and puts the part with the first row first.
func partition[Row any, Name comparable](rows []Row, nameOf func(*Row) Name) (parts []part[Row, Name]) {
	places := map[Name]int{}
	for i := range rows {
		name := nameOf(&rows[i])
		place, known := places[name]
		if !known {
			place, parts = len(parts), append(parts, part[Row, Name]{name: name})
			places[name] = place
		}
		parts[place].rows = append(parts[place].rows, &rows[i])
	}
	return parts
}

func (p *page) summary() *table.Table {
	var (
		calls, errors, commands, inCalls int64
		counts                           []string
		kinds                            = map[string]sample.Estimate{}
	)
	for _, row := range p.API {
		calls, errors, inCalls = calls+row.Calls, errors+row.Errors, inCalls+row.TotalNS
	}
	for i := range p.Device {
		row := &p.Device[i]
		commands, kinds[row.Kind] = commands+row.Calls, kinds[row.Kind].Plus(row.Time())
	}
	if p.Options.Sections&APITiming != 0 {
		if counts = append(counts, words.Counted(calls, "call")); errors > 0 {
			counts[0] += fmt.Sprintf(" (%s failed)", words.Count.Show(errors))
		}
	}
	if p.Options.Sections != APITiming {
		counts = append(counts, words.Counted(commands, "device command"))
	}
	t := &table.Table{Title: fmt.Sprintf("%s: %s, %s", p.Subject(), duration(p.TotalNS), strings.Join(counts, ", "))}

	var times []string
	for _, kind := range []struct{ key, name string }{
		{format.KernelCommand, "kernels"}, {format.TransferCommand, "transfers"}, {format.OtherCommand, "other commands"},
	} {
		if time := kinds[kind.key]; time.TotalNS > 0 {
			times = append(times, kind.name+" "+time.String())
		}
	}
	if calls > 0 {
		times = append(times, "API calls "+duration(inCalls))
	}
	if times != nil {
		t.Footer = append(t.Footer, "Time in "+strings.Join(times, ", "))
	}
	t.Footer = append(t.Footer, p.warnings(calls+commands == 0)...)
	return t
}

// Subject names what was recorded: the program without its arguments, and its ranks.
func (r *Report) Subject() string {
	traces := r.Run.Traces
	first := traces[0].Header
	switch {
	case len(traces) == 1 && first.Job != "":
		return fmt.Sprintf("%s, rank %d", traces[0].Program(), first.Rank)
	case len(traces) == 1:
		return traces[0].Program()
	case first.Job != "" && !r.anyTrace(func(t *analyze.Trace) bool { return t.Header.Job != first.Job }):
		return traces[0].Program() + ", " + words.Counted(len(traces), "rank")
	default:
		return words.Counted(len(traces), "trace")
	}
}

// warnings are what must not be missed, even by one who sees stdout alone.
func (p *page) warnings(empty bool) (lines []string) {
	if !p.Run.Filter.IsZero() && empty {
		lines = append(lines, "Nothing passes the filters.")
	} else if !p.Run.Filter.IsZero() {
		lines = append(lines, "Only what passes the filters is counted.")
	}
	var signals []string
	for _, t := range p.Run.Traces {
		if t.End != nil && t.End.Signal != "" && !slices.Contains(signals, t.End.Signal) {
			signals = append(signals, t.End.Signal)
		}
	}
	var state []string
	if signals != nil {
		state = append(state, "Ended by "+strings.Join(signals, " and ")+".")
	}
	if !p.Complete {
		state = append(state, "INCOMPLETE: this covers only what could be read.")
	}
	if n := len(p.InFlight); n == 1 {
		state = append(state, "In flight: "+p.InFlight[0].Function+".")
	} else if n > 1 {
		state = append(state, fmt.Sprintf("In flight: %s and %d more.", p.InFlight[0].Function, n-1))
	}
	if state != nil {
		lines = append(lines, strings.Join(state, " "))
	}
	return lines
}

func share(part, whole int64) any {
	if whole == 0 {
		return nil
	}
	return 100 * float64(part) / float64(whole)
}

func (p *page) deviceTables(d part[DeviceRow, deviceName]) (tables []*table.Table) {
	var whole int64
	for _, row := range d.rows {
		whole += row.Time().TotalNS
	}
	for _, kind := range []struct{ key, title, column string }{
		{format.KernelCommand, "Kernels", "Kernel"},
		{format.TransferCommand, "Transfers", "Command"},
		{format.OtherCommand, "Other commands", "Command"},
	} {
		rows := slices.DeleteFunc(slices.Clone(d.rows), func(row *DeviceRow) bool { return row.Kind != kind.key })
		untimed := slices.ContainsFunc(rows, func(row *DeviceRow) bool { return row.Timed < row.Calls })
		estimated := slices.ContainsFunc(rows, func(row *DeviceRow) bool { return row.Time().ErrorNS != 0 || row.Time().TotalNS != row.TotalNS })
		transfers := kind.key == format.TransferCommand
		s := p.deviceSheet(kind.column, rows)
		s.add("Calls", words.Count, 0, func(row *DeviceRow) any { return row.Calls })
		s.addIf(untimed, "Timed", words.Count, 0, func(row *DeviceRow) any { return row.Timed })
		total := func(row *DeviceRow) any { return ifAny(row.Timed, row.Time().TotalNS) }
		s.addIf(!estimated, "Total", words.Nanoseconds, 0, total)
		s.addIf(estimated, "Est. total", words.Nanoseconds, 0, total)
		s.addIf(estimated, "+/-", words.Percent, 0, func(row *DeviceRow) any {
			if time := row.Time(); time.ErrorNS != sample.Unbounded {
				return share(time.ErrorNS, time.TotalNS)
			}
			return "?"
		})
		s.add("Share", words.Percent, 3, func(row *DeviceRow) any { return ifAny(row.Timed, share(row.Time().TotalNS, whole)) })
		s.addStats(func(row *DeviceRow) (Stats, int64) { return row.Stats, row.Timed })
		s.addIf(transfers, "Bytes", words.Bytes, 2, func(row *DeviceRow) any { return unlessZero(row.Bytes) })
		s.addIf(transfers, "Bandwidth", words.BytesPerSecond, 1, func(row *DeviceRow) any { return unlessZero(row.BytesPerSecond) })
		tables = append(tables, s.table(kind.title+" on "+d.name.String(), p.top))
	}
	return tables
}

// ifAny hides a figure that covers nothing.
func ifAny(count int64, cell any) any {
	if count == 0 {
		return nil
	}
	return cell
}

// deviceSheet begins with the columns that say which row is which.
func (p *page) deviceSheet(title string, rows []*DeviceRow) *sheet[DeviceRow] {
	s := &sheet[DeviceRow]{rows: rows, time: func(row *DeviceRow) int64 { return row.Time().TotalNS }}
	s.add(title, words.Text, 0, func(row *DeviceRow) any {
		if row.Captured > 0 {
			return p.Run.Label(row.Operation) + " (captured)"
		}
		return p.Run.Label(row.Operation)
	})
	s.addIf(p.Options.Verbose, "Shape", words.Text, 0, func(row *DeviceRow) any { return row.Describe() })
	s.addIf(p.Options.By != Whole, p.groupTitle(), words.Text, 0, func(row *DeviceRow) any { return row.Label })
	return s
}

func (p *page) groupTitle() string {
	by := string(cmp.Or(p.Options.By, "group"))
	return strings.ToUpper(by[:1]) + by[1:]
}

// Describe gives a launch as "512x512 / 16x16 SIMD32", and a transfer by its exact size.
func (s *Shape) Describe() string {
	switch {
	case s == nil || *s == Shape{}:
		return ""
	case s.Global == [3]int64{}:
		return strings.TrimSpace(s.Direction + " " + words.Count.Show(s.Size) + " B")
	}
	dimensions := func(size [3]int64) string {
		text := fmt.Sprint(size[0])
		for d := 1; d < 3 && slices.ContainsFunc(s.Global[d:], func(n int64) bool { return n != 1 }); d++ {
			text += fmt.Sprint("x", size[d])
		}
		return text
	}
	text := dimensions(s.Global) + " / auto"
	if s.Local != [3]int64{} {
		text = dimensions(s.Global) + " / " + dimensions(s.Local)
	}
	if s.SIMD != 0 {
		text += fmt.Sprint(" SIMD", s.SIMD)
	}
	return text
}

func (p *page) apiTable(backend part[APIRow, string]) *table.Table {
	var whole int64
	for _, row := range backend.rows {
		whole += row.TotalNS
	}
	failed := func(row *APIRow) bool { return row.Errors > 0 }
	s := &sheet[APIRow]{rows: backend.rows, time: func(row *APIRow) int64 { return row.TotalNS }, notable: failed}
	s.add("Function", words.Text, 0, func(row *APIRow) any { return row.Name })
	s.addIf(backend.rows[0].Group != nil, p.groupTitle(), words.Text, 0, func(row *APIRow) any { return row.Label })
	s.add("Calls", words.Count, 0, func(row *APIRow) any { return row.Calls })
	s.addIf(slices.ContainsFunc(backend.rows, failed), "Errors", words.Count, 0, func(row *APIRow) any {
		return table.Colored{Value: unlessZero(row.Errors), Color: table.Red * table.Color(min(row.Errors, 1))}
	})
	s.add("Total", words.Nanoseconds, 0, func(row *APIRow) any { return ifAny(row.Calls-row.Unreturned, row.TotalNS) })
	s.add("Share", words.Percent, 3, func(row *APIRow) any { return ifAny(row.Calls-row.Unreturned, share(row.TotalNS, whole)) })
	s.addStats(func(row *APIRow) (Stats, int64) { return row.Stats, row.Calls - row.Unreturned })
	return s.table(fmt.Sprintf("API calls (%s backend)", backend.name), p.top)
}

func (p *page) submissionTable(d part[DeviceRow, deviceName]) *table.Table {
	s := p.deviceSheet("Command", slices.DeleteFunc(slices.Clone(d.rows), func(row *DeviceRow) bool { return row.Timed == 0 }))
	s.add("Timed", words.Count, 1, func(row *DeviceRow) any { return row.Timed })
	intervals := []struct {
		name string
		of   func(*DeviceRow) int64
	}{
		{"Queued", func(row *DeviceRow) int64 { return row.QueuedNS }},
		{"Submitted", func(row *DeviceRow) int64 { return row.SubmitNS }},
		{"Running", func(row *DeviceRow) int64 { return row.TotalNS }},
	}
	for _, interval := range intervals {
		s.add(interval.name, words.Nanoseconds, 0, func(row *DeviceRow) any { return interval.of(row) / row.Timed })
	}
	// Totals come all three or none: the same Drop leaves them out together.
	for _, interval := range intervals {
		s.add(interval.name+" total", words.Nanoseconds, 2, func(row *DeviceRow) any { return interval.of(row) })
	}
	return s.table("Submission on "+d.name.String()+": mean time in each state", p.top)
}

func (p *page) imbalanceTables() (tables []*table.Table) {
	for _, section := range partition(p.Imbalance, func(m *Imbalance) string { return m.Section }) {
		s := &sheet[Imbalance]{rows: section.rows, time: func(m *Imbalance) int64 { return m.MeanNS * int64(m.Groups) }}
		s.add("Name", words.Text, 0, func(m *Imbalance) any {
			if m.row == nil {
				return m.Name
			}
			return strings.TrimSpace(p.Run.Label(m.row.Operation) + " " + m.Describe())
		})
		s.add("Min", words.Nanoseconds, 0, func(m *Imbalance) any { return m.MinNS })
		s.add("Mean", words.Nanoseconds, 0, func(m *Imbalance) any { return m.MeanNS })
		s.add("Max", words.Nanoseconds, 0, func(m *Imbalance) any { return m.MaxNS })
		s.add("Max/mean", words.Ratio, 1, func(m *Imbalance) any { return ifAny(m.MeanNS, float64(m.MaxNS)/float64(m.MeanNS)) })
		s.add("Slowest", words.Text, 0, func(m *Imbalance) any { return m.Slowest })
		what := "API time"
		if section.name == "device" {
			what = "device time"
		}
		tables = append(tables, s.table(fmt.Sprintf("Imbalance of %s over %s", what, words.Counted(section.rows[0].Groups, string(p.Options.By))), p.top))
	}
	return tables
}
