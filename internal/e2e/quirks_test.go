//go:build linux

package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"ptitrace/analyze/leaks"
	"ptitrace/analyze/scan"
	"ptitrace/format"
	"ptitrace/internal/testenv"
)

// intelGPU selects Intel's GPU driver with no hardware. It accepts launches and computes nothing.
func intelGPU(t *testing.T) testenv.Cmd {
	t.Helper()
	pattern := testenv.Prefix(t, "intel-gpu") + "/usr/lib/*/intel-opencl/libigdrcl.so"
	library := testenv.File(t, pattern, "the intel-gpu prefix")
	return testenv.Cmd{Dir: t.TempDir()}.With(testenv.Vendors(t, library),
		"NEOReadDebugKeys=1", "SetCommandStreamReceiver=1", "ProductFamilyOverride=tgllp")
}

// captureUnchanged runs a command untraced and under --capture, which must print the same.
func captureUnchanged(t *testing.T, cmd testenv.Cmd, command ...string) report {
	t.Helper()
	plain := cmd.OK(t, command[0], command[1:]...)
	traced := cmd.OK(t, testenv.Ptirec(t), append([]string{"--capture", "."}, command...)...)
	expect(t, "stdout", traced.Stdout, plain.Stdout)
	return readReport(t, cmd)
}

func firstCapture(t *testing.T, cmd testenv.Cmd) format.Capture {
	t.Helper()
	run := openRun(t, cmd)
	launches := run.Captures(run.Traces[0]).Launches
	if len(launches) == 0 {
		t.Fatal("nothing was captured")
	}
	return launches[0]
}

func callLog(t *testing.T, cmd testenv.Cmd) string {
	t.Helper()
	return cmd.OK(t, testenv.Ptian(t), "log", "--decode", "run.ptr").Stdout
}

// leaked returns what was never released, by the function that created it.
func leaked(t *testing.T, cmd testenv.Cmd) map[string]leaks.Group {
	t.Helper()
	run := openRun(t, cmd)
	found, err := leaks.Find(run)
	must(t, err)
	groups := map[string]leaks.Group{}
	for _, group := range found.Leaks {
		groups[run.Functions[group.Function].Name] = group
	}
	return groups
}

// numbers returns the integers that a program prints under ptirec.
func numbers(t *testing.T, cmd testenv.Cmd, args ...string) (all []int64) {
	t.Helper()
	for word := range strings.FieldsSeq(cmd.OK(t, testenv.Ptirec(t), args...).Stdout) {
		var n int64
		_, err := fmt.Sscan(word, &n)
		must(t, err)
		all = append(all, n)
	}
	return all
}

func TestForcedProfilingShowsOnNoDriver(t *testing.T) {
	for _, scene := range []string{"properties", "unseen_events", "released_event"} {
		t.Run(scene, func(t *testing.T) {
			check := func(t *testing.T, cmd testenv.Cmd) { recordUnchanged(t, cmd, program(t, "quirks"), scene) }
			testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.PoCL7, testenv.Intel}, check)
			t.Run("intel-gpu", func(t *testing.T) { check(t, intelGPU(t)) })
		})
	}
}

func TestAQueueThatTheProgramGetsBackIsStillTheSame(t *testing.T) {
	r := recordUnchanged(t, testenv.PoCL.Cmd(t), program(t, "quirks"), "released_queue")
	r.expectLaunches(t, "tick", 2)
	expect(t, "taken for an unseen queue", strings.Contains(r.notes(), "no recorded call created"), false)
}

func TestTheDriverGivesNoHintsAboutTheRecorder(t *testing.T) {
	cmd, quirks := intelGPU(t), program(t, "quirks")
	expectText(t, "the program's own hints", cmd.OK(t, quirks, "hints").Stdout, "Profiling adds overhead")
	recordUnchanged(t, cmd, quirks, "hints")
	captureUnchanged(t, cmd, quirks, "hints")
}

func TestUnseenObjectsInheritNothingFromTheirAddress(t *testing.T) {
	cmd := testenv.PoCL.Cmd(t)
	r := recordUnchanged(t, cmd, program(t, "quirks"), "unseen_objects")
	r.expectLaunches(t, "tick", 20)
	expectText(t, "notes", r.notes(), "no recorded call created")
	retained := leaked(t, cmd)["clRetainMemObject"]
	expect(t, "bytes of the retained buffers", retained.Bytes, 4*retained.Count)
}

func TestAKernelsTimeIncludesItsChildren(t *testing.T) {
	cmd := testenv.Intel.Cmd(t)
	startToComplete := numbers(t, cmd, program(t, "quirks"), "child_kernel")[0]
	expect(t, "time", readReport(t, cmd).Device.named("k").Total, startToComplete)
}

func TestMappingsOfOneAddressKeepTheirSizes(t *testing.T) {
	r := record(t, testenv.PoCL.Cmd(t), program(t, "quirks"), "two_mappings")
	expect(t, "bytes", r.Device.named("clEnqueueUnmapMemObject").Bytes, 4096+16)
}

// kernelShapes returns each launch's SIMD width and its first two global sizes.
func kernelShapes(t *testing.T, cmd testenv.Cmd) (shapes [][3]int64) {
	t.Helper()
	must(t, scan.Rows(openRun(t, cmd), scan.Query{Commands: scan.All}, func(b scan.Batch, from, to int) error {
		c := b.(*scan.Commands)
		for i := from; i < to; i++ {
			if c.Kernel[i] != 0 {
				shapes = append(shapes, [3]int64{int64(c.SIMD[i]), c.Global[0][i], c.Global[1][i]})
			}
		}
		return nil
	}))
	return shapes
}

func TestTheSIMDWidthIsWhatTheKernelSeesOrUnknown(t *testing.T) {
	// On PoCL a sub-group is as wide as the work-group, whose size it does not tell.
	for on, knowable := range map[testenv.Runtime]bool{testenv.Intel: true, testenv.PoCL7: false} {
		t.Run(string(on), func(t *testing.T) {
			cmd := on.Cmd(t)
			want := numbers(t, cmd, program(t, "quirks"), "sub_groups")
			if !knowable {
				want[0] = 0
			}
			shapes := kernelShapes(t, cmd)
			expect(t, "with the driver's local size", shapes[0][0], want[0])
			expect(t, "with the program's", shapes[1][0], want[1])
		})
	}
}

func TestALocalArgumentMayHaveAValueThatCannotBeRead(t *testing.T) {
	cmd, quirks := intelGPU(t), program(t, "quirks")
	expect(t, "launches", recordUnchanged(t, cmd, quirks, "local_argument").Device.named("k").Calls, 1)
	expect(t, "launches under --capture", captureUnchanged(t, cmd, quirks, "local_argument").Device.named("k").Calls, 1)
}

// PoCL and Intel's drivers write the event first, and then abort, refuse the call or hang.
func TestAnEventMayBeWrittenOverItsWaitList(t *testing.T) {
	for _, flag := range []string{"--quiet", "--capture=."} {
		cmd := testenv.Oclgrind.Cmd(t)
		awaited := cmd.OK(t, testenv.Ptirec(t), flag, program(t, "quirks"), "event_over_wait_list").Stdout
		expectText(t, "log", callLog(t, cmd), awaited+" event = ")
		readReport(t, cmd).expectLaunches(t, "tick", 2)
	}
}

func TestImageDescriptorsAreLogged(t *testing.T) {
	cmd := testenv.PoCL.Cmd(t)
	record(t, cmd, program(t, "quirks"), "image")
	expectText(t, "log", callLog(t, cmd), "{image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY, image_width = 16, "+
		"image_height = 8, image_depth = 0, image_array_size = 3, image_row_pitch = 0, image_slice_pitch = 0, "+
		"num_mip_levels = 0, num_samples = 0, mem_object = 0}")
}

func TestALaunchByGroupCountsIsRecordedAndCaptured(t *testing.T) {
	cmd := intelGPU(t)
	r := captureUnchanged(t, cmd, program(t, "quirks"), "counted_launch")
	if r.Device.named("tick").Calls != 1 {
		t.Fatalf("the commands are %v", r.Device)
	}
	expect(t, "global size", fmt.Sprint(kernelShapes(t, cmd)[0][1:]), "[32 6]")
	expect(t, "captured global size", fmt.Sprint(firstCapture(t, cmd).Global), "[32 6]")
	expect(t, "images", leaked(t, cmd)["clCreateImageWithPropertiesINTEL"].Count, 1)
}

func TestTransfersToAGlobalVariableAreTimed(t *testing.T) {
	r := recordUnchanged(t, testenv.Intel.Cmd(t), program(t, "quirks"), "global_variable")
	for _, name := range []string{"clEnqueueWriteGlobalVariableINTEL", "clEnqueueReadGlobalVariableINTEL"} {
		r.expectLaunches(t, name, 1)
		expect(t, name, r.Device.named(name).Bytes, 4)
	}
}

// The argument was a buffer before, which a capture must not take for the present one.
func TestACaptureWithADeviceAddressIsRefused(t *testing.T) {
	cmd := testenv.PoCL7.Cmd(t)
	captureUnchanged(t, cmd, program(t, "quirks"), "device_address")
	expectText(t, "obstacle", firstCapture(t, cmd).Obstacle, "a buffer's device address")
}

func TestIdleAndReleasedQueuesCostNothing(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("instructions are counted with x86's trap flag")
	}
	instructions := numbers(t, testenv.PoCL.Cmd(t), program(t, "quirks"), "many_queues")
	// To look at each of the 1000 queues would take several instructions.
	if first := instructions[0]; first == 0 || max(instructions[1], instructions[2]) > first+1000 {
		t.Errorf("a release takes %v instructions: at first, beside idle queues, and after their release", instructions)
	}
}
