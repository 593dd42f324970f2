package report_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "ptitrace/analyze/report"

	"github.com/google/go-cmp/cmp"

	"ptitrace/analyze/render/table"
	"ptitrace/analyze/render/tables"
	"ptitrace/format"
)

var update = flag.Bool("update", false, "rewrite the expected reports in testdata/traces")

const recordings = "../../testdata/traces"

func TestRecordings(t *testing.T) {
	t.Chdir(recordings)
	traces, _ := filepath.Glob("*.ptr")
	if len(traces) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, trace := range traces {
		t.Run(trace, func(t *testing.T) {
			checkAgainstRows(t, trace)
			for ext, f := range map[string]table.Format{".txt": table.Terminal, ".json": table.JSON} {
				var got bytes.Buffer
				if err := tables.WriteReport(&got, table.Style{Format: f, Width: 120}, build(t, Options{}, trace),
					0); err != nil {
					t.Fatal(err)
				}
				golden := strings.TrimSuffix(trace, ".ptr") + ext
				if *update {
					if err := os.WriteFile(golden, got.Bytes(), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				want, err := os.ReadFile(golden)
				if diff := cmp.Diff(string(want), got.String()); err != nil || diff != "" {
					t.Errorf("%s: %v\n%s\nIf the change is meant: go test ./analyze/report -update", golden, err, diff)
				}
			}
		})
	}
}

// These counts follow from the programs, not from the traces.
func TestRecordingsHaveTheKnownCounts(t *testing.T) {
	matmul := map[string]int64{"matmul_naive": 4, "matmul_tiled": 4, "clEnqueueWriteBuffer": 2,
		"clEnqueueFillBuffer": 2, "clEnqueueReadBuffer": 2}
	for trace, want := range map[string]map[string]int64{
		"matmul.ptr": matmul, "matmul-intel.ptr": matmul, "matmul-oclgrind.ptr": matmul,
		"ffmpeg.ptr": {"avgblur_horiz": 30, "avgblur_vert": 30, "clEnqueueReadImage": 30, "clEnqueueWriteImage": 30},
	} {
		got := map[string]int64{}
		for _, row := range build(t, Options{}, filepath.Join(recordings, trace)).Device {
			got[row.Name] = row.Timed
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", trace, diff)
		}
	}
}

// plain is a row worked out from every single time.
type plain struct {
	times                         []int64
	calls, errors, queued, submit int64
}

// checkAgainstRows compares a report with sums over the file's rows, read without package analyze.
func checkAgainstRows(t *testing.T, path string) {
	t.Helper()
	want := plainRows(t, path)
	check := func(name string, calls, errors, queued, submit int64, s Stats) {
		p := want[name]
		if p == nil {
			t.Fatalf("%s is not in the trace", name)
		}
		p.calls -= calls
		p.errors -= errors
		p.queued -= queued
		p.submit -= submit
		if n := len(p.times); p.calls == 0 && int(calls) == n { // the name has this one row
			slices.Sort(p.times)
			near := func(got, want int64) bool { return 100*max(got-want, want-got) <= want }
			if s.MinNS != p.times[0] || s.MaxNS != p.times[n-1] || !near(s.P50NS, p.times[(n-1)/2]) ||
				!near(s.P99NS, p.times[(99*n-1)/100]) {
				t.Errorf("%s: %+v does not describe its %d times", name, s, n)
			}
		}
		p.times = append(p.times, -s.TotalNS)
	}
	r := build(t, Options{}, path)
	for _, row := range r.API {
		check("call "+row.Name, row.Calls, row.Errors, 0, 0, row.Stats)
	}
	for _, row := range r.Device {
		check(row.Name, row.Calls, 0, row.QueuedNS, row.SubmitNS, row.Stats)
	}
	for name, p := range want {
		var left int64
		for _, ns := range p.times {
			left += ns
		}
		if got := fmt.Sprint(p.calls, p.errors, left, p.queued, p.submit); got != "0 0 0 0 0" {
			t.Errorf("%s: the report lacks these calls, errors, time, queued and submit time: %s", name, got)
		}
	}
}

func plainRows(t *testing.T, path string) map[string]*plain {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	must(err)
	r, err := format.NewReader(bytes.NewReader(data), int64(len(data)))
	must(err)
	rows := map[string]*plain{}
	kernels := map[uint32]string{}
	functions := r.Header.API.Functions
	row := func(name string) *plain {
		if rows[name] == nil {
			rows[name] = new(plain)
		}
		rows[name].calls++
		return rows[name]
	}
	var d format.Decoder
	each := func(kind format.Kind, read func()) {
		for _, chunk := range r.Chunks {
			if chunk.Kind == kind {
				must(d.Load(r, chunk))
				read()
			}
		}
	}
	each(format.KindDescriptions, func() {
		var described format.Descriptions
		must(d.Record(&described))
		for _, k := range described.Kernels {
			kernels[k.ID] = k.Name
		}
	})
	each(format.KindCalls, func() {
		var c format.Calls
		must(d.Table(&c))
		for i, f := range c.Function {
			p := row("call " + functions[f].Name)
			if c.Duration[i] != format.Unreturned {
				p.times = append(p.times, c.Duration[i]-c.Nested[i])
				if functions[f].IsError(c.Status[i]) {
					p.errors++
				}
			}
		}
	})
	each(format.KindCommands, func() {
		var c format.Commands
		must(d.Table(&c))
		for i, f := range c.Function {
			name := functions[f].Name
			if c.Kernel[i] != 0 {
				name = kernels[c.Kernel[i]]
			}
			p := row(name)
			if c.Outcome[i] == format.Stamped && c.Queued[i] != 0 && c.Start[i] != 0 && c.Flags[i]&format.Batch == 0 {
				p.times = append(p.times, c.End[i]-c.Start[i])
				p.queued += c.Submit[i] - c.Queued[i]
				p.submit += c.Start[i] - c.Submit[i]
			}
		}
	})
	return rows
}
