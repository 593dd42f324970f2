package layout

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ptitrace/analyze"
	"ptitrace/analyze/report"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func check(
	t *testing.T, write func(io.Writer, *report.Report, bool) error, run *analyze.Run, o report.Options, want string,
) {
	t.Helper()
	r, err := report.Build(run, o)
	if err != nil {
		t.Fatal(err)
	}
	r.TotalNS = 90000000
	var got strings.Builder
	if err := write(&got, r, true); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCLTracer(t *testing.T) {
	run := testrun.Of(t, func(b *tracegen.Builder) {
		b.Call("clFinish", format.Call{Duration: 1400000})
		b.Call("clFinish", format.Call{Duration: 1600000})
		b.Call("clBuildProgram", format.Call{Duration: 1000000})
		for _, ns := range []int64{1300000, 1500000} {
			b.Command("clEnqueueNDRangeKernel",
				format.Command{Kernel: b.Kernel("blur"), Seen: 1e7, Queued: 1, Submit: 11, Start: 41, End: 41 + ns})
		}
	})
	check(t, CLTracer, run, report.Options{}, `
=== API Timing Results: ===

          Total Execution Time (ns):             90000000
Total API Time for CPU backend (ns):                    0
Total API Time for GPU backend (ns):              4000000

== GPU Backend: ==

      Function,       Calls,           Time (ns),  Time (%),        Average (ns),            Min (ns),            Max (ns)
      clFinish,           2,             3000000,     75.00,             1500000,             1400000,             1600000
clBuildProgram,           1,             1000000,     25.00,             1000000,             1000000,             1000000


=== Device Timing Results: ===

             Total Execution Time (ns):             90000000
Total Device Time for CPU backend (ns):                    0
Total Device Time for GPU backend (ns):              2800000

== GPU Backend: ==

    Kernel,       Calls,           Time (ns),    Time (%),        Average (ns),            Min (ns),            Max (ns)
      blur,           2,             2800000,      100.00,             1400000,             1300000,             1500000


=== Kernel Submission Results: ===

             Total Execution Time (ns):             90000000
Total Device Time for CPU backend (ns):                    0
Total Device Time for GPU backend (ns):              2800000

== GPU Backend: ==

    Kernel,       Calls,         Queued (ns),  Queued (%),         Submit (ns),  Submit (%),        Execute (ns), Execute (%),
      blur,           2,                  20,      100.00,                  60,      100.00,             2800000,      100.00,

`)
}

func TestVerboseNamesAndTheOrderOfTies(t *testing.T) {
	run := testrun.Of(t, func(b *tracegen.Builder) {
		b.Launch("_ZTSN2ns4BlurE", 0, 100)
		b.Enqueue("clEnqueueReadBuffer", 2000, 100, format.Command{Bytes: 65536})
		b.Enqueue("zeCommandListAppendMemoryCopy", 4000, 49, format.Command{Bytes: 8, Direction: 0x13})
		b.Enqueue("zeCommandListAppendMemoryCopy", 6000, 51, format.Command{Bytes: 8, Direction: 0x13})
		b.Enqueue("clEnqueueMarker", 8000, 0, format.Command{Outcome: format.NoStamps})
	})
	check(t, CLTracer, run, report.Options{Sections: report.DeviceTiming, Verbose: true}, `
=== Device Timing Results: ===

             Total Execution Time (ns):             90000000
Total Device Time for CPU backend (ns):                    0
Total Device Time for GPU backend (ns):                  300

== GPU Backend: ==

                                     Kernel,       Calls,           Time (ns),    Time (%),        Average (ns),            Min (ns),            Max (ns)
zeCommandListAppendMemoryCopy(M2D)[8 bytes],           2,                 100,       33.33,                  50,                  49,                  51
  ns::Blur[SIMD32, {1024, 1, 1}, {0, 0, 0}],           1,                 100,       33.33,                 100,                 100,                 100
           clEnqueueReadBuffer[65536 bytes],           1,                 100,       33.33,                 100,                 100,                 100
                            clEnqueueMarker,           1,                   0,        0.00,                   0,                   0,                   0

`)
}

func TestZeHotFunctions(t *testing.T) {
	run := testrun.Of(t, func(b *tracegen.Builder) { b.Call("zeModuleCreate", format.Call{Duration: 4000000}) })
	check(t, CLTracer, run, report.Options{Sections: report.APITiming}, `
=== API Timing Results: ===

Total Execution Time (ns): 90000000
Total API Time (ns): 4000000

      Function,       Calls,           Time (ns),  Time (%),        Average (ns),            Min (ns),            Max (ns)
zeModuleCreate,           1,             4000000,    100.00,             4000000,             4000000,             4000000

`)
}

func TestCliprofJoinsKernelsOfOneName(t *testing.T) {
	run := testrun.Of(t, func(b *tracegen.Builder) {
		b.Builds = append(b.Builds, format.Build{ID: 2, Program: 1, Options: "-DX"})
		b.Kernels = append(b.Kernels, format.Kernel{ID: 50, Program: 1, Build: 2, Name: "blur"})
		b.Enqueue("clEnqueueReadBuffer", 0, 400, format.Command{})
		b.Enqueue("clEnqueueReadBuffer", 5000, 600, format.Command{})
		b.Launch("blur", 10000, 1600)
		b.Enqueue("clEnqueueNDRangeKernel", 15000, 1400, format.Command{Kernel: 50})
	})
	check(t, Cliprof, run, report.Options{Sections: report.DeviceTiming}, `Total Enqueues: 4

Device Performance Timing Results:

Total Time (ns): 4000

      Function Name,  Calls,     Time (ns), Time (%),  Average (ns),      Min (ns),      Max (ns)
               blur,      2,          3000,   75.00%,          1500,          1400,          1600
clEnqueueReadBuffer,      2,          1000,   25.00%,           500,           400,           600
`)
	check(t, Cliprof, run, report.Options{Sections: report.APITiming}, `Total Enqueues: 4

Host Performance Timing Results:

Total Time (ns): 4000

         Function Name,  Calls,     Time (ns), Time (%),  Average (ns),      Min (ns),      Max (ns)
clEnqueueNDRangeKernel,      2,          2000,   50.00%,          1000,          1000,          1000
   clEnqueueReadBuffer,      2,          2000,   50.00%,          1000,          1000,          1000
`)
}

func TestASampleStandsForAllCalls(t *testing.T) {
	path := tracegen.File(t, format.Header{DeviceSample: 4}, func(b *tracegen.Builder) {
		for i := range int64(40) {
			c := format.Command{Kernel: b.Kernel("blur"), Outcome: format.NotSampled}
			if i%4 == 0 {
				c.Outcome, c.Flags = format.Stamped, format.Sampled
			}
			b.Enqueue("clEnqueueNDRangeKernel", i*5000, 100, c)
		}
	})
	check(t, Cliprof, testrun.Open(t, path), report.Options{Sections: report.DeviceTiming}, `Total Enqueues: 40

Device Performance Timing Results:

Total Time (ns): 4000

Function Name,  Calls,     Time (ns), Time (%),  Average (ns),      Min (ns),      Max (ns)
         blur,     40,          4000,  100.00%,           100,           100,           100
`)
}
