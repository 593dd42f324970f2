package calltext

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"ptitrace/analyze/scan"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func wordsOf(values ...uint64) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return data
}

// The calls go through one formatter, so those that differ only in what they point to also test its memory.
func TestArguments(t *testing.T) {
	const setArg = "kernel = 0x20 (Blur) argIndex = 1 argSize = "
	const launch = "commandQueue = 0x10 kernel = 0x20 (%) workDim = 2 globalWorkOffset = 0 globalWorkSize = 0x30 "
	const rest = " localWorkSize = 0 numEventsInWaitList = 0 eventWaitList = 0 event = 0x40"
	cases := []struct {
		function       string
		values         []uint64
		long           []byte
		plain, decoded string
	}{
		{
			"clCreateBuffer", []uint64{0x5a10, 4 | 32 | 1<<40, 65536, 0, 0x7ffc10}, nil,
			"context = 0x5a10 flags = 1099511627812 size = 65536 hostPtr = 0 errcodeRet = 0x7ffc10",
			"context = 0x5a10 flags = 1099511627812 (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR | 0x10000000000) size = 65536 hostPtr = 0 errcodeRet = 0x7ffc10",
		},
		{
			"clGetDeviceInfo", []uint64{0x10, 0x102b, 0, 0, 0x30, 0, 9, 12}, nil, "",
			"device = 0x10 paramName = 4139 (CL_DEVICE_NAME) paramValueSize = 0 paramValue = 0 paramValueSizeRet = 0x30 paramValueSizeRet = {12}",
		},
		{
			"clSetUserEventStatus", []uint64{0x10, math.MaxUint64 - 4}, nil,
			"event = 0x10 executionStatus = -5", "event = 0x10 executionStatus = -5",
		},
		{
			"clCreateCommandQueueWithProperties", []uint64{1, 2, 3, 0, 0, 25}, wordsOf(0x1093, 3, 0), "",
			"context = 0x1 device = 0x2 properties = 0x3 {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, 0} errcodeRet = 0",
		},
		{
			"clCreateKernel", []uint64{1, 2, 0, 0, 10}, []byte("_ZTS4Blur"),
			`program = 0x1 kernelName = "_ZTS4Blur" errcodeRet = 0`,
			`program = 0x1 kernelName = "_ZTS4Blur" (Blur) errcodeRet = 0`,
		},
		{
			"clCreateKernel", []uint64{1, 2, 0, 0, 10}, []byte("a\nb\x1b[2Jcd"),
			`program = 0x1 kernelName = "a\nb\x1b[2Jcd" errcodeRet = 0`, "",
		},
		{"clCreateKernel", []uint64{1, 2}, nil, "program = 0x1 kernelName = 0x2 errcodeRet = 0", ""},
		{
			"clEnqueueNDRangeKernel", []uint64{0x10, 0x20, 2, 0, 0x30, 0, 0, 0, 0x40, 0, 0, 0, 17}, wordsOf(512, 8),
			strings.Replace(launch, "%", "_ZTS4Blur", 1) + "{512, 8}" + rest, "",
		},
		{
			"clEnqueueNDRangeKernel",
			[]uint64{0x10, 0x20, 2, 0, 0x30, 0, 0, 0, 0x40, 0, 0, 0, 17, 0, 0, 0, 0, 0, 9, 0xe0}, wordsOf(512, 9), "",
			strings.Replace(launch, "%", "Blur", 1) + "{512, 9}" + rest + " event = {0xe0}",
		},
		{
			"clSetKernelArg", []uint64{0x20, 1, 4, 0x30, 0, 5, 42}, nil,
			"kernel = 0x20 argIndex = 1 argSize = 4 argValue = 0x30", setArg + "4 argValue = 0x30 {42}",
		},
		{"clSetKernelArg", []uint64{0x20, 1, 4, 0x30, 0, 5, 0xffffffff}, nil, "", setArg + "4 argValue = 0x30 {-1}"},
		{
			"clSetKernelArg", []uint64{0x20, 1, 4, 0x30, 0, 5, 0x3fc00000}, nil,
			"", setArg + "4 argValue = 0x30 {1069547520 or float 1.5}",
		},
		{
			"clSetKernelArg", []uint64{0x20, 1, 8, 0x30, 0, 9, 0x55aa00001000}, nil,
			"", setArg + "8 argValue = 0x30 {0x55aa00001000}",
		},
		{
			"clSetKernelArg", []uint64{0x20, 1, 8, 0x30, 0, 9, math.Float64bits(0.25)}, nil,
			"", setArg + "8 argValue = 0x30 {0x3fd0000000000000 or double 0.25}",
		},
		{"clSetKernelArg", []uint64{0x20, 1, 512}, nil, "", setArg + "512 argValue = 0"},
		{
			"clSetKernelArg", []uint64{0x20, 1, 400, 0x30, 0, 401}, []byte(strings.Repeat("\x01\x02\x03\x04", 100)), "",
			setArg + "400 argValue = 0x30 {bytes" + strings.Repeat(" 01020304", 16) + ", ... 400 in all}",
		},
	}
	run := testrun.Of(t, func(b *tracegen.Builder) {
		for i, c := range cases {
			call := format.Call{Function: b.Function(c.function), Start: int64(i), Kernel: b.Kernel("_ZTS4Blur")}
			b.CallWithData(call, c.values, c.long)
		}
	})
	plain, decoded := New(run, Options{}), New(run, Options{Decode: true, Demangle: true})
	seen := 0
	err := scan.Rows(run, scan.Query{Calls: scan.Arguments | scan.Kernels}, func(batch scan.Batch, from, to int) error {
		b := batch.(*scan.Calls)
		for i := from; i < to; i, seen = i+1, seen+1 {
			c := cases[b.Start[i]]
			if got := string(plain.AppendArgs(nil, b, i)); c.plain != "" && got != " "+c.plain {
				t.Errorf("got  %s\nwant %s", got, c.plain)
			}
			got := string(decoded.AppendOutputs(decoded.AppendArgs(nil, b, i), b, i))
			if c.decoded != "" && got != " "+c.decoded {
				t.Errorf("got %s\nwant %s", got, c.decoded)
			}
		}
		return nil
	})
	if err != nil || seen != len(cases) {
		t.Fatalf("saw %d calls: %v", seen, err)
	}
}
