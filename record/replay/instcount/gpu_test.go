//go:build linux

package instcount

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/record/replay/worker"
)

func newGPUBench(t *testing.T, form worker.Form, file string) *bench {
	t.Helper()
	if os.Getenv("PTITRACE_TEST_GPU") == "" {
		t.Skip("needs an NVIDIA GPU and PTITRACE_TEST_GPU=1")
	}
	return newBench(t, testenv.PoCL, form, file)
}

func TestPTXCornersOnAGPU(t *testing.T) {
	b := newGPUBench(t, worker.Binary, "../instrument/ptx/testdata/corners.ptx")
	launch := twoBuffers("corners", 64, 64)
	contents := [][]byte{make([]byte, 256), make([]byte, 256)}
	k, counts, after := b.runCounting(launch, contents)
	// Threads 0 to 59 pass the guard, 15 for each value of their two low bits.
	want := map[string]uint64{
		"setp.lt.u32 %p1, %r1, 60;":     64,
		"and.b32 %r2, %r1, 3;":          60,
		"popc.b32 %r, 127;":             14,
		"again: add.u32 %r3, %r3, 1;":   15*1 + 15*2,
		"again: shl.b32 %r3, %r3, 1;":   15*3 + 15*2,
		"three: xor.b32 %r3, %r1, 255;": 15,
		"st.global.u32 [%rd2], %r3;":    60,
	}
	for i, in := range k.Instructions {
		if n, ok := want[in.Text]; ok && counts[i] == n {
			delete(want, in.Text)
		}
	}
	if len(want) > 0 {
		t.Errorf("counts %v lack %v", counts, want)
	}
	if !slices.EqualFunc(after, b.runPlain(launch, contents), bytes.Equal) {
		t.Error("counting changed the outputs")
	}
}

func TestManyCountersFitALargeWorkGroupOnAGPU(t *testing.T) {
	b := newGPUBench(t, worker.Source, "testdata/workloads.cl")
	launch, contents := workload("branches", 4096)
	want := b.runPlain(launch, contents)
	launch.Local = []uint64{1024}
	if _, _, after := b.runCounting(launch, contents); !slices.EqualFunc(after, want, bytes.Equal) {
		t.Error("counting changed the outputs")
	}
}
