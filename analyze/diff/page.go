package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
	"ptitrace/format"
)

// A table for people shows at most mostRows, and the gate mostFailures.
const mostRows, mostFailures = 15, 5

func (r *Row) label() string {
	if r.group == nil || r.Section == API {
		return r.Name
	}
	e := r.group.last()
	op := e.operations[0]
	label := strings.TrimSuffix(e.run.Label(op), " @"+e.run.Operations[op].Variant())
	return strings.TrimSpace(label + " " + r.Variant)
}

// notable reports whether people see a row without asking for all.
func (r *Row) notable() bool {
	switch {
	case r.Section == Total:
		return true
	case r.Section == Submission || r.Section == FirstLaunch:
		return r.material && (r.Verdict == Slower || r.Verdict == Faster)
	case len(r.Causes) > 0 || r.Verdict == Added || r.Verdict == Removed:
		return true
	default:
		return r.material && (r.Verdict.changed() || r.Verdict == Unclear && (r.Change == nil || math.Abs(*r.Change) >= causedChange))
	}
}

// summary leads with the totals, and names the row that did most to them.
func (c *comparison) summary() string {
	var (
		verdict Verdict
		parts   []string
	)
	// Device time leads: the run's also holds whatever the host did meanwhile.
	totals := []*Row{c.total(DeviceTime), c.total(RunTime)}
	for _, total := range totals {
		if total.Verdict == Slower || total.Verdict == Faster {
			verdict = cmp.Or(verdict, total.Verdict)
		}
	}
	// Calls that wait repeat what the device did, so its rows come first.
	if at := slices.IndexFunc(c.Rows, func(r *Row) bool {
		return (r.Section == Device || r.Section == API) && r.material && r.Verdict.changed() &&
			(verdict == "" || moved(cmp.Or(r.decidingChange(), r.effect())) == verdict)
	}); at >= 0 {
		lead := c.Rows[at]
		part := lead.label() + " " + string(lead.Verdict)
		if lead.Change != nil {
			part, verdict = lead.label()+" "+lead.showDecidingChange(), cmp.Or(verdict, lead.Verdict)
			if len(lead.Causes) > 0 {
				part += " (" + lead.Causes[0] + only(len(lead.Causes) > 1, fmt.Sprintf(", and %d more", len(lead.Causes)-1)) + ")"
			}
		}
		parts = append(parts, part)
	}
	heading := "B is " + string(verdict)
	switch {
	case verdict != "" && totals[1].Verdict.changed() && totals[1].Verdict != verdict:
		heading += " on the device, but " + string(totals[1].Verdict) + " overall"
	case verdict != "":
	case parts != nil:
		heading = "B differs"
	case !slices.ContainsFunc(c.Rows, func(r *Row) bool { return r.Verdict != Same || len(r.Causes) > 0 }):
		return only(!c.Complete, "INCOMPLETE. ") + "No change"
	default:
		heading = "No clear change"
	}
	for _, total := range totals {
		if total.Change != nil {
			parts = append(parts, total.Name+" "+total.showChange()+only(verdict != "" && total.Verdict == Unclear, " (unclear)"))
		}
	}
	return only(!c.Complete, "INCOMPLETE. ") + heading + only(parts != nil, ": ") + strings.Join(parts, ", ")
}

func (r *Row) showChange() string {
	if r.Change == nil {
		return "-"
	}
	return only(r.estimated(), "~") + words.Change.Show(*r.Change)
}

func (r *Row) showDecidingChange() string {
	if q := r.Quartile; q != nil {
		return fmt.Sprintf("%s at p%d", words.Change.Show(q.Change), q.Percentile)
	}
	return r.showChange()
}

func (r *Result) page(style table.Style) []*table.Table {
	tables := []*table.Table{r.heading()}
	var folded []string
	for _, part := range []struct {
		section             Section
		kind, title, column string
	}{
		{Total, "", "", "Total"},
		{Device, format.KernelCommand, "Kernels", "Kernel"},
		{Device, format.TransferCommand, "Transfers", "Command"},
		{Device, format.OtherCommand, "Other commands", "Command"},
		{FirstLaunch, "", "First launches", "Kernel"},
		{API, "", "API calls", "Function"},
		{Submission, "", "Submission, from queued to started", "Command"},
	} {
		var shown, hidden []*Row
		for _, row := range r.Rows {
			switch {
			case row.Section != part.section || part.kind != "" && row.Kind != part.kind:
			case r.options.All || len(shown) < mostRows && row.notable():
				shown = append(shown, row)
			default:
				hidden = append(hidden, row)
			}
		}
		title := part.title
		if slices.ContainsFunc(shown, (*Row).steady) {
			title += ", after their first launch"
		}
		if shown != nil {
			tables = append(tables, rowTable(title, part.column, shown, style.Format == table.Markdown))
		}
		if hidden != nil {
			name, _, _ := strings.Cut(part.title, ",")
			folded = append(folded, fmt.Sprintf("%s: %s", name, countVerdicts(hidden)))
		}
		// What is said of a folded row's program must not be lost with it.
		for _, row := range hidden[:min(len(hidden), 1000)] {
			if at := slices.IndexFunc(row.Notes, func(note string) bool { return strings.HasPrefix(note, "source") }); at >= 0 {
				folded[len(folded)-1] += fmt.Sprintf(" (%s: %s)", row.label(), row.Notes[at])
				break
			}
		}
	}
	return append(tables, slices.DeleteFunc([]*table.Table{
		list("Folded away (--all shows them)", folded, style), list("Notes", r.Remarks, style),
	}, func(t *table.Table) bool { return t.Footer == nil })...)
}

// steady reports whether a kernel's row leaves out its first launches.
func (r *Row) steady() bool { return r.Section == Device && r.group.split }

func list(title string, lines []string, style table.Style) *table.Table {
	t := &table.Table{Title: title}
	for _, line := range lines {
		t.Footer = append(t.Footer, only(style.Format == table.Terminal, "- ")+line)
	}
	return t
}

func countVerdicts(rows []*Row) string {
	counts := map[Verdict]int{}
	for _, row := range rows {
		counts[row.Verdict]++
	}
	var parts []string
	for _, v := range []Verdict{Slower, Faster, Added, Removed, Unclear, Same} {
		if counts[v] > 0 {
			parts = append(parts, words.Count.Show(counts[v])+" "+string(v))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *Result) heading() *table.Table {
	var sides []string
	for i, s := range r.sides {
		text := fmt.Sprintf("%s: %s, %s", sideNames[i], s.Path, words.Counted(len(s.Runs), "run"))
		if ranks := len(s.Runs[0].Traces); ranks > 1 {
			text += " of " + words.Counted(ranks, "rank")
		}
		sides = append(sides, text+".")
	}
	if min(r.RunsA, r.RunsB) > 1 {
		sides = append(sides, fmt.Sprintf("Figures are medians over the runs; all intervals hold together at %.0f%%.", 100*(1-risk)))
	}
	t := &table.Table{Title: r.Summary, Footer: []string{strings.Join(sides, " ")}}
	if r.Gate != nil {
		t.Footer = append(t.Footer, r.Gate.String())
	}
	return t
}

// String gives the outcome in a line.
func (g *Gate) String() string {
	if g.Passed {
		return fmt.Sprintf("Gate at %g%% passed", g.Percent) +
			only(g.Unclear > 0, fmt.Sprintf(", with %s over it but unclear", words.Counted(g.Unclear, "row"))) + "."
	}
	listed := g.Failures[:min(len(g.Failures), mostFailures)]
	return fmt.Sprintf("Gate at %g%% FAILED: %s", g.Percent, strings.Join(listed, "; ")) +
		only(len(listed) < len(g.Failures), fmt.Sprintf("; and %d more", len(g.Failures)-len(listed))) + "."
}

var verdictColors = map[Verdict]table.Color{
	Slower: table.Red, Added: table.Red, Faster: table.Green, Removed: table.Green, Unclear: table.Yellow, Same: table.Faint,
}

// rowTable puts the causes in a column, or else below, where a terminal has room for them.
func rowTable(title, column string, rows []*Row, wide bool) *table.Table {
	some := func(title string, has func(*Row) bool) string { return only(slices.ContainsFunc(rows, has), title) }
	perCall := rows[0].Section != Total
	t := &table.Table{Title: title, Columns: []table.Column{
		{Title: column}, {Title: "Verdict"},
		{Title: "A", Unit: words.Nanoseconds}, {Title: "B", Unit: words.Nanoseconds}, {Title: "Change", Unit: words.Change},
		{Title: some("Interval", func(r *Row) bool { return r.Interval != nil }), Unit: words.Change, Drop: 1},
		{Title: only(perCall, "Calls"), Unit: words.Count, Drop: 2},
		{Title: only(perCall, "Median"), Unit: words.Nanoseconds, Drop: 3},
		{Title: only(perCall, "p99"), Unit: words.Nanoseconds, Drop: 4},
		{Title: some("Causes", func(r *Row) bool { return wide && r.why() != "" }), Unit: words.Prose},
	}}
	for _, r := range rows {
		t.Add(r.label(), table.Colored{Value: string(r.Verdict), Color: verdictColors[r.Verdict]},
			showTime(r.A, r.StatsA), showTime(r.B, r.StatsB), r.showChange(), r.showInterval(),
			r.pair(words.Count, func(s *Stats) int64 { return s.Calls }),
			r.pair(words.Nanoseconds, func(s *Stats) int64 { return s.P50NS }),
			r.pair(words.Nanoseconds, func(s *Stats) int64 { return s.P99NS }), r.why())
		if !wide && r.why() != "" {
			t.Footer = append(t.Footer, fmt.Sprintf("  %s: %s", r.label(), r.why()))
		}
	}
	return t
}

func (r *Row) why() string { return strings.Join(slices.Concat(r.Causes, r.Notes), "; ") }

func showTime(ns *int64, s *Stats) string {
	switch {
	case ns == nil:
		return "-"
	case !s.Estimated:
		return words.Nanoseconds.Show(*ns)
	case s.ErrorNS == nil:
		return "~" + words.Nanoseconds.Show(*ns) + " +/-?"
	default:
		return "~" + words.Nanoseconds.Show(*ns) + " +/-" + words.Percent.Show(100*float64(*s.ErrorNS)/float64(max(1, *ns)))
	}
}

func (r *Row) showInterval() string {
	i, of := r.Interval, ""
	if q := r.Quartile; q != nil {
		i, of = &q.Interval, fmt.Sprintf("p%d ", q.Percentile)
	}
	switch {
	case i == nil:
		return "-"
	case i[1] >= widest:
		return fmt.Sprintf("%s%+.0f%% or more", of, math.Floor(i[0]))
	default:
		return fmt.Sprintf("%s%+.0f%% to %+.0f%%", of, math.Floor(i[0]), math.Ceil(i[1]))
	}
}

// pair shows a figure of both sides, or once if they look the same or only one has it.
func (r *Row) pair(unit words.Unit, of func(*Stats) int64) string {
	var texts []string
	for side, s := range []*Stats{r.StatsA, r.StatsB} {
		if s != nil && (unit == words.Count || []*int64{r.A, r.B}[side] != nil) {
			texts = append(texts, unit.Show(of(s)))
		}
	}
	return cmp.Or(strings.Join(slices.Compact(texts), arrow), "-")
}
