package leaks

import (
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
)

// mostPeaks is how many processes a person is shown the peak of.
const mostPeaks = 8

// Tables lays the report out.
func (r *Report) Tables(run *analyze.Run, style table.Style) []*table.Table {
	leaked := groupTable(run, "leaks", "Objects never released", r.Leaks)
	undecided := groupTable(run, "undecided", "Objects alive at the end, not known to be leaks", r.Undecided)
	peaks := &table.Table{Name: "peaks", Columns: []table.Column{{Key: "rank"}, {Key: "pid"}, {Key: "bytes"}, {Key: "at_ns"}}}
	for _, p := range r.Peaks {
		peaks.Add(run.Processes[p.Process].Rank, run.Processes[p.Process].PID, p.Bytes, p.Time)
	}
	if !style.ForPeople() {
		return []*table.Table{leaked, undecided, peaks}
	}
	var tables []*table.Table
	if len(r.Leaks) > 0 {
		tables = append(tables, leaked)
	}
	if len(r.Undecided) > 0 {
		for _, t := range run.Traces {
			if line := "Their release may have been yet to come: " + Doubt(t) + "."; Doubt(t) != "" && !slices.Contains(undecided.Footer, line) {
				undecided.Footer = append(undecided.Footer, line)
			}
		}
		tables = append(tables, undecided)
	}
	summary := &table.Table{Footer: r.peakLines(run)}
	if tables == nil {
		summary.Title = "No leaks"
	}
	return append(tables, summary)
}

func (r *Report) peakLines(run *analyze.Run) (lines []string) {
	for _, p := range r.Peaks[:min(len(r.Peaks), mostPeaks)] {
		process := &run.Processes[p.Process]
		line := fmt.Sprintf("Peak device memory: %s (%d bytes) at %s", words.Bytes.Show(p.Bytes), p.Bytes, words.Nanoseconds.Show(p.Time))
		if len(r.Peaks) > 1 {
			line += fmt.Sprintf(" in %s, pid %d", process.Name, process.PID)
		}
		if len(run.Traces) > 1 {
			line += fmt.Sprintf(", rank %d", process.Rank)
		}
		lines = append(lines, line)
	}
	if more := len(r.Peaks) - mostPeaks; more > 0 {
		return append(lines, fmt.Sprintf("No more than that in %s.", words.Counted(more, "other process")))
	} else if lines == nil {
		return []string{"Peak device memory: 0 B"}
	}
	return lines
}

func groupTable(run *analyze.Run, name, title string, groups []Group) *table.Table {
	t := &table.Table{Name: name, Title: title, Columns: []table.Column{
		{Key: "type", Title: "Type"},
		{Key: "function", Title: "Created by"},
		{Key: "count", Title: "Left", Unit: words.Count},
		{Key: "created", Title: "Of", Unit: words.Count, Drop: 1},
		{Key: "bytes", Title: "Size", Unit: words.Bytes},
		{Key: "largest", Title: "Handles", Unit: words.Prose},
	}}
	for _, g := range groups {
		var objects []string
		for _, o := range g.Largest {
			var about []string
			if o.Size > 0 {
				about = append(about, fmt.Sprintf("%d bytes", o.Size))
			}
			about = append(about, "at "+words.Nanoseconds.Show(o.Time))
			if len(run.Processes) > 2 {
				about = append(about, fmt.Sprintf("pid %d", run.Threads[o.Thread].PID))
			}
			objects = append(objects, fmt.Sprintf("%#x (%s)", o.Handle, strings.Join(about, ", ")))
		}
		t.Add(g.Type.String(), run.Functions[g.Function].Name, g.Count, g.Created, g.Bytes, objects)
	}
	return t
}
