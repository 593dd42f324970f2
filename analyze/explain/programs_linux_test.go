package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/internal/zetest"
)

// recorded runs a program under ptirec, and returns what it printed and what ptian explain makes of it.
func recorded(t *testing.T, cmd testenv.Cmd, args ...string) (string, *Explanation) {
	t.Helper()
	printed := cmd.OK(t, testenv.Ptirec(t), append([]string{"-q", "-o", "run.ptr"}, args...)...).Stdout
	e := new(Explanation)
	if err := json.Unmarshal([]byte(cmd.OK(t, testenv.Ptian(t), "explain", "run.ptr", "--format", "json").Stdout), e); err != nil {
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

// eventually is for a check of how long something really took, which a busy machine can spoil. It gives that three tries.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for range 3 {
		err := check()
		if err == nil {
			return
		}
		t.Log(err)
	}
	t.Fail()
}

func TestEachFaultIsFoundAndItsTwinIsClean(t *testing.T) {
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	// The runs share a kernel cache of their own, so the first finds it empty.
	cmd = cmd.With("POCL_CACHE_DIR="+t.TempDir(), "POCL_KERNEL_CACHE=1")
	t.Run("first-launch", func(t *testing.T) {
		if _, e := recorded(t, cmd, program, "first-launch", "faulty"); e.finding("first-launch") == nil {
			t.Errorf("an empty kernel cache gave %v", costs(e))
		}
		eventually(t, func() error {
			if _, e := recorded(t, cmd, program, "first-launch", "fixed"); len(e.Findings) > 0 {
				return fmt.Errorf("a full kernel cache gave %v", costs(e))
			}
			return nil
		})
	})
	for _, scene := range []struct{ rule, subject string }{
		{"repeated-build", "add, twice"}, {"launch-bound", "add"}, {"sync-every-launch", "add"}, {"poor-local-size", "twice"},
		{"small-transfers", "clEnqueueWriteBuffer"}, {"repeated-upload", "clEnqueueWriteBuffer"}, {"allocation-churn", "clCreateBuffer"},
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
			if scene.rule == "api-errors" && (len(e.BuildLogs) != 1 || !strings.Contains(e.BuildLogs[0].Log, "undeclared")) {
				t.Errorf("the logs are %v", e.BuildLogs)
			}
		})
	}
}

// The program times itself, so the saving is known without the trace.
func TestAFixSavesAboutTheStatedCost(t *testing.T) {
	testenv.Heavy(t)
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	for _, rule := range []string{"repeated-build", "sync-every-launch", "small-transfers", "repeated-upload", "allocation-churn", "poor-local-size"} {
		took := func(version string) (float64, []Finding) {
			printed, e := recorded(t, cmd, program, rule, version)
			ns, err := strconv.ParseFloat(strings.TrimSpace(printed), 64)
			if err != nil {
				t.Fatal(err)
			}
			return ns, e.steady()
		}
		eventually(t, func() error {
			before, found := took("faulty")
			after, _ := took("fixed")
			if len(found) == 0 || found[0].Rule != rule {
				return fmt.Errorf("%s is not the top one of %v", rule, found)
			}
			if ratio := (before - after) / float64(found[0].CostNS); ratio < 0.5 || ratio > 2 {
				return fmt.Errorf("%s: the fix saved %.2f times the cost", rule, ratio)
			}
			return nil
		})
	}
}

func TestASampledRunGetsTheSameFinding(t *testing.T) {
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	_, e := recorded(t, cmd, "--device-sample", "8", program, "small-transfers", "faulty")
	transfers := e.Breakdown[Transfers]
	if f := e.finding("small-transfers"); f == nil || f.Basis != Estimated || !transfers.Estimated || transfers.ErrorNS == nil {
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
	if waits := waited(e); waits["zeEventHostSynchronize one"] < 30*ms || waits["zeEventHostSynchronize zeCommandListAppendMemoryCopy"] == 0 {
		t.Errorf("the waits are %v", waits)
	}
	if _, e = recorded(t, cmd, program, zetest.Source("kernels.cl"), "fixed"); len(e.steady()) > 0 {
		t.Errorf("the fixed program gave %v", costs(e))
	}
}
