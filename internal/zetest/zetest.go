// Package zetest runs Level Zero programs on a machine without an Intel GPU: through a
// real loader, over either the driver in ./driver or Intel's own in its no-hardware mode.
//
// The test driver runs kernels on OpenCL. Its native module format is OpenCL C; SPIR-V
// needs a runtime that takes it. These variables script it:
//
//	ZETEST_HZ          the timer's frequency (19200000)
//	ZETEST_BITS        valid bits of a kernel stamp (32)
//	ZETEST_WRAP_IN_MS  when the timer wraps, after it is first read (100000)
//	ZETEST_DRIFT_PPM   how much faster than the host's clock it runs (0)
//	ZETEST_API         the minor API version; below 2 the resolution is in nanoseconds (13)
//	ZETEST_KERNEL_US   time added to each kernel (0)
//	ZETEST_LOG         the file that Executions reads
//	ZETEST_FAULTS      any of these, with commas between:
//	  instant            a command's start and end are equal
//	  no-stamps          event pools with timestamps are refused
//	  no-clock           zeDeviceGetGlobalTimestamps is unsupported
//	  other-clock        it reads another clock than kernel stamps do
//	  in-order-drops     in-order lists signal counter-based events only
//	  in-order-waits     in-order lists wait for each command's event, and must find it signalled
//	  in-order-refuses   in-order lists accept counter-based events only
//	  signals-in-query   zeDeviceGetProperties raises SIGUSR1
//	  fresh-handles      no handle has the address of an earlier one
//
// These faults do as the source of Intel's driver does, on some GPUs or systems:
//
//	copy-offload     a wait for a copy's event, however short, also waits for all submitted work
//	query-waits      the device is a Battlemage, where a query of a kernel's event with timestamps may wait
//	submitted-clock  zeDeviceGetGlobalTimestamps waits for all submitted work
//	remembers-list   an event points to its immediate list until it is seen signalled, or reset
//	prints           a kernel's output, which is its name, appears in a wait for its event
package zetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

// Source returns the path of a file in ./programs.
func Source(name string) string {
	return filepath.Join(testenv.Root(), "internal", "zetest", "programs", name)
}

// Driver builds the test driver and returns the variable that makes a loader use it.
// It takes a second or two, so subtests should share it.
func Driver(t testing.TB) string {
	t.Helper()
	testenv.File(t, "/usr/include/level_zero/ze_ddi.h", "libze-dev")
	sources, err := filepath.Glob(Source("../driver/*.c"))
	if err != nil {
		t.Fatal(err)
	}
	library := testenv.CC(t, sources[0], append(sources[1:], "-shared", "-fPIC", "-lOpenCL")...)
	return "ZE_ENABLE_ALT_DRIVERS=" + library
}

// Cmd returns a Cmd that works in a fresh folder, with the distribution's loader and a
// driver from Driver that runs on the runtime r.
func Cmd(t testing.TB, driver string, r testenv.Runtime) testenv.Cmd {
	t.Helper()
	cmd := r.Cmd(t)
	return cmd.With(driver, "ZETEST_LOG="+filepath.Join(cmd.Dir, "executions"))
}

// NewLoader returns the variable that selects conda-forge's loader. It makes the test a heavy one.
func NewLoader(t testing.TB) string {
	t.Helper()
	prefix, dir := testenv.Prefix(t, "ze"), t.TempDir()
	for _, name := range []string{"libze_loader.so.1", "libze_validation_layer.so.1", "libze_tracing_layer.so.1", "libstdc++.so.6", "libgcc_s.so.1"} {
		if err := os.Symlink(filepath.Join(prefix, "lib", name), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return "LD_LIBRARY_PATH=" + dir
}

// IntelGPU returns a Cmd for Intel's GPU driver with no GPU. It builds SPIR-V and accepts
// commands, but runs nothing and signals no event. It makes the test a heavy one.
func IntelGPU(t testing.TB) testenv.Cmd {
	t.Helper()
	library := testenv.File(t, testenv.Prefix(t, "intel-gpu")+"/usr/lib/*/libze_intel_gpu.so.1", "the intel-gpu prefix")
	return testenv.Cmd{Dir: t.TempDir(), Env: []string{"ZE_ENABLE_ALT_DRIVERS=" + library,
		"NEOReadDebugKeys=1", "SetCommandStreamReceiver=1", "ProductFamilyOverride=tgllp"}}
}

// SPIRV compiles an OpenCL C file and returns the module's path.
func SPIRV(t testing.TB, source string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "module")
	testenv.OK(t, testenv.Tool(t, "clang-15", "clang-15"), "-c", "-target", "spir64", "-O2", "-emit-llvm", "-cl-std=CL1.2", "-o", out+".bc", source)
	testenv.OK(t, testenv.Tool(t, "llvm-spirv-15", "llvm-spirv-15"), "--spirv-max-version=1.2", "-o", out+".spv", out+".bc")
	return out + ".spv"
}

// An Execution is the test driver's own record of a kernel, copy or fill that it ran.
type Execution struct {
	// Name is the kernel's, or the function that appended the command.
	Name string
	// Start is on CLOCK_MONOTONIC_RAW. Duration is in nanoseconds of the device's timer.
	Start, Duration int64
}

// Executions returns what the test driver has run under a Cmd, in order.
func Executions(t testing.TB, cmd testenv.Cmd) []Execution {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cmd.Dir, "executions"))
	if err != nil {
		t.Fatal(err)
	}
	var all []Execution
	for line := range strings.Lines(string(text)) {
		var e Execution
		if _, err := fmt.Sscan(line, &e.Name, &e.Start, &e.Duration); err != nil {
			t.Fatalf("the test driver logged %q: %v", line, err)
		}
		all = append(all, e)
	}
	return all
}
