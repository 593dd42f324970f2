package export_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ptitrace/format"
	"ptitrace/internal/testenv"
	"ptitrace/internal/tracegen"
)

// totals holds sums, such as "calls" and "call_ns", by function or kernel.
type totals map[string]map[string]int64

// reported is what ptian report says of the traces.
func reported(t *testing.T, traces ...string) totals {
	t.Helper()
	var report struct {
		API, Device []struct {
			Name                        string
			Calls, Errors, Timed, Bytes int64
			Total                       int64 `json:"total_ns"`
			Queued                      int64 `json:"queued_ns"`
			Submit                      int64 `json:"submit_ns"`
		}
	}
	r := testenv.Run(t, testenv.Ptian(t), append([]string{"report", "--format", "json"}, traces...)...)
	must(t, json.Unmarshal([]byte(r.Stdout), &report))
	if len(report.API) == 0 || len(report.Device) == 0 {
		t.Fatalf("nothing to compare: %+v", r)
	}
	sums := totals{}
	add := func(name string, values map[string]int64) {
		for sum, value := range values {
			if sums[sum] == nil {
				sums[sum] = map[string]int64{}
			}
			sums[sum][name] += value
		}
	}
	for _, row := range report.API {
		add(row.Name, map[string]int64{"calls": row.Calls, "call_ns": row.Total, "errors": row.Errors})
	}
	for _, row := range report.Device {
		add(row.Name, map[string]int64{
			"commands": row.Calls, "joined": row.Calls, "timed": row.Timed, "command_ns": row.Total,
			"queued_ns": row.Queued, "submit_ns": row.Submit, "bytes": row.Bytes,
		})
	}
	return sums
}

// agree compares every sum that each of so many engines printed.
func agree(t *testing.T, want totals, printed string, engines int) {
	t.Helper()
	var got map[string]totals
	must(t, json.Unmarshal([]byte(printed), &got))
	if len(got) != engines {
		t.Fatalf("want %d engines in %s", engines, printed)
	}
	for engine, sums := range got {
		if diff := cmp.Diff(want, sums); diff != "" {
			t.Errorf("%s (+) differs from ptian report (-):\n%s", engine, diff)
		}
	}
}

func example(name string) string { return filepath.Join(testenv.Root(), "examples", name) }

// recordStream returns a real recording.
func recordStream(t *testing.T) string {
	cmd := testenv.PoCL.Cmd(t)
	cmd.OK(t, testenv.Ptirec(t), testenv.CC(t, example("stream.c"), "-lOpenCL"))
	return filepath.Join(cmd.Dir, "run.ptr")
}

// synthetic has several chunks, threads and untimed commands.
func synthetic(t *testing.T, events int64) string {
	path := filepath.Join(t.TempDir(), "synthetic.ptr")
	spec := tracegen.Spec{
		Events: events, Launches: 0.9, Kernels: 300, Threads: 3, Drift: 20, Header: format.Header{DeviceSample: 2},
	}
	must(t, spec.WriteFile(path))
	return path
}

// notebookPython runs a script with the engines from conda-forge.
func notebookPython(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	bin := filepath.Join(testenv.Prefix(t, "notebook"), "bin")
	cmd := testenv.Cmd{Dir: dir}.
		With("PATH="+bin+":"+os.Getenv("PATH"), "HOME="+t.TempDir(), "PYTHONDONTWRITEBYTECODE=1")
	script = filepath.Join(testenv.Root(), "analyze", "render", "export", "testdata", script)
	return cmd.OK(t, filepath.Join(bin, "python"), append([]string{script}, args...)...).Stdout
}

func TestPythonReadsTraces(t *testing.T) {
	python := testenv.Python(t, "msgpack", "zstandard")
	hung := tracegen.FileAt(t, filepath.Join(t.TempDir(), "hung.ptr"), format.Header{}, nil, func(b *tracegen.Builder) {
		b.Launch("blur", 10, 700)
		b.Checkpoint(format.Checkpoint{Time: 5000, Open: []format.OpenCall{
			{Thread: 1, Function: b.Function("clFinish"), Start: 3000},
			{Thread: 2, Function: b.Function("clFlush"), Start: 4000},
		}})
		b.Call("clFlush", format.Call{Thread: 2, Start: 4000, Duration: 2000})
	})
	stream, halved := recordStream(t), synthetic(t, 200_000)
	info, err := os.Stat(halved)
	must(t, err)
	must(t, os.Truncate(halved, info.Size()/2))
	unnamed := cmpopts.IgnoreMapEntries(func(sum string, _ map[string]int64) bool {
		return !strings.HasPrefix(sum, "call") && !strings.HasPrefix(sum, "command")
	})
	for _, trace := range []string{stream, hung, halved, tracegen.File(t, format.Header{}, corners)} {
		var got totals
		must(t, json.Unmarshal([]byte(testenv.OK(t, python, example("read_trace.py"), trace).Stdout), &got))
		if diff := cmp.Diff(reported(t, trace), got, unnamed); diff != "" {
			t.Errorf("%s: Python (+) differs from ptian report (-):\n%s", trace, diff)
		}
	}
	testenv.Cmd{}.With("PYTHONPATH="+example(""), "PYTHONDONTWRITEBYTECODE=1").
		OK(t, python, "testdata/details.py", stream)
}

func TestEnginesAgreeWithTheReport(t *testing.T) {
	testenv.Prefix(t, "notebook")
	// The synthetic trace fills more than one row group of each Parquet table.
	traces := []string{recordStream(t), synthetic(t, 2_300_000), tracegen.File(t, format.Header{}, corners)}
	dir := t.TempDir()
	for _, to := range []string{"arrow", "parquet"} {
		testenv.OK(t, testenv.Ptian(t), append([]string{"export", "--to", to, "--args", "-o", dir}, traces...)...)
	}
	agree(t, reported(t, traces...), notebookPython(t, dir, "engines.py", "tables"), 9)
}

func TestNotebookRuns(t *testing.T) {
	testenv.Prefix(t, "notebook")
	trace := recordStream(t)
	dir := filepath.Dir(trace)
	testenv.Cmd{Dir: dir}.OK(t, testenv.Ptian(t), "export", trace, "--to", "parquet", "-o", "tables")
	// One in-order queue runs one command at a time, so it is busy for the sum of their times.
	var busy int64
	for _, ns := range reported(t, trace)["command_ns"] {
		busy += ns
	}
	got := notebookPython(t, dir, "notebook.py", example("notebook.ipynb"))
	if want := fmt.Sprintf("3 plots, busy for %d ns\n", busy); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClusterAgreesWithTheReport(t *testing.T) {
	testenv.Prefix(t, "notebook")
	cmd := testenv.OpenMPI(t, testenv.PoCL.Cmd(t))
	matmul := testenv.CC(t, example("matmul.c"), "-lOpenCL")
	// Each rank launches 100 kernels more than the last. Sampling puts nulls among the Unix times.
	cmd.OK(t, "mpirun.openmpi", "-n", "4", testenv.Ptirec(t), "--device-sample", "2",
		"sh", "-c", `exec "$0" 64 $((OMPI_COMM_WORLD_RANK * 100 + 100))`, matmul)
	var exports []*exec.Cmd
	for rank := range 4 {
		export := cmd.Command(t, testenv.Ptian(t), "export", fmt.Sprintf("run.rank%d.ptr", rank),
			"--to", "parquet", "--partition", "-o", "dataset")
		must(t, export.Start())
		exports = append(exports, export)
	}
	for _, export := range exports {
		must(t, export.Wait())
	}
	want := reported(t, cmd.Dir)
	if launches := want["commands"]["matmul_tiled"]; launches != 1000 || want["timed"]["matmul_tiled"] == launches {
		t.Errorf("the folder's report has %d launches, and %v timed", launches, want["timed"])
	}
	dataset := filepath.Join(cmd.Dir, "dataset")
	agree(t, want, notebookPython(t, dataset, "engines.py", "dataset"), 5)
	agree(t, want, notebookPython(t, dataset, "engines.py", "cluster"), 1)
}
