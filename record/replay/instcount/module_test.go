//go:build linux

package instcount

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ptitrace/format"
	"ptitrace/internal/testenv"
	"ptitrace/record/replay"
	"ptitrace/record/replay/instrument"
	"ptitrace/record/replay/worker"
)

func TestMain(m *testing.M) {
	worker.Main()
	os.Exit(m.Run())
}

// bench is a worker with a source file's module, on one device.
type bench struct {
	testing.TB
	*module
	worker *worker.Client
	device int
	output bytes.Buffer
}

// newBench uses the runtime, or the machine's GPU if PTITRACE_TEST_GPU is set.
func newBench(t testing.TB, runtime testenv.Runtime, form worker.Form, file string) *bench {
	t.Helper()
	wanted := "gpu"
	if os.Getenv("PTITRACE_TEST_GPU") == "" {
		wanted = ""
		testenv.Tool(t, "clang-15", "clang-15")
		testenv.Tool(t, "llvm-spirv-15", "llvm-spirv-15")
		for _, variable := range runtime.Env(t) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
	}
	b := &bench{TB: t}
	b.worker = &worker.Client{Timeout: time.Minute, Output: &b.output}
	t.Cleanup(b.worker.Close)
	source, err := os.ReadFile(file)
	b.must(err)
	devices, err := b.worker.Devices()
	b.must(err)
	b.device, err = replay.ChooseDevice(devices, wanted, format.Device{})
	b.must(err)
	b.module, err = newModule(b.worker, devices, b.device, worker.Program{Form: form, Code: source})
	b.must(err)
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) runPlain(launch format.Launch, contents [][]byte) [][]byte {
	b.Helper()
	program, err := b.plain()
	b.must(err)
	b.must(b.worker.Build(b.device, program))
	after, err := replay.RunOnce(b.worker, &launch, contents)
	b.must(err)
	return after
}

func (b *bench) runCounting(
	launch format.Launch, contents [][]byte,
) (k *instrument.Kernel, counts []uint64, after [][]byte) {
	b.Helper()
	k, program, err := b.counting(&launch)
	b.must(err)
	b.must(b.worker.Build(b.device, program))
	counting, contents := withCounters(k, launch, contents)
	after, err = replay.RunOnce(b.worker, counting, contents)
	b.must(err)
	counts, err = k.Counts(after[len(after)-1], launch.WorkItems())
	b.must(err)
	return k, counts, after[:len(after)-1]
}

// twoBuffers is a launch whose first two arguments hold one 32-bit number for each work-item.
func twoBuffers(kernel string, items, local uint64, more ...format.LaunchArg) format.Launch {
	region := format.Region{Storage: format.StorageBuffer, Size: 4 * items}
	return format.Launch{
		Kernel: kernel, Global: []uint64{items}, Local: []uint64{local}, Regions: []format.Region{region, region},
		Args: append([]format.LaunchArg{
			{Passed: format.PassedMemory, Region: 0, Size: region.Size},
			{Passed: format.PassedMemory, Region: 1, Size: region.Size},
		}, more...),
	}
}

func value(n uint32) format.LaunchArg {
	return format.LaunchArg{Passed: format.PassedValue, Value: binary.LittleEndian.AppendUint32(nil, n)}
}

const items, groupSize, limit = 512, 64, 333

func collatz() (format.Launch, [][]byte) {
	localMemory := format.LaunchArg{Passed: format.PassedSize, Size: 4 * groupSize}
	launch := twoBuffers("collatz", items, groupSize, localMemory, value(limit))
	return launch, [][]byte{make([]byte, 4*items), make([]byte, 4*items)}
}

var runtimes = []testenv.Runtime{testenv.PoCL, testenv.Oclgrind, testenv.Intel, testenv.PoCL7}

func TestCountsEqualTheHostsArithmetic(t *testing.T) {
	var steps, odd uint64
	for start := 1; start <= items; start++ {
		for x := start; x != 1; steps++ {
			if x%2 == 1 {
				x = 3*x + 1
				odd++
			} else {
				x /= 2
			}
		}
	}
	parts := []struct {
		name, opcode string
		line         int
		want         uint64
	}{
		{"call", `OpFunctionCall|^call`, 15, steps},
		{"odd step", `OpStore|^st\.global`, 6, odd},
		{"even step", `OpShiftRight|^shr`, 9, steps - odd},
		{"barrier", `OpControlBarrier|^bar`, 18, items},
		{"after the early return", `OpConvertUToF|^cvt\.rn\.f32`, 21, limit},
	}
	for _, runtime := range runtimes {
		t.Run(string(runtime), func(t *testing.T) {
			b := newBench(t, runtime, worker.Source, "testdata/collatz.cl")
			k, counts, after := b.runCounting(collatz())
			for _, part := range parts {
				var got uint64
				for i, in := range k.Instructions {
					if in.Line == part.line && regexp.MustCompile(part.opcode).MatchString(in.Opcode) {
						got += counts[i]
					}
				}
				if got != part.want {
					t.Errorf("%s ran %d times, want %d", part.name, got, part.want)
				}
			}
			if !slices.EqualFunc(after, b.runPlain(collatz()), bytes.Equal) {
				t.Error("counting changed the outputs")
			}
		})
	}
}

// A loop-free kernel counts in bits, of which each of these needs another width.
func TestLoopFreeKernelsCountExactly(t *testing.T) {
	const x, y, z = 14, 6, 3
	for _, runtime := range runtimes {
		t.Run(string(runtime), func(t *testing.T) {
			b := newBench(t, runtime, worker.Source, "testdata/steps.cl")
			for steps, width := range map[int]int{4: 8, 12: 16, 20: 32, 40: 64} {
				launch := twoBuffers(fmt.Sprint("steps", steps), x*y*z, 0)
				launch.Global = []uint64{x, y, z}
				launch.Offset = []uint64{5, 70, 9}
				launch.Local = []uint64{7, 2, 1}
				// Work-item i takes step s if i is a multiple of s + 2.
				var want, got []uint64
				for s := range uint64(steps) {
					want = append(want, (x*y*z+s+1)/(s+2))
				}
				k, counts, _ := b.runCounting(launch, [][]byte{make([]byte, 4*x*y*z), make([]byte, 4*x*y*z)})
				for i, in := range k.Instructions {
					if in.Opcode == "OpStore" || strings.HasPrefix(in.Opcode, "st.") {
						got = append(got, counts[i])
					}
				}
				if !slices.Equal(got, want) || b.set == setSPIRV && k.Layout != (instrument.Bits{Width: width}) {
					t.Errorf("%s, as %+v: the steps ran %v times, want %v", launch.Kernel, k.Layout, got, want)
				}
			}
		})
	}
}

var workloads = []string{
	"add", "select_half", "classify", "stencil", "gemm", "mandelbrot", "reduce", "calls", "branches",
}

func workload(kernel string, items uint64) (format.Launch, [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := make([]float32, items)
	for i := range numbers {
		numbers[i] = random.Float32()
	}
	input, _ := binary.Append(nil, binary.LittleEndian, numbers)
	return twoBuffers(kernel, items, 256, value(uint32(items))), [][]byte{input, make([]byte, len(input))}
}

// llvmNames gives oclgrind's name for the opcodes that become one LLVM
// instruction. Built-in variables become calls, so their loads are left out below.
var llvmNames = map[string]string{
	"OpIAdd": "add", "OpISub": "sub", "OpIMul": "mul", "OpUDiv": "udiv", "OpUMod": "urem", "OpFAdd": "fadd",
	"OpFMul": "fmul", "OpFDiv": "fdiv", "OpFNegate": "fneg", "OpBitwiseAnd": "and", "OpBitwiseXor": "xor",
	"OpShiftLeftLogical": "shl", "OpShiftRightLogical": "lshr", "OpShiftRightArithmetic": "ashr",
	"OpBranch": "br", "OpBranchConditional": "br", "OpSwitch": "switch", "OpPhi": "phi", "OpSelect": "select",
	"OpReturn": "ret", "OpReturnValue": "ret", "OpInBoundsPtrAccessChain": "getelementptr", "OpStore": "store",
	"OpLoad": "load", "OpConvertUToF": "uitofp", "OpConvertSToF": "sitofp",
	"OpIEqual": "icmp", "OpINotEqual": "icmp", "OpULessThan": "icmp", "OpUGreaterThan": "icmp",
	"OpSLessThan": "icmp", "OpSLessThanEqual": "icmp", "OpSGreaterThanEqual": "icmp",
	"OpSGreaterThan": "icmp", "OpFOrdLessThan": "fcmp", "OpFOrdGreaterThan": "fcmp",
}

func TestOpcodeTotalsAgreeWithOclgrind(t *testing.T) {
	for _, kernel := range []string{"collatz", "stencil", "mandelbrot", "reduce", "calls"} {
		t.Run(kernel, func(t *testing.T) {
			file := "testdata/workloads.cl"
			launch, contents := workload(kernel, items)
			if kernel == "collatz" {
				file = "testdata/collatz.cl"
				launch, contents = collatz()
			}
			t.Setenv("OCLGRIND_INST_COUNTS", "1")
			b := newBench(t, testenv.Oclgrind, worker.Source, file)
			b.runPlain(launch, contents)
			b.worker.Close()
			theirs := map[string]uint64{}
			countLine := regexp.MustCompile(`(?m)^ *([\d,]+) - (\w+)`)
			for _, row := range countLine.FindAllStringSubmatch(b.output.String(), -1) {
				n, err := strconv.ParseUint(strings.ReplaceAll(row[1], ",", ""), 10, 64)
				b.must(err)
				theirs[row[2]] += n
			}

			k, counts, _ := b.runCounting(launch, contents)
			ours := map[string]uint64{}
			for i, in := range k.Instructions {
				if !strings.Contains(in.Text, "__spirv_BuiltIn") {
					ours[llvmNames[in.Opcode]] += counts[i]
				}
			}
			for _, name := range llvmNames {
				if ours[name] != theirs[name] {
					t.Errorf("%s: we count %d, oclgrind %d", name, ours[name], theirs[name])
				}
			}
			if theirs["br"] == 0 {
				t.Errorf("oclgrind counted no branch:\n%s", &b.output)
			}
		})
	}
}

// BenchmarkSlowdown reports the counting kernel's device time over the plain one's.
func BenchmarkSlowdown(b *testing.B) {
	for _, runtime := range []testenv.Runtime{testenv.PoCL, testenv.Intel, testenv.PoCL7} {
		for _, kernel := range workloads {
			b.Run(string(runtime)+"/"+kernel, func(b *testing.B) {
				bench := newBench(b, runtime, worker.Source, "testdata/workloads.cl")
				median := func() float64 {
					times := make([]time.Duration, 5)
					for i := range times {
						var err error
						times[i], err = bench.worker.Run()
						bench.must(err)
					}
					slices.Sort(times)
					return float64(times[len(times)/2])
				}
				for b.Loop() {
					bench.runPlain(workload(kernel, 1<<20))
					plain := median()
					bench.runCounting(workload(kernel, 1<<20))
					b.ReportMetric(median()/plain, "x-plain")
					b.ReportMetric(plain/1e3, "plain-µs")
					b.ReportMetric(0, "ns/op")
				}
			})
		}
	}
}
