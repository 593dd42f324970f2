package zetest

import (
	"slices"
	"strings"
	"testing"

	"ptitrace/format"
)

const (
	shapeOfOne      = "one [64 1 1] [16 1 1] SIMD16"
	shapeOfThousand = "thousand [64 1 1] [16 1 1] SIMD16"
)

// intelScenes are those of programs/intel_scenes.h.
var intelScenes = []scene{
	{name: "unreadable", prints: "0", unpaired: true},
	{name: "unreadable", flags: "--capture=.", prints: "0", unpaired: true},
	{name: "offloaded_copy", env: "ZETEST_FAULTS=copy-offload", prints: "1", outcomes: "TT"},
	{name: "polled_kernel", env: "ZETEST_FAULTS=query-waits", prints: "1", outcomes: "T"},
	{name: "gated_twice", env: "ZETEST_FAULTS=submitted-clock", prints: "2", outcomes: "TT", note: estimated},
	{name: "printed", env: "ZETEST_FAULTS=prints", prints: "before\none\nafter\n1", outcomes: "T"},
	{name: "destroyed_at_work", env: "ZETEST_FAULTS=remembers-list ZETEST_KERNEL_US=50000", newLoader: true,
		prints: "3", outcomes: "TTT"},

	{name: "graph", newLoader: true, prints: "2001", outcomes: "GGGGT", unpaired: true,
		also: wantShapes(slices.Repeat([]string{"GraphExt  0", shapeOfThousand}, 2), []string{shapeOfOne})},
	{name: "graph_exp", prints: "1010", outcomes: "T" + strings.Repeat("GG", 10), unpaired: true,
		also: wantShapes([]string{shapeOfThousand}, slices.Repeat([]string{"GraphExp  0", shapeOfOne}, 10))},
	{name: "graph_forked", prints: "2003", outcomes: "GGGGGGT", unpaired: true,
		also: wantShapes(slices.Repeat([]string{"GraphExp  0", shapeOfOne, shapeOfThousand}, 2), []string{shapeOfOne})},

	{name: "with_arguments", newLoader: true, prints: "145", outcomes: "TTT",
		also: wantShapes(slices.Repeat([]string{"mixed [64 1 1] [32 1 1] SIMD16"}, 3))},
	{name: "profiled", env: "ZETEST_KERNEL_US=1000", prints: "5", outcomes: timed(5)},
	{name: "profiled", env: "ZETEST_KERNEL_US=1000 ZETEST_FAULTS=query-waits", prints: "5", outcomes: timed(5)},
	{name: "default_context", newLoader: true, prints: "8", outcomes: timed(8), also: checkBackend},
	{name: "npu", prints: "3", outcomes: "NNN", unpaired: true, note: "ZE_extension_graph are not recorded, apart from",
		also: wantShapes(slices.Repeat([]string{"zeAppendGraphExecute  0"}, 3))},
	{name: "event_address", prints: "given\n0", unpaired: true, note: "its events were given no timestamps"},
	{name: "event_address_late", prints: "refused\n0", unpaired: true, note: "refused the program an event's address"},
	{name: "extensions", prints: "7", outcomes: "T", unpaired: true, note: "zexKernelGetBaseAddress",
		also: wantShapes([]string{"zexCommandListAppendMemoryCopyWithParameters M2S 256"})},

	{name: "churn", env: "ZETEST_FAULTS=fresh-handles", newLoader: true, prints: "0", outcomes: timed(8000), unpaired: true},
	{name: "churn", env: "ZETEST_FAULTS=fresh-handles", flags: "--capture=.", newLoader: true, prints: "0",
		outcomes: timed(8000), unpaired: true},
}

func wantShapes(parts ...[]string) func(*testing.T, *trace) {
	return func(t *testing.T, tr *trace) { same(t, "shapes", shapes(tr), slices.Concat(parts...)) }
}

func checkBackend(t *testing.T, tr *trace) {
	for _, name := range []string{"zeCommandListCreateImmediate", "zeCommandListAppendLaunchKernel"} {
		for _, call := range tr.calls[name] {
			same(t, "the backend of "+name, call.Backend, format.GPU)
		}
	}
}
