package zetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ptitrace/format"
	"ptitrace/internal/testenv"
)

// A scene is one run of programs/scenes.c.
type scene struct {
	name  string
	env   string
	flags string
	// prints is what the kernels compute, and outcomes is as trace.outcomes gives it.
	prints, outcomes string
	newLoader        bool
	// unpaired is set where the trace's commands are not the driver's executions, one for one and in order.
	unpaired bool
	// note is part of the one note that the trace must have.
	note string
	also func(*testing.T, *trace)
}

const estimated = "when they started is an estimate"

func timed(n int) string { return strings.Repeat("T", n) }

var scenes = []scene{
	{name: "transfers", prints: "1001", outcomes: timed(6), also: checkShapes},
	{name: "repeat", prints: "30030", outcomes: timed(60), also: checkAppendIntervals},
	{name: "overlap", prints: "4", outcomes: "OOTT"},
	{name: "reuse", prints: "4004", outcomes: timed(8)},
	{name: "host_reset", prints: "20", outcomes: timed(20)},
	{name: "unseen_reset", prints: "1", outcomes: "TT"},
	{name: "plain_events", prints: "20", outcomes: timed(20)},
	{name: "plain_events", env: "ZETEST_FAULTS=no-stamps", prints: "20", outcomes: strings.Repeat("N", 20)},
	{name: "shared_events", prints: "20", outcomes: strings.Repeat("N", 20)},
	{name: "device_reset", prints: "1001", outcomes: "OT"},
	{name: "device_reset_immediate", prints: "1001", outcomes: "OT"},
	{name: "device_reset_in_order", prints: "1001", outcomes: "TT"},
	{name: "reset_first", prints: "5", outcomes: timed(5)},
	{name: "in_order", prints: "10010", outcomes: timed(20)},
	{name: "in_order", env: "ZETEST_FAULTS=in-order-drops", prints: "10010", outcomes: strings.Repeat("N", 20)},
	{name: "in_order", env: "ZETEST_FAULTS=in-order-refuses", prints: "10010", outcomes: strings.Repeat("N", 20)},
	{name: "in_order_polled", env: "ZETEST_FAULTS=in-order-waits", prints: "10", outcomes: timed(10)},
	{name: "counter_stamps", env: "ZETEST_KERNEL_US=1000", prints: "5", outcomes: timed(5)},
	{name: "backlog", prints: "3000", outcomes: timed(3000)},
	{name: "repeat", env: "ZE_ENABLE_LOADER_INTERCEPT=1", prints: "30030", outcomes: timed(60)}, // as with two drivers
	{name: "threads", prints: "32", outcomes: timed(32), unpaired: true},

	{name: "steady", env: "ZETEST_KERNEL_US=20000 ZETEST_WRAP_IN_MS=50", prints: "8", outcomes: timed(8)},
	// In one kernel the timer gains more than a start may seem to precede its submission.
	{name: "steady", env: "ZETEST_KERNEL_US=70000 ZETEST_DRIFT_PPM=9000", prints: "8", outcomes: timed(8)},
	{name: "backlog", env: "ZETEST_DRIFT_PPM=9000", prints: "3000", outcomes: timed(3000)},
	{name: "steady", env: "ZETEST_FAULTS=instant", prints: "8", outcomes: timed(8)},
	{name: "steady", env: "ZETEST_API=1 ZETEST_HZ=12500000", prints: "8", outcomes: timed(8)},
	{name: "steady", env: "ZETEST_BITS=64 ZETEST_HZ=1000000000", prints: "8", outcomes: timed(8)},
	{name: "steady", env: "ZETEST_FAULTS=no-clock", prints: "8", outcomes: timed(8), note: estimated},
	{name: "steady", env: "ZETEST_FAULTS=other-clock", prints: "8", outcomes: timed(8), note: estimated},
	{name: "late", env: "ZETEST_BITS=20", prints: "1", outcomes: "W"},

	{name: "conditional", flags: "--conditional-collection", prints: "6006", outcomes: timed(4), unpaired: true, also: checkConditional},
	{name: "repeat", flags: "--host-only", env: "ZETEST_FAULTS=no-stamps", prints: "30030", unpaired: true},
	{name: "backlog", flags: "--device-sample=16", prints: "3000", outcomes: "*", also: checkSampling},
	{name: "mistakes", prints: "1", outcomes: "T", also: checkMistakes},
	{name: "leak", prints: "0", unpaired: true, also: checkLeaks},
	{name: "crash", outcomes: "TTP", unpaired: true, also: checkCrash},
	{name: "abandon", prints: "1", outcomes: "T"},
	{name: "forked", prints: "1", outcomes: "T", also: checkFork},

	{name: "newer", newLoader: true, prints: "1002", outcomes: "TTT", also: checkPackedShape},
	{name: "cloned", newLoader: true, prints: "3", outcomes: "NNN"},
	{name: "mutated", newLoader: true, prints: "1001", outcomes: "TTT", also: checkMutatedShape},
}

func TestScenes(t *testing.T) {
	t.Parallel()
	driver, program := Driver(t), testenv.CC(t, Source("scenes.c"), "-lze_loader")
	for _, loader := range []string{"distribution", "new"} {
		for _, s := range slices.Concat(scenes, intelScenes) {
			if s.newLoader && loader != "new" {
				continue
			}
			t.Run(strings.TrimSpace(fmt.Sprint(loader, "/", s.name, " ", s.env, s.flags)), func(t *testing.T) {
				t.Parallel()
				cmd := Cmd(t, driver, testenv.PoCL).With(strings.Fields(s.env)...)
				if loader == "new" {
					cmd = cmd.With(NewLoader(t))
				}
				s.check(t, cmd, record(t, cmd, append(strings.Fields(s.flags), program, Source("kernels.cl"), s.name)...))
			})
		}
	}
}

func (s *scene) check(t *testing.T, cmd testenv.Cmd, tr *trace) {
	if got := strings.TrimSpace(tr.result.Stdout); got != s.prints || s.prints != "" && tr.result.Code != 0 {
		t.Fatalf("want %q printed, got %+v", s.prints, tr.result)
	}
	if got := tr.outcomes(); got != s.outcomes && s.outcomes != "*" {
		t.Fatalf("the outcomes are %q, want %q", got, s.outcomes)
	}
	if s.note == "" && len(tr.Notes) > 0 || s.note != "" && (len(tr.Notes) != 1 || !strings.Contains(tr.Notes[0].Text, s.note)) {
		t.Errorf("the notes are %v, want %q", tr.Notes, s.note)
	}
	if !s.unpaired {
		checkAgainstDriver(t, tr, Executions(t, cmd), s.note != estimated)
	}
	if s.also != nil {
		s.also(t, tr)
	}
}

// checkAgainstDriver wants every time in the trace to be the one in the driver's own log.
func checkAgainstDriver(t *testing.T, tr *trace, ran []Execution, placed bool) {
	t.Helper()
	if len(ran) != len(tr.commands) {
		t.Fatalf("the driver ran %d commands, and the trace has %d", len(ran), len(tr.commands))
	}
	var offsets, durations []int64
	for i, c := range tr.commands {
		if c.name != ran[i].Name {
			t.Errorf("command %d is %s, but the driver ran %s", i, c.name, ran[i].Name)
		}
		if c.Outcome != format.Stamped || c.Flags&format.Batch != 0 {
			continue
		}
		if off := c.End - c.Start - ran[i].Duration; off < -1 || off > 1 { // half a nanosecond rounds either way
			t.Errorf("command %d took %d ns, but the driver says %d", i, c.End-c.Start, ran[i].Duration)
		}
		if !slices.IsSorted([]int64{1, c.Queued, c.Submit, c.Start, c.End}) || c.Flags&format.HostClock == 0 {
			t.Errorf("command %d has impossible times: %+v", i, c)
		}
		offsets, durations = append(offsets, ran[i].Start-c.Start), append(durations, ran[i].Duration)
	}
	if !placed || len(offsets) < 8 {
		return
	}
	// The driver's log is on another epoch. A thread that loses its core while it reads two clocks spoils a few.
	slices.Sort(offsets)
	slices.Sort(durations)
	low, high := len(offsets)/4, len(offsets)*3/4
	// A timer that is 0.9% fast overstates a duration, so a start moves by that much when its end was seen promptly.
	if spread := offsets[high] - offsets[low]; spread > 100_000+durations[high]/100 {
		t.Errorf("the starts stray by %d ns from the driver's", spread)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func shapes(tr *trace) (all []string) {
	for _, c := range tr.commands {
		if c.Kernel != 0 {
			all = append(all, fmt.Sprint(c.name, " ", c.Global, c.Local, " SIMD", c.SIMD))
		} else {
			all = append(all, fmt.Sprint(strings.TrimPrefix(c.name, "zeCommandListAppend"), " ", c.Direction, " ", c.Bytes))
		}
	}
	return all
}

func checkShapes(t *testing.T, tr *trace) {
	same(t, "shapes", shapes(tr), []string{"MemoryFill D 256", "MemoryCopy M2D 100", "MemoryCopy D2S 256",
		"one [64 1 1] [16 1 1] SIMD16", "MemoryCopy S2H 12", "thousand [64 1 1] [16 1 1] SIMD16"})
	source, err := os.ReadFile(Source("kernels.cl"))
	if err != nil {
		t.Fatal(err)
	}
	same(t, "module", tr.blob(tr.Programs[0].Content), string(source))
	same(t, "options", tr.Builds[0].Options, "-ze-opt-level=2")
	same(t, "device", tr.Devices[0].Name+" "+tr.Devices[0].Backend.String(), "Level Zero test device GPU")
	same(t, "leaks", tr.live, map[string][]int64{})
	same(t, "the command of an immediate append", tr.calls["zeCommandListAppendLaunchKernel"][1].Command, tr.commands[5].ID)
	// The recorder's own calls to these are not the program's.
	for _, name := range []string{"zeEventQueryKernelTimestamp", "zeEventHostReset", "zeDeviceGetProperties", "clGetPlatformIDs"} {
		same(t, name, len(tr.calls[name]), 0)
	}
}

func checkAppendIntervals(t *testing.T, tr *trace) {
	appends, executes := tr.calls["zeCommandListAppendLaunchKernel"], tr.calls["zeCommandQueueExecuteCommandLists"]
	near := func(a, b int64) bool { return max(a-b, b-a) < 1000 } // the host's clock is steered as the trace grows
	for i, c := range tr.commands {
		queued := executes[i/2].Start
		if i < 2 {
			queued = appends[i].Start
		}
		if !near(c.Queued, queued) || !near(c.Submit, executes[i/2].Start) {
			t.Errorf("command %d has %d and %d, want %d and %d", i, c.Queued, c.Submit, queued, executes[i/2].Start)
		}
	}
}

func checkConditional(t *testing.T, tr *trace) {
	same(t, "calls", tr.callCounts(), map[string]int{
		"zeCommandQueueExecuteCommandLists": 2, "zeCommandQueueSynchronize": 2, "zeCommandListAppendLaunchKernel": 2})
	one, thousand := "one [64 1 1] [16 1 1] SIMD16", "thousand [64 1 1] [16 1 1] SIMD16"
	same(t, "shapes", shapes(tr), []string{one, thousand, one, thousand})
}

func checkSampling(t *testing.T, tr *trace) {
	// The first 32 are all timed. Of the rest 185 are expected, and the bounds are six deviations off.
	all := tr.outcomes()
	if n := strings.Count(all, "T"); n < 32+105 || n > 32+265 || n+strings.Count(all, "S") != 3000 {
		t.Errorf("the outcomes are %s", all)
	}
}

func checkMistakes(t *testing.T, tr *trace) {
	failed := map[string]int{}
	for name, calls := range tr.calls {
		for _, c := range calls {
			if format.Builtin().Functions[c.Function].IsError(c.Status) {
				failed[name]++
			}
		}
	}
	same(t, "failed calls", failed, map[string]int{"zeModuleCreate": 2, "zeEventPoolCreate": 1, "zeKernelSetArgumentValue": 1,
		"zeKernelSetGroupSize": 1, "zeCommandListAppendLaunchKernel": 1, "zeCommandQueueExecuteCommandLists": 2})
	if b := tr.Builds[1]; !b.Failed || !strings.Contains(tr.blob(b.Log), "not_a_type") {
		t.Errorf("the second build is %+v, with the log %q", b, tr.blob(b.Log))
	}
}

func checkLeaks(t *testing.T, tr *trace) {
	same(t, "leaks", tr.live, map[string][]int64{"zeMemAllocDevice": {12345}, "zeKernelCreate": {0}})
}

func checkCrash(t *testing.T, tr *trace) { same(t, "signal", tr.result.Signal, syscall.SIGKILL) }

func checkFork(t *testing.T, tr *trace) {
	same(t, "processes", len(tr.Processes), 2)
	same(t, "the child's calls", len(tr.calls["zeKernelSetIndirectAccess"]), 1)
}

func checkPackedShape(t *testing.T, tr *trace) {
	same(t, "shape", shapes(tr)[2], "thousand [64 1 1] [32 1 1] SIMD16")
}

func checkMutatedShape(t *testing.T, tr *trace) {
	same(t, "shape", shapes(tr)[2], "thousand [32 1 1] [16 1 1] SIMD16")
}
