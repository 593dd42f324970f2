package zetest

import (
	"testing"

	"ptitrace/internal/testenv"
)

func TestDriverRunsKernelsAndLogsThem(t *testing.T) {
	cmd := Cmd(t, Driver(t), testenv.PoCL)
	scenes := testenv.CC(t, Source("scenes.c"), "-lze_loader")
	if got := cmd.OK(t, scenes, Source("kernels.cl"), "reuse").Stdout; got != "4004\n" {
		t.Errorf("four runs of each kernel made %q", got)
	}
	if got := Executions(t, cmd); len(got) != 8 || got[0].Name != "thousand" || got[0].Duration <= 0 {
		t.Errorf("the log holds %v", got)
	}
}
