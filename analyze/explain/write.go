package explain

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
)

// Write writes the explanation in any format of tables.
func (e *Explanation) Write(w io.Writer, style table.Style) error {
	switch style.Format {
	case table.JSON:
		return table.WriteJSON(w, e)
	case table.CSV:
		return table.Write(w, style, e.breakdownTable(), waitsTable(e.Waits), e.findingsTable())
	default:
	}
	tables := []*table.Table{e.breakdownTable()}
	if waits := e.NotableWaits(); len(waits) > 0 {
		tables = append(tables, waitsTable(waits))
	}
	if len(e.Findings) == 0 {
		tables = append(tables, &table.Table{Title: "No findings", Footer: []string{e.Verdict()}})
	}
	for i := range e.Findings {
		tables = append(tables, e.findingText(i))
	}
	if err := table.Write(w, style, tables...); err != nil {
		return err
	}
	return e.writeLogs(w, style)
}

func (e *Explanation) percent(ns int64) float64 { return 100 * float64(ns) / float64(max(1, e.WallNS)) }

// Verdict says, for a run without findings, where to look next.
func (e *Explanation) Verdict() string {
	most := slices.MaxFunc(e.Breakdown, func(a, b Share) int { return cmp.Compare(a.TimeNS, b.TimeNS) })
	const opening = "No rule applies. The largest share of the time "
	switch most.State {
	case Kernels:
		return opening + "is in kernels: ptian report ranks them."
	case Transfers:
		return opening + "is in transfers: ptian report gives their bandwidth."
	case Building:
		return opening + "is in building programs: a cache of binaries would save it on later runs."
	case Waiting, Calling:
		return opening + "is in API calls: ptian report ranks them."
	case OwnCode:
		return opening + "is in the program's own code, which takes a CPU profiler to look into."
	default:
		return opening + "is one in which the trace does not show what the device did."
	}
}

const barWidth = 20

func (e *Explanation) breakdownTable() *table.Table {
	t := &table.Table{
		Name: "breakdown", Title: fmt.Sprintf("Where the time went: %s, %s", e.Run.Traces[0].Program(), show(e.WallNS)),
		Columns: []table.Column{
			{Key: "name"}, {Title: "State"}, {Key: "time_ns", Unit: words.Nanoseconds}, {Title: "Time", Unit: words.Count},
			{Key: "percent", Title: "Share", Unit: words.Percent}, {Title: " ", Drop: 1}, {Key: "basis"}, {Key: "error_ns", Unit: words.Nanoseconds},
		},
	}
	for _, s := range e.Breakdown {
		basis, bound := Measured, any(nil)
		if s.Estimated {
			basis = Estimated
		}
		if s.ErrorNS != nil {
			bound = *s.ErrorNS
		}
		bar := table.Colored{Value: strings.Repeat("#", int(s.Percent*barWidth/100+0.5)), Color: table.Faint}
		if s.State <= Transfers {
			bar.Color = table.Green
		}
		t.Add(s.Key, s.Title, s.TimeNS, s.Time(), s.Percent, bar, string(basis), bound)
	}
	if len(e.Devices) > 1 {
		least := slices.MinFunc(e.Devices, func(a, b Device) int { return cmp.Compare(a.BusyNS, b.BusyNS) })
		most := slices.MaxFunc(e.Devices, func(a, b Device) int { return cmp.Compare(a.BusyNS, b.BusyNS) })
		t.Footer = append(t.Footer, fmt.Sprintf("Timed commands kept the busiest device at work for %s (%s, pid %d), and the least busy for %s (%s, pid %d).",
			show(most.BusyNS), most.Name, most.PID, show(least.BusyNS), least.Name, least.PID))
	}
	for _, remark := range e.Remarks {
		t.Footer = append(t.Footer, "Note: "+remark+".")
	}
	return t
}

// NotableWaits returns the waits that people are shown: a few for each function, none under half a percent of the run.
func (e *Explanation) NotableWaits() (waits []Wait) {
	const most, leastPercent = 5, 0.5
	shown := 0
	for i, w := range e.Waits {
		if i == 0 || w.Function != e.Waits[i-1].Function {
			shown = 0
		}
		switch last := len(waits) - 1; {
		case e.percent(w.TotalNS) < leastPercent:
		case shown == 0 || shown < most && 100*w.TimeNS >= w.TotalNS:
			waits, shown = append(waits, w), shown+1
		case waits[last].Kind == "rest":
			waits[last].TimeNS, waits[last].Commands = waits[last].TimeNS+w.TimeNS, waits[last].Commands+w.Commands
		case i+1 < len(e.Waits) && e.Waits[i+1].Function == w.Function:
			w.Kind, w.For = "rest", "(the rest)"
			fallthrough
		default:
			waits = append(waits, w)
		}
	}
	return waits
}

func waitsTable(waits []Wait) *table.Table {
	t := &table.Table{
		Name: "waits", Title: "What the host waited for",
		Columns: []table.Column{
			{Key: "name"}, {Title: "Call"}, {Key: "calls", Unit: words.Count}, {Title: "Calls", Unit: words.Count, Drop: 2},
			{Key: "subject", Title: "Waited for"}, {Key: "commands", Title: "Commands", Unit: words.Count, Drop: 1},
			{Key: "time_ns", Title: "Time", Unit: words.Nanoseconds}, {Title: "Of call", Unit: words.Percent},
		},
	}
	for i, w := range waits {
		var function, calls, commands any = "", "", nil
		if i == 0 || w.Function != waits[i-1].Function {
			function, calls = w.Function, w.Calls
		}
		if w.Commands > 0 {
			commands = w.Commands
		}
		t.Add(w.Function, function, w.Calls, calls, w.For, commands, w.TimeNS, 100*float64(w.TimeNS)/float64(w.TotalNS))
	}
	return t
}

func (e *Explanation) findingsTable() *table.Table {
	t := &table.Table{Name: "findings", Columns: []table.Column{
		{Key: "name"}, {Key: "subject"}, {Key: "time_ns", Unit: words.Nanoseconds}, {Key: "basis"}, {Key: "message"}, {Key: "evidence"}, {Key: "fix"},
	}}
	for _, f := range e.Findings {
		t.Add(f.Rule, f.Subject, f.CostNS, string(f.Basis), f.Message, f.Lines(), f.Fix)
	}
	return t
}

// Lines gives the evidence for people.
func (f *Finding) Lines() (lines []string) {
	for _, e := range f.Evidence {
		line := e.Subject + ": " + e.Text
		if len(f.Evidence) > 1 && f.Basis != NoTime {
			line += " (costs " + show(e.CostNS) + ")"
		}
		lines = append(lines, line)
	}
	if f.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %s more", words.Count.Show(f.Omitted)))
	}
	return lines
}

// CostShare gives a finding's cost for people, with its share of the wall time if that is worth saying.
func (e *Explanation) CostShare(f *Finding) string {
	if share := e.percent(f.CostNS); share >= 0.05 {
		return fmt.Sprintf("%s (%s)", f.Cost(), words.Percent.Show(share))
	}
	return f.Cost()
}

func (e *Explanation) findingText(i int) *table.Table {
	f := &e.Findings[i]
	t := &table.Table{Title: fmt.Sprintf("%d. %s", i+1, f.Rule), Footer: []string{"   " + f.Message}}
	if f.Basis != NoTime {
		t.Title += ": costs " + e.CostShare(f)
	}
	for _, line := range f.Lines() {
		t.Footer = append(t.Footer, "     "+line)
	}
	t.Footer = append(t.Footer, "   Fix: "+f.Fix)
	return t
}

// mostLogLines bounds what is shown of one log.
const mostLogLines = 40

// Title says which build the log is of.
func (l *BuildLog) Title() string {
	title := fmt.Sprintf("Log of the %s that failed at %s", l.Function, show(l.TimeNS))
	if l.Options != "" {
		title += ", with options " + l.Options
	}
	return title
}

// Lines returns the start of the log, made safe to print.
func (l *BuildLog) Lines() []string {
	lines := strings.Split(words.SafeLines(l.Log), "\n")
	if more := len(lines) - mostLogLines; more > 0 {
		lines = append(lines[:mostLogLines], fmt.Sprintf("(%s; ptian dump writes the whole log)", words.Counted(more, "more line")))
	}
	return lines
}

// writeLogs indents the logs by four spaces, which also makes them code in Markdown.
func (e *Explanation) writeLogs(w io.Writer, style table.Style) error {
	out := bufio.NewWriter(w)
	for _, log := range e.BuildLogs {
		out.WriteString("\n")
		if err := table.Write(out, style, &table.Table{Title: log.Title()}); err != nil {
			return err
		}
		out.WriteString("\n    " + strings.Join(log.Lines(), "\n    ") + "\n")
	}
	return out.Flush()
}
