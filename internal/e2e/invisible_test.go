//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ptitrace/analyze/scan"
	"ptitrace/internal/testenv"
)

func TestAnswersAreTheSameAsUntraced(t *testing.T) {
	testenv.On(t, append(everyRuntime, testenv.PoCL7), func(t *testing.T, cmd testenv.Cmd) {
		r := recordUnchanged(t, cmd, program(t, "answers"))
		r.expectLaunches(t, "tick", r.API.named("clEnqueueNDRangeKernel").Calls-3)
		expect(t, "failed clSetKernelArg", r.API.named("clSetKernelArg").Errors, 3)
	})
}

func TestCallbacksThatCallOpenCL(t *testing.T) {
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		r := recordUnchanged(t, cmd, program(t, "scenes"), "callbacks")
		r.expectLaunches(t, "tick", 401)
		expect(t, "rows for two kernels of one name, and a read", len(r.Device), 3)
		expect(t, "clCreateKernel", r.API.named("clCreateKernel").Calls, 2)
		expect(t, "clSetUserEventStatus", r.API.named("clSetUserEventStatus").Calls, 200)
	})
}

// PoCL runs a build's callback inside clBuildProgram.
func TestANestedCallsTimeIsCountedOnce(t *testing.T) {
	cmd := testenv.PoCL.Cmd(t)
	r := record(t, cmd, program(t, "scenes"), "callbacks")
	run := openRun(t, cmd)
	var builds, inner int64
	must(t, scan.Rows(run, scan.Query{Calls: scan.All}, func(b scan.Batch, from, to int) error {
		c := b.(*scan.Calls)
		for i := from; i < to; i++ {
			switch name := run.Functions[c.Function[i]].Name; {
			case name == "clBuildProgram":
				builds += c.Duration[i]
			case name == "clCreateKernel" && c.Depth[i] == 1:
				inner += c.Duration[i]
			}
		}
		return nil
	}))
	expect(t, "a nested call was seen", inner > 0, true)
	expect(t, "build time", r.API.named("clBuildProgram").Total, builds-inner)
}

func TestOurEventsKeepNoContextAlive(t *testing.T) {
	recordUnchanged(t, testenv.PoCL.Cmd(t), program(t, "scenes"), "released-queue").expectLaunches(t, "tick", 1)
	r := recordUnchanged(t, testenv.PoCL.Cmd(t), program(t, "scenes"), "orphan")
	expect(t, "with a destructor callback", r.Device.named("tick"), row{Name: "tick", Calls: 1})
}

func TestTheProgramKeepsItsStreamsAndSignals(t *testing.T) {
	cmd := testenv.Cmd{Dir: t.TempDir(), Stdin: strings.NewReader("in\n")}
	r := ptirec(t, cmd, "-q", "sh", "-c", `cat; echo "$@" >&2; exit 42`, "sh", "-h", "--help")
	expect(t, "result", r, testenv.Result{Stdout: "in\n", Stderr: "-h --help\n", Code: 42})

	cmd.Stdin = nil
	expect(t, "open descriptors", ptirec(t, cmd, "-q", "ls", "/proc/self/fd").Stdout, cmd.OK(t, "ls", "/proc/self/fd").Stdout)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1} {
		running := startPtirec(t, cmd, "sh", "-c", "echo ready; exec sleep 60")
		nextLine(t, running.stdout)
		must(t, running.Process.Signal(signal))
		_ = running.Wait()
		expect(t, "signal", running.ProcessState.Sys().(syscall.WaitStatus).Signal(), signal)
		expect(t, "complete", readReport(t, cmd).Complete, true)
	}
}

func TestAProgramThatCannotStartLeavesEarlierTraces(t *testing.T) {
	cmd := testenv.Cmd{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "run.ptr"), []byte("earlier"), 0o644))
	for want, args := range map[int][]string{
		127: {"no-such-program"}, 126: {"-o", "run.ptr", "./run.ptr"}, 125: {"-o", "absent/x.ptr", "true"}, 2: {"-o", "x.txt", "true"},
	} {
		expect(t, "exit code", ptirec(t, cmd, args...).Code, want)
		expect(t, "the folder", cmd.OK(t, "sh", "-c", "ls -A; cat run.ptr").Stdout, "run.ptr\nearlier")
	}
}

func TestTracesArePrivateAndNeverOverwritten(t *testing.T) {
	cmd := testenv.Cmd{Dir: t.TempDir()}.With("SECRET=hunter2")
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "x.ptr"), nil, 0o644))
	cmd.OK(t, "sh", "-c", `"$0" -o x.ptr true; for i in 1 2 3 4 5 6; do "$0" true & done; wait`, testenv.Ptirec(t))
	traces, _ := filepath.Glob(filepath.Join(cmd.Dir, "*"))
	expect(t, "files", len(traces), 7)
	for _, path := range traces {
		info, err := os.Stat(path)
		must(t, err)
		expect(t, "permissions", info.Mode(), 0o600)
		said := cmd.OK(t, testenv.Ptian(t), "info", "--format", "json", path).Stdout
		expect(t, "the environment shows", strings.Contains(said, "hunter2"), false)
	}
}
