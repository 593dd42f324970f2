package zetest

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

func TestWaysToTheLoader(t *testing.T) {
	t.Parallel()
	driver, program := Driver(t), testenv.CC(t, Source("callers.c"), "-ldl")
	query := map[string]int{"zeInit": 1, "zeDriverGet": 1, "zeDeviceGet": 1, "zeDeviceGetProperties": 1}
	for _, way := range []string{"dlsym", "tables", "dlsym new", "tables new"} {
		t.Run(way, func(t *testing.T) {
			cmd := Cmd(t, driver, testenv.PoCL)
			way, isNew := strings.CutSuffix(way, " new")
			if isNew {
				cmd = cmd.With(NewLoader(t))
			}
			tr := record(t, cmd, program, way)
			same(t, "output", tr.result.Stdout, "Level Zero test device\n")
			same(t, "calls", tr.callCounts(), query)
		})
	}
	for name, way := range map[string]string{"no driver": "dlsym", "no loader": "probe"} {
		t.Run(name, func(t *testing.T) {
			cmd := testenv.Cmd{Dir: t.TempDir(), Env: []string{"ZE_ENABLE_ALT_DRIVERS=no-such-driver.so"}}
			same(t, "output", record(t, cmd, program, way).result.Stdout, cmd.OK(t, program, way).Stdout)
		})
	}
	t.Run("a count of 0 with an array, and a fork while a device is described", func(t *testing.T) {
		cmd := Cmd(t, driver, testenv.PoCL).With("ZETEST_FAULTS=signals-in-query")
		tr := record(t, cmd, testenv.CC(t, Source("devices.c"), "-lze_loader"))
		same(t, "output", tr.result.Stdout, "the child ended with 0\n")
		same(t, "devices, of the parent and the child", len(tr.Devices), 2)
	})
	t.Run("beside OpenCL", func(t *testing.T) {
		both := testenv.CC(t, Source("both.c"), "-lze_loader", "-lOpenCL")
		tr := record(t, Cmd(t, driver, testenv.PoCL), both, Source("kernels.cl"))
		same(t, "output", tr.result.Stdout, "1001\n")
		same(t, "outcomes", tr.outcomes(), "TTT")
		same(t, "the second command", tr.commands[1].name, "clEnqueueFillBuffer")
		same(t, "clGetPlatformIDs, which the driver calls too", len(tr.calls["clGetPlatformIDs"]), 1)
	})
}

func TestIntelsDriverWithoutHardware(t *testing.T) {
	t.Parallel()
	IntelGPU(t)
	module, program := SPIRV(t, Source("kernels.cl")), testenv.CC(t, Source("scenes.c"), "-lze_loader")
	for scene, want := range map[string][]string{
		"transfers": {"MemoryFill D 256", "MemoryCopy M2D 100", "MemoryCopy D2S 256",
			"one [64 1 1] [16 1 1] SIMD32", "MemoryCopy S2H 12", "thousand [64 1 1] [16 1 1] SIMD32"},
		"images": {"ImageCopyFromMemory M2D 512", "ImageCopyToMemory D2S 32", "MemoryCopyRegion S2M 24"},
	} {
		t.Run(scene, func(t *testing.T) {
			tr := record(t, IntelGPU(t), program, module, scene)
			same(t, "exit code", tr.result.Code, 0)
			same(t, "shapes", shapes(tr), want)
			same(t, "outcomes, when nothing runs", tr.outcomes(), strings.Repeat("N", len(want)))
			same(t, "leaks", tr.live, map[string][]int64{})
			same(t, "vendor", tr.Devices[0].Vendor, "Intel(R) Corporation")
		})
	}
}

// validated returns the calls that the loader's validation layer has logged.
func validated(r testenv.Result) map[string]int {
	counts := map[string]int{}
	for _, call := range regexp.MustCompile(`\[trace\] (ze[A-Z]\w+)\(`).FindAllStringSubmatch(r.Stdout+r.Stderr, -1) {
		counts[call[1]]++
	}
	return counts
}

// How the first adapter batches, polls and reuses lists and events depends on how fast the device is.
var unsteady = regexp.MustCompile(`^zeFence|^zeEvent(Create|Destroy|HostReset)|^zeCommandList(Create$|Close|Reset|Destroy)|^zeCommandQueue[ES]|Status$`)

func TestUnifiedRuntime(t *testing.T) {
	t.Parallel()
	prefix := testenv.Prefix(t, "ze")
	lib := filepath.Join(prefix, "lib")
	program := testenv.CC(t, Source("unified.c"), "-I", filepath.Join(prefix, "include"), lib+"/libur_loader.so", "-Wl,-rpath,"+lib)
	driver := Driver(t)
	for _, v2 := range []string{"0", "1"} {
		t.Run("v2="+v2, func(t *testing.T) {
			cmd := Cmd(t, driver, testenv.PoCL).With(NewLoader(t), "SYCL_UR_USE_LEVEL_ZERO_V2="+v2, "ONEAPI_DEVICE_SELECTOR=level_zero:*")
			tr := record(t, cmd, program, Source("kernels.cl"))
			same(t, "output", tr.result.Stdout, "10\n")
			same(t, "outcomes", tr.outcomes(), timed(12))
			checkAgainstDriver(t, tr, Executions(t, cmd), true)

			logging := cmd.With("ZE_ENABLE_VALIDATION_LAYER=1", "ZEL_ENABLE_LOADER_LOGGING=1",
				"ZEL_LOADER_LOGGING_LEVEL=trace", "ZEL_LOADER_LOG_CONSOLE=1")
			sameCalls := func(got, want map[string]int, skip func(name string) bool) {
				for _, counts := range []map[string]int{got, want} {
					delete(counts, "zeInit") // the loader passes only the first on to its layers
					maps.DeleteFunc(counts, func(name string, _ int) bool { return skip(name) })
				}
				same(t, "calls", got, want)
			}
			sameCalls(tr.callCounts(), validated(logging.OK(t, program, Source("kernels.cl"))),
				func(name string) bool { return v2 == "0" && unsteady.MatchString(name) })
			// The unsteady ones are compared within one run. The layer then also sees the recorder's queries.
			tr = record(t, logging, "--host-only", program, Source("kernels.cl"))
			sameCalls(tr.callCounts(), validated(tr.result), func(name string) bool { return strings.Contains(name, "Get") })
		})
	}
	for _, v2 := range []string{"0", "1"} {
		t.Run("profiling, v2="+v2, func(t *testing.T) {
			// The runtime takes the timer's step for a whole number of nanoseconds.
			cmd := Cmd(t, driver, testenv.PoCL).With(NewLoader(t), "SYCL_UR_USE_LEVEL_ZERO_V2="+v2,
				"ZETEST_KERNEL_US=1000", "ZETEST_HZ=12500000")
			tr := record(t, cmd, program, Source("kernels.cl"), "profiling")
			ran := Executions(t, cmd)
			same(t, "outcomes", tr.outcomes(), timed(12))
			checkAgainstDriver(t, tr, ran, true)
			same(t, "output", tr.result.Stdout, fmt.Sprintf("%d\n10\n", ran[10].Duration))
		})
	}
	t.Run("capture", func(t *testing.T) {
		cmd := Cmd(t, driver, testenv.PoCL).With(NewLoader(t), "SYCL_UR_USE_LEVEL_ZERO_V2=1")
		r := cmd.OK(t, testenv.Ptirec(t), "--capture", "one", program, Source("kernels.cl"))
		if r.Stdout != "10\n" || !strings.Contains(r.Stderr, "captured 10 of 10") {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("Intel's driver", func(t *testing.T) {
		tr := record(t, IntelGPU(t).With(NewLoader(t)), program, SPIRV(t, Source("kernels.cl")))
		same(t, "exit code", tr.result.Code, 0)
		same(t, "outcomes, when nothing runs", tr.outcomes(), strings.Repeat("N", 12))
	})
}
