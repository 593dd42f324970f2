package layout

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"ptitrace/analyze/report"
	"ptitrace/format"
)

// CLTracer writes the report's sections as cl_tracer does. API timing is laid
// out as by ze_hot_functions if all the calls are Level Zero's.
func CLTracer(w io.Writer, r *report.Report, demangle bool) error {
	out := bufio.NewWriter(w)
	api := section{"API Timing", "API", timingTable("Function", 10)}
	if r.Options.Sections&report.APITiming != 0 {
		anyOpenCL := slices.ContainsFunc(r.API, func(row report.APIRow) bool { return row.API != format.LevelZero })
		if len(r.API) > 0 && !anyOpenCL {
			api.writeWithoutBackends(out, r.TotalNS, apiRows(r))
		} else {
			api.write(out, r.TotalNS, apiRows(r))
		}
	}
	if r.Options.Sections&report.DeviceTiming != 0 {
		section{"Device Timing", "Device", timingTable("Kernel", 12)}.write(out, r.TotalNS, deviceRows(r, demangle))
	}
	if r.Options.Sections&report.Submission != 0 {
		section{"Kernel Submission", "Device", submissionTable}.write(out, r.TotalNS, deviceRows(r, demangle))
	}
	return out.Flush()
}

// section is the frame that cl_tracer's three reports share.
type section struct {
	title, subject string
	table          func(io.Writer, []row)
}

var backends = []format.Backend{format.CPU, format.GPU, format.Accelerator, format.NoBackend}

func (s section) write(out io.Writer, duration int64, rows []row) {
	byBackend := map[string][]row{}
	for _, r := range rows {
		byBackend[r.backend] = append(byBackend[r.backend], r)
	}
	labels := []string{"Total Execution Time (ns):"}
	times := []int64{duration}
	width := 0
	for _, backend := range backends {
		if own := byBackend[backend.String()]; own != nil || backend == format.CPU || backend == format.GPU {
			sum, _ := totals(own, 0)
			label := fmt.Sprintf("Total %s Time for %s backend (ns):", s.subject, backend)
			labels = append(labels, label)
			times = append(times, sum.time)
			width = max(width, len(label))
		}
	}
	fmt.Fprintf(out, "\n=== %s Results: ===\n\n", s.title)
	for i, label := range labels {
		fmt.Fprintf(out, "%*s %20d\n", width, label, times[i])
	}
	for _, backend := range backends {
		own := byBackend[backend.String()]
		if sum, _ := totals(own, 0); sum.time > 0 {
			fmt.Fprintf(out, "\n== %s Backend: ==\n\n", backend)
			s.table(out, byTime(own))
		}
	}
	fmt.Fprintln(out)
}

func (s section) writeWithoutBackends(out io.Writer, duration int64, rows []row) {
	sum, _ := totals(rows, 0)
	fmt.Fprintf(out, "\n=== %s Results: ===\n\nTotal Execution Time (ns): %d\nTotal %s Time (ns): %d\n\n",
		s.title, duration, s.subject, sum.time)
	s.table(out, byTime(rows))
	fmt.Fprintln(out)
}

func byTime(rows []row) []row {
	rows = merged(rows)
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(b.calls, a.calls), cmp.Compare(b.name, a.name))
	})
	return rows
}

const narrowestName = 10

func timingTable(heading string, percentWidth int) func(io.Writer, []row) {
	return func(out io.Writer, rows []row) {
		sum, width := totals(rows, narrowestName)
		fmt.Fprintf(out, "%*s,%12s,%20s,%*s,%20s,%20s,%20s\n",
			width, heading, "Calls", "Time (ns)", percentWidth, "Time (%)", "Average (ns)", "Min (ns)", "Max (ns)")
		for _, r := range rows {
			fmt.Fprintf(out, "%*s,%12d,%20d,%*.2f,%20d,%20d,%20d\n",
				width, r.name, r.calls, r.time, percentWidth, percent(r.time, sum.time), r.average(), r.min, r.max)
		}
	}
}

func submissionTable(out io.Writer, rows []row) {
	sum, width := totals(rows, narrowestName)
	fmt.Fprintf(out, "%*s,%12s,%20s,%12s,%20s,%12s,%20s,%12s,\n",
		width, "Kernel", "Calls", "Queued (ns)", "Queued (%)",
		"Submit (ns)", "Submit (%)", "Execute (ns)", "Execute (%)")
	for _, r := range rows {
		fmt.Fprintf(out, "%*s,%12d,%20d,%12.2f,%20d,%12.2f,%20d,%12.2f,\n", width, r.name, r.calls,
			r.queued, percent(r.queued, sum.queued), r.submit, percent(r.submit, sum.submit),
			r.time, percent(r.time, sum.time))
	}
}
