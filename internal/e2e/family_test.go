//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/record/shim"
)

func TestChildrenAndThreadsAreCountedOnce(t *testing.T) {
	for scene, want := range map[string]struct{ launches, visits int64 }{
		"fork-first": {6, 0}, "fork": {5, 1}, "exec": {6, 0}, "system": {6, 1}, "spawn": {6, 0},
		"no-descriptors": {3, 1}, "threads": {3, 5000}, "processes": {3, 1000}, "crowd": {3 + 32*100, 0},
	} {
		t.Run(scene, func(t *testing.T) {
			r := record(t, testenv.PoCL.Cmd(t), program(t, "family"), scene)
			r.expectLaunches(t, "tick", want.launches)
			expect(t, "launch calls", r.API.named("clEnqueueNDRangeKernel").Calls, want.launches)
			expect(t, "visits", r.API.named("clGetDeviceInfo").Calls, want.visits)
		})
	}
}

// running is a ptirec that a test talks to.
type running struct {
	*exec.Cmd
	stdin          io.Closer
	stdout, stderr *bufio.Reader
}

func startPtirec(t *testing.T, cmd testenv.Cmd, args ...string) running {
	t.Helper()
	r := running{Cmd: cmd.Command(t, testenv.Ptirec(t), args...)}
	// Pipes of our own, since Wait closes those of exec and children may outlive ptirec.
	pipe := func() (*os.File, *os.File) {
		read, write, err := os.Pipe()
		must(t, err)
		t.Cleanup(func() { _, _ = read.Close(), write.Close() })
		return read, write
	}
	stdin, toStdin := pipe()
	fromStdout, stdout := pipe()
	fromStderr, stderr := pipe()
	r.Stdin, r.Stdout, r.Stderr = stdin, stdout, stderr
	r.stdin, r.stdout, r.stderr = toStdin, bufio.NewReader(fromStdout), bufio.NewReader(fromStderr)
	must(t, r.Start())
	_, _ = stdout.Close(), stderr.Close()
	return r
}

func nextLine(t *testing.T, from *bufio.Reader) string {
	t.Helper()
	line, err := from.ReadString('\n')
	must(t, err)
	return line
}

func TestAChildThatLivesOn(t *testing.T) {
	visits := func(t *testing.T, cmd testenv.Cmd) int64 {
		r := readReport(t, cmd)
		expect(t, "complete", r.Complete, true)
		return r.API.named("clGetDeviceInfo").Calls
	}
	for name, c := range map[string]struct {
		end    func(running) error
		visits int64
	}{
		"is recorded to its end": {func(r running) error { return r.stdin.Close() }, 2},
		"is left at Ctrl-C":      {func(r running) error { return r.Process.Signal(os.Interrupt) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := testenv.PoCL.Cmd(t)
			r := startPtirec(t, cmd, program(t, "family"), "daemon")
			expectText(t, "stderr", nextLine(t, r.stderr), "still recording")
			must(t, c.end(r))
			must(t, r.Wait())
			expect(t, "visits", visits(t, cmd), c.visits)
		})
	}
	t.Run("is left with --no-wait", func(t *testing.T) {
		cmd := testenv.PoCL.Cmd(t)
		must(t, startPtirec(t, cmd, "--no-wait", program(t, "family"), "daemon").Wait())
		expect(t, "visits", visits(t, cmd), 1)
	})
	t.Run("is not waited for if it made no call", func(t *testing.T) {
		cmd := testenv.PoCL.Cmd(t)
		must(t, startPtirec(t, cmd, program(t, "family"), "idle-daemon").Wait())
		expect(t, "visits", visits(t, cmd), 0)
	})
}

func TestTheShimIsCleanUnderSanitizers(t *testing.T) {
	testenv.Heavy(t)
	sanitize := []string{"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}
	library, err := shim.Compile(append(sanitize, "-O1")...)
	must(t, err)
	cache := t.TempDir()
	cmd := testenv.PoCL.Cmd(t).With("XDG_CACHE_HOME="+cache, "ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0")
	cmd.OK(t, testenv.Ptirec(t), "true")
	cached, _ := filepath.Glob(filepath.Join(cache, "ptirec", "*.so"))
	must(t, os.WriteFile(cached[0], library, 0o700))
	build := func(name string) string { return testenv.CC(t, "testdata/"+name+".c", append(sanitize, "-lOpenCL")...) }

	record(t, cmd, build("family"), "crowd").expectLaunches(t, "tick", 3+32*100)
	record(t, cmd, build("truth"))
	recordUnchanged(t, cmd, build("answers"))
	scenes := build("scenes")
	for _, scene := range []string{"callbacks", "orphan", "linked", "conditional"} {
		record(t, cmd, fmt.Sprint("--conditional-collection=", scene == "conditional"), scenes, scene)
	}
}
