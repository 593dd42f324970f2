package layout

import (
	"bufio"
	"fmt"
	"io"

	"ptitrace/analyze/report"
	"ptitrace/format"
)

// Cliprof writes the report's API timing and device timing as cliprof does, which has no submission table.
func Cliprof(w io.Writer, r *report.Report, demangle bool) error {
	out := bufio.NewWriter(w)
	commands := deviceRows(r, demangle)
	fmt.Fprintf(out, "Total Enqueues: %d\n", enqueues(r, commands))
	if r.Options.Sections&report.APITiming != 0 {
		cliprofTable(out, "Host", apiRows(r))
	}
	if r.Options.Sections&report.DeviceTiming != 0 {
		cliprofTable(out, "Device", commands)
	}
	return out.Flush()
}

// enqueues counts the commands, or without them the calls that enqueued one.
func enqueues(r *report.Report, commands []row) int64 {
	sum, _ := totals(commands, 0)
	if len(commands) == 0 {
		api := format.API{Functions: r.Run.Functions}
		for _, row := range r.API {
			if api.Functions[api.Lookup(row.Name)].Command != "" {
				sum.calls += row.Calls - row.Errors - row.Unreturned
			}
		}
	}
	return sum.calls
}

func cliprofTable(out io.Writer, side string, rows []row) {
	const heading = "Function Name"
	rows = merged(rows)
	sum, width := totals(rows, len(heading))
	fmt.Fprintf(out, "\n%s Performance Timing Results:\n\nTotal Time (ns): %d\n\n", side, sum.time)
	fmt.Fprintf(out, "%*s, %6s, %13s, %8s, %13s, %13s, %13s\n",
		width, heading, "Calls", "Time (ns)", "Time (%)", "Average (ns)", "Min (ns)", "Max (ns)")
	for _, r := range rows {
		fmt.Fprintf(out, "%*s, %6d, %13d, %7.2f%%, %13d, %13d, %13d\n",
			width, r.name, r.calls, r.time, percent(r.time, sum.time), r.average(), r.min, r.max)
	}
}
