package capture

import (
	"fmt"
	"testing"

	"ptitrace/record/replay/worker"
)

func TestParametersOfALinkedProgramComeFromThePartThatHasTheKernel(t *testing.T) {
	of := readSignatures(worker.Program{Form: worker.Linked, Inputs: []worker.Program{
		{Code: []byte("kernel void j(global int *a) {}")},
		{Form: worker.Binary, Code: []byte("opaque")},
		{Code: []byte("kernel void k(global T *b) {}"), Options: "-DT=float"},
	}})
	got := fmt.Sprint(of("j", 1), of("k", 1), of("k", 2), of("l", 1))
	if want := "[{a int*}] [{b float*}] [] []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
