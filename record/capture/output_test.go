package capture_test

import (
	"encoding/json"
	"fmt"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ptitrace/analyze/inst"
	"ptitrace/internal/testenv"
)

func TestDumpIsReadByNumPy(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	python := testenv.Python(t, "numpy")
	load := func(file, check string) {
		t.Helper()
		s.OK(t, python, "-c", "import numpy as np; a = np.load('d/memory/"+file+".npy'); assert "+check+", repr(a)")
	}
	s.record("--capture .", "images")
	s.ptian("dump", "run.ptr", "-o", "d")
	load("shift/launch-1/0-in.before", "a.dtype == 'u1' and (a == (np.arange(512) % 251).reshape(8, 16, 4)).all()")
	load("gather/launch-1/0-cube.before", "a.dtype == 'f4' and (a == np.arange(32).reshape(2, 4, 4)).all()")
	load("gather/launch-1/2-out.after", "a.dtype == 'f4' and (a == np.r_[0:64:2, 32:1024]).all()")

	file, err := os.Open(filepath.Join(s.Dir, "d/memory/shift/launch-1/2-out.after.png"))
	s.must(err)
	defer file.Close()
	picture, err := png.Decode(file)
	s.must(err)
	// The kernel moves pixel (3, 1), which starts at byte 76, one to the left.
	if got, want := picture.At(2, 1), (color.NRGBA{76, 77, 78, 79}); got != want || picture.Bounds().Dx() != 16 {
		t.Errorf("got %v in %v, want %v", got, picture.Bounds(), want)
	}

	s.record("--capture .", "non_finite")
	s.expect(s.ptian("dump", "run.ptr", "-o", "d", "--type", "in=int2"), 0,
		"invert, launch 1: argument 1 (out) gained 1 NaN and 1 infinite value, first at element 5\n")
	load("invert/launch-1/0-in.before", "a.dtype == 'i4' and a.shape == (512, 2)")
}

// checkCollatz compares the counts of the collatz scene with the true ones.
func checkCollatz(s stage, trace, set string) {
	s.Helper()
	// The Collatz sequences from 1 to 512 have this many steps, and this many odd ones.
	const launches, items, steps, odd = 2, 512, 26915, 8872
	var report inst.Report
	s.must(json.Unmarshal([]byte(s.ptian("inst", trace, "--format", "json").Stdout), &report))
	k := report.Kernels[0]
	if k.Set != set || k.Runs != launches || k.Collected != launches || k.Mismatched != 0 {
		s.Errorf("got %s, %d runs, %d collected, %d mismatched", k.Set, k.Runs, k.Collected, k.Mismatched)
	}
	for source, want := range map[string]int64{
		"steps++":      launches * steps,
		"*last_odd = ": launches * odd,
		"return x / 2": launches * (steps - odd),
		"barrier(":     launches * items,
		"out[i] = ":    100 + 200,
	} {
		i := slices.IndexFunc(k.Lines, func(l inst.Line) bool { return strings.Contains(l.Source, source) })
		if i < 0 || k.Lines[i].Times != want {
			s.Errorf("%q: want %d times in %+v", source, want, k.Lines)
		}
	}
	s.expect(s.ptian("inst", trace, "--by", "line"), 0, set+" instructions in 2 launches, 1,024 work-items", "not machine code", "steps++;")
	s.expect(s.ptian("inst", trace, "--by", "opcode", "--format", "csv"), 0, fmt.Sprintf(",%d,", launches*steps))
}

func TestInstructionCounts(t *testing.T) {
	program, source := scenes(t), absolute(t, "../replay/instcount/testdata/collatz.cl")
	testenv.Tool(t, "llvm-spirv-15", "llvm-spirv-15")
	for _, runtime := range runtimes {
		t.Run(string(runtime), func(t *testing.T) {
			s := newStage(t, runtime, program)
			traced := s.record("--inst-count", "collatz", source)
			layout := regexp.MustCompile(`\n=== collatz\(runs 2 times\) ===\n(\[ [ \d]{5}\] 0x[0-9a-f]{6} : .+\n)+\n`)
			if !layout.MatchString(traced.Stderr) {
				t.Errorf("this is not gpu_inst_count's layout:\n%s", traced.Stderr)
			}
			checkCollatz(s, "run.ptr", "SPIR-V")

			traced = s.record("--inst-count", "linked")
			if !strings.Contains(traced.Stderr, "[ 1024]") || strings.Contains(traced.Stderr, "differ") {
				t.Errorf("a linked program was not counted:\n%s", traced.Stderr)
			}
		})
	}
}

// The trace is that of `ptirec --inst-count ./scenes collatz collatz.cl` on an NVIDIA H100.
func TestCountsFromAGPU(t *testing.T) {
	checkCollatz(stage{T: t}, absolute(t, "testdata/collatz-h100.ptr"), "PTX")
}

func TestCountingSaysWhenOutputsDiffer(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	testenv.Tool(t, "llvm-spirv-15", "llvm-spirv-15")
	source := s.write("other.cl", `kernel void collatz(global uint *a, global float *out, local uint *b, uint limit) {
#ifdef __SPIR__
  out[get_global_id(0)] = -1;
#endif
}`)
	s.expect(s.record("--inst-count", "collatz", source), 0,
		"outputs differed from the program's in 2 of 2 counted launches", "argument 1 (out) first differs at element 0")
}

func TestAMissingToolIsNamedWithItsPackage(t *testing.T) {
	s := newStage(t, testenv.PoCL, scenes(t))
	s.record("", "cloned") // fills the caches of the shim and of PoCL, which need tools too
	s.must(os.Symlink(testenv.Tool(t, "clang-15", "clang-15"), filepath.Join(s.Dir, "clang-15")))
	s.Env = append(s.Env, "PATH="+s.Dir)
	s.expect(s.record("--inst-count", "cloned"), 0, "scale: not counted", "apt-get install llvm-spirv-15")
}
