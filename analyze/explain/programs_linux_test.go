package explain

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/internal/zetest"
)

// recorded runs a program under ptirec, and returns what it printed and what ptian explain makes of it.
func recorded(t testing.TB, cmd testenv.Cmd, args ...string) (string, *Explanation) {
	t.Helper()
	printed := cmd.OK(t, testenv.Ptirec(t), append([]string{"-q", "-o", "run.ptr"}, args...)...).Stdout
	e := new(Explanation)
	explained := cmd.OK(t, testenv.Ptian(t), "explain", "run.ptr", "--format", "json").Stdout
	if err := json.Unmarshal([]byte(explained), e); err != nil {
		t.Fatal(err)
	}
	return printed, e
}

func (e *Explanation) finding(rule string) *Finding {
	if i := slices.IndexFunc(e.Findings, func(f Finding) bool { return f.Rule == rule }); i >= 0 {
		return &e.Findings[i]
	}
	return nil
}

// steady returns the findings but for first-launch. A driver's cache or the scheduler can hold
// up the first launch of any program, and the finding is then true.
func (e *Explanation) steady() []Finding {
	return slices.DeleteFunc(slices.Clone(e.Findings), func(f Finding) bool { return f.Rule == "first-launch" })
}

func TestEachFaultIsFoundAndItsTwinIsClean(t *testing.T) {
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	// The runs share a kernel cache of their own, so the first finds it empty.
	cmd = cmd.With("POCL_CACHE_DIR="+t.TempDir(), "POCL_KERNEL_CACHE=1")
	t.Run("first-launch", func(t *testing.T) {
		if _, e := recorded(t, cmd, program, "first-launch", "faulty"); e.finding("first-launch") == nil {
			t.Errorf("an empty kernel cache gave %v", costs(e))
		}
		if _, e := recorded(t, cmd, program, "first-launch", "fixed"); len(e.steady()) > 0 {
			t.Errorf("a full kernel cache gave %v", costs(e))
		}
	})
	for _, scene := range []struct{ rule, subject string }{
		{"repeated-build", "add, twice"}, {"launch-bound", "add"}, {"sync-every-launch", "add"},
		{"poor-local-size", "twice"}, {"small-transfers", "clEnqueueWriteBuffer"},
		{"repeated-upload", "clEnqueueWriteBuffer"}, {"allocation-churn", "clCreateBuffer"},
		{"api-errors", "clBuildProgram"}, {"leaks", "clCreateBuffer"}, {"needed-upload", ""},
	} {
		t.Run(scene.rule, func(t *testing.T) {
			if _, e := recorded(t, cmd, program, scene.rule, "fixed"); len(e.steady()) > 0 {
				t.Errorf("the fixed program gave %v", costs(e))
			}
			if scene.subject == "" {
				return
			}
			_, e := recorded(t, cmd, program, scene.rule, "faulty")
			if f := e.finding(scene.rule); f == nil || f.Subject != scene.subject {
				t.Errorf("the faulty program gave %v", costs(e))
			}
			hasLog := len(e.BuildLogs) == 1 && strings.Contains(e.BuildLogs[0].Log, "undeclared")
			if scene.rule == "api-errors" && !hasLog {
				t.Errorf("the logs are %v", e.BuildLogs)
			}
		})
	}
}

// BenchmarkWhatAFixSaves gives the saving as a multiple of the cost that was stated, which should be near 1.
// The program times itself, so the saving is known without the trace.
func BenchmarkWhatAFixSaves(b *testing.B) {
	program, cmd := testenv.CC(b, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(b)
	for _, rule := range []string{
		"repeated-build", "sync-every-launch", "small-transfers", "repeated-upload",
		"allocation-churn", "poor-local-size",
	} {
		b.Run(rule, func(b *testing.B) {
			took := func(version string) (float64, *Finding) {
				printed, e := recorded(b, cmd, program, rule, version)
				ns, err := strconv.ParseFloat(strings.TrimSpace(printed), 64)
				if err != nil {
					b.Fatal(err)
				}
				return ns, e.finding(rule)
			}
			var saved, stated float64
			for b.Loop() {
				before, found := took("faulty")
				after, _ := took("fixed")
				if found == nil {
					b.Fatal("the fault was not found")
				}
				saved += before - after
				stated += float64(found.CostNS)
			}
			b.ReportMetric(saved/stated, "saved/stated")
		})
	}
}

func TestASampledRunGetsTheSameFinding(t *testing.T) {
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	_, e := recorded(t, cmd, "--device-sample", "8", program, "small-transfers", "faulty")
	transfers := e.Breakdown[Transfers]
	f := e.finding("small-transfers")
	if f == nil || f.Basis != Estimated || !transfers.Estimated || transfers.ErrorNS == nil {
		t.Errorf("got %+v and %+v", transfers, e.Findings)
	}
}

func TestLevelZero(t *testing.T) {
	program := testenv.CC(t, "testdata/faults_ze.c", "-lze_loader")
	cmd := zetest.Cmd(t, zetest.Driver(t), testenv.PoCL).With("ZETEST_KERNEL_US=1000")
	_, e := recorded(t, cmd, program, zetest.Source("kernels.cl"), "faulty")
	if e.finding("sync-every-launch") == nil || e.finding("repeated-upload") == nil || e.finding("leaks") == nil {
		t.Errorf("the faulty program gave %v", costs(e))
	}
	waits := waited(e)
	if waits["zeEventHostSynchronize one"] < 30*ms ||
		waits["zeEventHostSynchronize zeCommandListAppendMemoryCopy"] == 0 {
		t.Errorf("the waits are %v", waits)
	}
	if _, e = recorded(t, cmd, program, zetest.Source("kernels.cl"), "fixed"); len(e.steady()) > 0 {
		t.Errorf("the fixed program gave %v", costs(e))
	}
}
