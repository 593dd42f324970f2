package info

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
)

// mostRows is how many traces, processes or devices people are shown.
const mostRows = 50

// Write writes the description in one of the four formats of tables.
func (in *Info) Write(w io.Writer, style table.Style) error {
	if style.Format == table.JSON {
		return table.WriteJSON(w, in)
	}
	tables := []*table.Table{in.traceTable(), in.processTable(), in.deviceTable()}
	if !style.ForPeople() {
		return table.Write(w, style, tables...)
	}
	shown := []*table.Table{in.summary()}
	for _, t := range tables {
		if more := len(t.Rows) - mostRows; more > 0 {
			t.Rows, t.Footer = t.Rows[:mostRows], []string{fmt.Sprintf("... and %s (--format csv has all)", words.Counted(more, "more row"))}
		}
		if len(t.Rows) > 0 && (t.Name != "traces" || len(t.Rows) > 1) {
			shown = append(shown, t)
		}
	}
	if drivers := in.drivers(); drivers.Footer != nil {
		shown = append(shown, drivers)
	}
	return table.Write(w, style, shown...)
}

// summary is all there is to say of one trace, or what several have in common.
func (in *Info) summary() *table.Table {
	t := &table.Table{Title: in.Traces[0].Path}
	if len(in.Traces) > 1 {
		t.Title = words.Counted(len(in.Traces), "trace")
	}
	line := func(name, text string) {
		if text != "" {
			t.Footer = append(t.Footer, fmt.Sprintf("%-10s%s", name+":", text))
		}
	}
	common := func(name string, of func(*Trace) string) {
		for i := range in.Traces {
			if of(&in.Traces[i]) != of(&in.Traces[0]) {
				return
			}
		}
		line(name, of(&in.Traces[0]))
	}
	common("Command", (*Trace).commandLine)
	common("Host", func(t *Trace) string { return t.Host })
	common("Job", func(t *Trace) string {
		if t.Job == "" || t.Ranks == 0 {
			return t.Job
		} else if len(in.Traces) > 1 {
			return fmt.Sprintf("%s, of %d ranks", t.Job, t.Ranks)
		}
		return fmt.Sprintf("%s, rank %d of %d", t.Job, t.Rank, t.Ranks)
	})
	var bytes int64
	started := in.Traces[0].Started
	for _, t := range in.Traces {
		if bytes += t.Bytes; t.Started.Before(started) {
			started = t.Started
		}
	}
	line("Started", started.Format(time.DateTime+" MST"))
	line("Duration", words.Nanoseconds.Show(in.TotalNS))
	common("Ended", (*Trace).ending)
	common("Recorder", (*Trace).recorder)
	line("Holds", fmt.Sprintf("%s and %s in %s", words.Counted(in.Calls, "call"), words.Counted(in.Commands, "device command"), words.Bytes.Show(bytes)))
	if len(in.Traces) == 1 && in.Traces[0].Programs > 0 {
		line("Code", words.Counted(in.Traces[0].Programs, "program")+", "+words.Counted(in.Traces[0].Kernels, "kernel"))
	}
	line("Whole", words.Text.Show(in.Complete))
	return t
}

func (t *Trace) commandLine() string {
	quoted := make([]string, len(t.Command))
	for i, word := range t.Command {
		quoted[i] = words.ShellWord(word)
	}
	return strings.Join(quoted, " ")
}

func (t *Trace) ending() string {
	switch {
	case t.Signal != "":
		return "by " + t.Signal
	case t.ExitCode != nil:
		return "with exit code " + strconv.Itoa(*t.ExitCode)
	default:
		return "not yet, or the end is lost"
	}
}

func (t *Trace) recorder() string {
	text := "ptirec " + t.Release
	if t.HostOnly {
		text += " --host-only"
	}
	if t.Conditional {
		text += " --conditional-collection"
	}
	if t.DeviceSample > 1 {
		text += " --device-sample " + strconv.Itoa(t.DeviceSample)
	}
	if text += ", " + t.Clock + " clock"; t.Redacted {
		text += ", redacted"
	}
	return text
}

// rankColumn is shown to people only if there is a job.
func (in *Info) rankColumn() table.Column {
	c := table.Column{Key: "rank", Unit: words.ID}
	for _, t := range in.Traces {
		if t.Job != "" {
			c.Title = "Rank"
		}
	}
	return c
}

func orNil[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func (in *Info) traceTable() *table.Table {
	t := &table.Table{Name: "traces", Title: "Traces", Columns: []table.Column{
		{Key: "path", Title: "Trace"}, in.rankColumn(), {Key: "job"}, {Key: "host", Title: "Host", Drop: 3}, {Key: "command"},
		{Key: "started"}, {Key: "start_ns", Title: "Start", Unit: words.Nanoseconds, Drop: 5},
		{Key: "duration_ns", Title: "Duration", Unit: words.Nanoseconds},
		{Key: "calls", Title: "Calls", Unit: words.Count}, {Key: "commands", Title: "Commands", Unit: words.Count, Drop: 2},
		{Key: "bytes", Title: "Size", Unit: words.Bytes, Drop: 4}, {Key: "exit_code"}, {Key: "signal"},
		{Title: "Exit", Unit: words.ID, Drop: 1}, {Key: "complete", Title: "Whole"},
	}}
	for _, r := range in.Traces {
		exit := orNil(r.ExitCode)
		if r.Signal != "" {
			exit = r.Signal
		}
		t.Add(r.Path, r.Rank, r.Job, r.Host, r.commandLine(), r.Started.Format(time.RFC3339Nano), r.StartNS, r.DurationNS,
			r.Calls, r.Commands, r.Bytes, orNil(r.ExitCode), r.Signal, exit, r.Complete)
	}
	return t
}

func (in *Info) processTable() *table.Table {
	t := &table.Table{Name: "processes", Title: "Processes", Columns: []table.Column{
		{Key: "name", Title: "Process"}, in.rankColumn(), {Key: "pid", Title: "PID", Unit: words.ID},
		{Key: "ppid", Title: "Parent", Unit: words.ID, Drop: 2}, {Key: "start_ns", Title: "First call", Unit: words.Nanoseconds, Drop: 1},
		{Key: "threads", Title: "Threads", Unit: words.Count}, {Key: "calls", Title: "Calls", Unit: words.Count},
		{Key: "commands", Title: "Commands", Unit: words.Count}, {Key: "ended"},
	}}
	if slices.ContainsFunc(in.Processes, func(p Process) bool { return p.Ended != nil }) {
		t.Columns[len(t.Columns)-1].Title = "Ended"
	}
	for _, p := range in.Processes {
		t.Add(p.Name, p.Rank, p.PID, p.Parent, p.StartNS, p.Threads, p.Calls, p.Commands, p.ending())
	}
	return t
}

func (p *Process) ending() string {
	switch {
	case p.Ended == nil:
		return ""
	case p.ExitCode != nil:
		return fmt.Sprint("exit ", *p.ExitCode)
	case p.Signal != nil:
		return *p.Signal
	default:
		return string(*p.Ended)
	}
}

func (in *Info) deviceTable() *table.Table {
	pid := table.Column{Key: "pid", Unit: words.ID, Drop: 1}
	if len(in.Processes) > len(in.Traces) {
		pid.Title = "PID"
	}
	t := &table.Table{Name: "devices", Title: "Devices", Columns: []table.Column{
		{Key: "name", Title: "Device"}, in.rankColumn(), pid, {Key: "backend", Title: "Type", Drop: 4},
		{Key: "platform"}, {Key: "vendor"}, {Key: "version"}, {Key: "driver"},
		{Key: "compute_units", Title: "Units", Unit: words.Count, Drop: 7}, {Key: "memory_bytes", Title: "Memory", Unit: words.Bytes, Drop: 8},
		{Key: "queues", Title: "Queues", Unit: words.Count, Drop: 5}, {Key: "commands", Title: "Commands", Unit: words.Count},
		{Key: "timed", Title: "Timed", Unit: words.Count, Drop: 2}, {Key: "resolution_ns", Title: "Timer step", Unit: words.Nanoseconds, Drop: 6},
		{Key: "clock_error_ns", Title: "Clock error", Unit: words.Nanoseconds}, {Key: "clock_drift_ppm"}, {Title: "Drift", Unit: words.ID, Drop: 3},
	}}
	for _, d := range in.Devices {
		var drift any
		if d.ClockDriftPPM != nil {
			drift = fmt.Sprintf("%.1f ppm", *d.ClockDriftPPM)
		}
		t.Add(d.Name, d.Rank, d.PID, d.Backend, d.Platform, d.Vendor, d.Version, d.Driver, d.ComputeUnits, d.Memory,
			d.Queues, d.Commands, d.Timed, d.ResolutionNS, orNil(d.ClockErrorNS), orNil(d.ClockDriftPPM), drift)
	}
	return t
}

// drivers gives the long strings that would not fit in the table of devices, once for each model.
func (in *Info) drivers() *table.Table {
	t, listed := &table.Table{Title: "Drivers"}, map[string]bool{}
	for _, d := range in.Devices {
		line := fmt.Sprintf("%s: %s, driver %s, %s", d.Name, d.Platform, d.Driver, d.Version)
		if !listed[line] && len(listed) < mostRows {
			listed[line], t.Footer = true, append(t.Footer, line)
		}
	}
	return t
}
