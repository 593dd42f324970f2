//go:build linux

package main

import (
	"testing"

	"ptitrace/internal/testenv"
)

func TestLimitedAddressSpace(t *testing.T) {
	// GOMAXPROCS stands for a large node, and ulimit -s for one on which every thread would get a large stack.
	const limited = "export GOMAXPROCS=128; ulimit -Ss 100000; ulimit -v 1500000; "

	t.Run("the program inherits the limits", func(t *testing.T) {
		got := newShell(t).ok(limited + "ptirec sh -c 'ulimit -Sv; ulimit -Hv; ulimit -s'").Stdout
		if got != "1500000\n1500000\n100000\n" {
			t.Errorf("got %q", got)
		}
	})

	t.Run("recording, capturing and reporting work", func(t *testing.T) {
		s := newShell(t)
		s.cmd = s.cmd.With(testenv.PoCL.Cmd(t).Env...).With("POCL_MAX_PTHREAD_COUNT=2")
		matmul := testenv.CC(t, testenv.Root()+"/examples/matmul.c", "-lOpenCL")
		r := s.ok(limited + "ptirec -d --capture tiled --launches 1 " + matmul + " 16 5000; ptian report run.ptr")
		matches(t, r.Stderr, `^ *matmul_tiled, +5000,`, `ulimit -v lowers the capture budget`, `captured 1 of `)
		matches(t, r.Stdout, `^matmul_naive +5,000 `)
	})

	t.Run("the program runs on when the room runs out", func(t *testing.T) {
		s := newShell(t)
		s.cmd = s.cmd.With(testenv.PoCL.Cmd(t).Env...)
		program := testenv.CC(t, testenv.Root()+"/scripts/bench/workloads/clstorm.c", "-lOpenCL")
		// The program lifts the limit for itself, and keeps more commands pending than ptirec has room for.
		script := `ulimit -Sv 1450000; ptirec sh -c 'ulimit -Sv unlimited; exec "$0" pending 1000000' "$0"`
		r := s.cmd.Run(t, "sh", "-c", script, program)
		matches(t, r.Stdout+r.Stderr, `^pending `, `ulimit -v allows is nearly used up`, `!goroutine`)
		if r.Code != recorderFailed {
			t.Errorf("the exit code is %d", r.Code)
		}
	})

	t.Run("too low a limit is refused before the program runs", func(t *testing.T) {
		for _, limit := range []string{"100000", "1200000", "1449999"} {
			newShell(t).refuses("ulimit -v "+limit+"; ptirec echo ran", recorderFailed, "must be at least 1450000")
		}
		newShell(t).ok("ulimit -v 1450000; ptirec true")
	})
}
