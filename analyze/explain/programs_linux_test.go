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

// eventually gives a check that depends on real timing three tries, since a busy machine can spoil one.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	var err error
	for range 3 {
		if err = check(); err == nil {
			return
		}
	}
	t.Error(err)
}

func TestEachFaultIsFoundAndItsTwinIsClean(t *testing.T) {
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	// The runs share a kernel cache of their own, so the first finds it empty.
	cmd = cmd.With("POCL_CACHE_DIR="+t.TempDir(), "POCL_KERNEL_CACHE=1")
	if _, e := recorded(t, cmd, program, "first-launch", "faulty"); e.finding("first-launch") == nil {
		t.Errorf("an empty kernel cache gave %v", costs(e))
	}
	for rule, subject := range map[string]string{
		"repeated-build": "add, twice", "launch-bound": "add", "sync-every-launch": "add", "poor-local-size": "twice",
		"small-transfers": "clEnqueueWriteBuffer", "repeated-upload": "clEnqueueWriteBuffer", "allocation-churn": "clCreateBuffer",
		"api-errors": "clBuildProgram", "leaks": "clCreateBuffer", "first-launch": "", "needed-upload": "",
	} {
		t.Run(rule, func(t *testing.T) {
			eventually(t, func() error {
				_, e := recorded(t, cmd, program, rule, "faulty")
				if f := e.finding(rule); subject != "" && (f == nil || f.Subject != subject) {
					return fmt.Errorf("the faulty program gave %v", costs(e))
				}
				if rule == "api-errors" && (len(e.BuildLogs) != 1 || !strings.Contains(e.BuildLogs[0].Log, "undeclared")) {
					return fmt.Errorf("the logs are %v", e.BuildLogs)
				}
				if _, e = recorded(t, cmd, program, rule, "fixed"); len(e.Findings) > 0 {
					return fmt.Errorf("the fixed program gave %v", costs(e))
				}
				return nil
			})
		})
	}
}

// The program times itself, so the saving is known without the trace.
func TestAFixSavesAboutTheStatedCost(t *testing.T) {
	testenv.Heavy(t)
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	for _, rule := range []string{"repeated-build", "sync-every-launch", "small-transfers", "repeated-upload", "allocation-churn", "poor-local-size"} {
		took := func(version string) (float64, *Explanation) {
			printed, e := recorded(t, cmd, program, rule, version)
			ns, err := strconv.ParseFloat(strings.TrimSpace(printed), 64)
			if err != nil {
				t.Fatal(err)
			}
			return ns, e
		}
		eventually(t, func() error {
			before, e := took("faulty")
			after, _ := took("fixed")
			if len(e.Findings) == 0 || e.Findings[0].Rule != rule {
				return fmt.Errorf("%s is not the top one of %v", rule, costs(e))
			}
			if ratio := (before - after) / float64(e.Findings[0].CostNS); ratio < 0.5 || ratio > 2 {
				return fmt.Errorf("%s: the fix saved %.2f times the cost", rule, ratio)
			}
			return nil
		})
	}
}

func TestASampledRunGetsTheSameFinding(t *testing.T) {
	program, cmd := testenv.CC(t, "testdata/faults.c", "-lOpenCL"), testenv.PoCL.Cmd(t)
	eventually(t, func() error {
		_, e := recorded(t, cmd, "--device-sample", "8", program, "launch-bound", "faulty")
		if f := e.finding("launch-bound"); f == nil || f.Basis != Estimated || !e.Breakdown[0].Estimated || e.Breakdown[0].ErrorNS == nil {
			return fmt.Errorf("got %+v and %+v", e.Breakdown[0], e.Findings)
		}
		return nil
	})
}

func TestLevelZero(t *testing.T) {
	program := testenv.CC(t, "testdata/faults_ze.c", "-lze_loader")
	cmd := zetest.Cmd(t, zetest.Driver(t), testenv.PoCL).With("ZETEST_KERNEL_US=1000")
	eventually(t, func() error {
		_, e := recorded(t, cmd, program, zetest.Source("kernels.cl"), "faulty")
		if e.finding("sync-every-launch") == nil || e.finding("repeated-upload") == nil || e.finding("leaks") == nil {
			return fmt.Errorf("the faulty program gave %v", costs(e))
		}
		if waits := waited(e); waits["zeEventHostSynchronize one"] < 30*ms || waits["zeEventHostSynchronize zeCommandListAppendMemoryCopy"] == 0 {
			return fmt.Errorf("the waits are %v", waits)
		}
		if _, e = recorded(t, cmd, program, zetest.Source("kernels.cl"), "fixed"); len(e.Findings) > 0 {
			return fmt.Errorf("the fixed program gave %v", costs(e))
		}
		return nil
	})
}
