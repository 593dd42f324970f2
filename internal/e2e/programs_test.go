//go:build linux

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

func TestClinfo(t *testing.T) {
	clinfo := testenv.Tool(t, "clinfo", "clinfo")
	// PoCL sizes its memory by what is free at the moment, unless it is told.
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		r := recordUnchanged(t, cmd.With("POCL_MEMORY_LIMIT=1"), clinfo)
		expect(t, "device queries were seen", r.API.named("clGetDeviceInfo").Calls > 50, true)
	})
	recordUnchanged(t, testenv.Oclgrind.Cmd(t), clinfo, "-l")
}

func TestClpeak(t *testing.T) {
	clpeak := testenv.Tool(t, "clpeak", "clpeak")
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		record(t, cmd, clpeak, "--kernel-latency").expectLaunches(t, "global_bandwidth_v1_local_offset", 20002)
	})
}

// blur is a command that blurs ten frames on the device.
func blur(t *testing.T, radius string) []string {
	t.Helper()
	testenv.Heavy(t)
	return append([]string{testenv.Tool(t, "ffmpeg", "ffmpeg")}, strings.Fields(`-nostdin -v error
		-init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc=s=320x240:r=10:d=1
		-vf format=yuv420p,hwupload,avgblur_opencl=`+radius+`,hwdownload,format=yuv420p -f md5 -`)...)
}

func TestFfmpeg(t *testing.T) {
	command := blur(t, "3")
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		r := recordUnchanged(t, cmd, command...)
		for _, name := range []string{"avgblur_horiz", "avgblur_vert", "clEnqueueReadImage", "clEnqueueWriteImage"} {
			r.expectLaunches(t, name, 30)
		}
	})
}

func script(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs("testdata/" + name)
	must(t, err)
	return path
}

func TestPyOpenCLPools(t *testing.T) {
	testenv.Heavy(t)
	testenv.On(t, everyRuntime, func(t *testing.T, cmd testenv.Cmd) {
		for _, method := range []string{"fork", "spawn"} {
			r := recordUnchanged(t, cmd.With("PYTHONWARNINGS=ignore"), testenv.Python(t, "pyopencl"), script(t, "pool.py"), method)
			r.expectLaunches(t, "tick", 20)
		}
	})
}

// Debian's OpenCV does not get a device from Intel's runtime, traced or not.
func TestOpenCV(t *testing.T) {
	testenv.Heavy(t)
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Oclgrind}, func(t *testing.T, cmd testenv.Cmd) {
		r := recordUnchanged(t, cmd.With("OPENCV_OPENCL_DEVICE=:CPU:0"), testenv.Python(t, "cv2"), script(t, "umat.py"))
		r.expectLaunches(t, "threshold", 5)
	})
}

func TestPiglitVerdicts(t *testing.T) {
	testenv.Heavy(t)
	dir := filepath.Dir(testenv.File(t, "/usr/lib/*/piglit/bin/cl-api-create-buffer", "piglit"))
	api, _ := filepath.Glob(dir + "/cl-api-*")
	custom, _ := filepath.Glob(dir + "/cl-custom-*")
	verdict := regexp.MustCompile(`(?m)^PIGLIT: .*$`)
	testenv.On(t, everyRuntime, func(t *testing.T, cmd testenv.Cmd) {
		passed := 0
		for _, test := range append(api, custom...) {
			plain, traced := cmd.Run(t, "timeout", "20", test), ptirec(t, cmd, "timeout", "20", test)
			verdicts := func(r testenv.Result) string { return strings.Join(verdict.FindAllString(r.Stdout, -1), "\n") }
			expect(t, filepath.Base(test), verdicts(traced), verdicts(plain))
			expect(t, filepath.Base(test)+"'s exit code", traced.Code, plain.Code)
			if strings.HasSuffix(verdicts(traced), `{"result": "pass" }`) {
				passed++
			}
		}
		t.Logf("%d of %d pass", passed, len(api)+len(custom))
		expect(t, "most pass", passed > 24, true)
	})
}
