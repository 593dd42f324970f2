package testenv

import (
	"strings"
	"syscall"
	"testing"
)

func TestEachRuntimeIsTheOnlyPlatform(t *testing.T) {
	for r, want := range map[Runtime]string{
		PoCL:     "Portable Computing Language",
		PoCL7:    "Portable Computing Language",
		Intel:    "Intel(R) OpenCL",
		Oclgrind: "Oclgrind",
	} {
		t.Run(string(r), func(t *testing.T) {
			list := r.Cmd(t).OK(t, Tool(t, "clinfo", "clinfo"), "-l").Stdout
			if strings.Count(list, "Platform #") != 1 || !strings.Contains(list, want) {
				t.Errorf("want only %s, got:\n%s", want, list)
			}
		})
	}
}

func TestRunSaysHowTheProgramEnded(t *testing.T) {
	for script, want := range map[string]Result{
		"echo $A; echo err >&2; exit 3": {Stdout: "b\n", Stderr: "err\n", Code: 3},
		"kill -TERM $$":                 {Code: -1, Signal: syscall.SIGTERM},
	} {
		if got := (Cmd{}).With("A=a", "A=b").Run(t, "sh", "-c", script); got != want {
			t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
	}
}
