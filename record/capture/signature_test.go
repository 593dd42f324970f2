package capture

import (
	"fmt"
	"testing"

	"ptitrace/record/replay/worker"
)

func TestParametersFromSource(t *testing.T) {
	for _, c := range []struct {
		source, options string
		count           int
		want            string
	}{
		{"kernel void k(global const float4 * restrict a, uint n) {}", "", 2, "[{a float4*} {n uint}]"},
		{"__kernel\nvoid k ( __global unsigned char*p /* x, y */, // z,\r\n __global unsigned *q)", "", 2, "[{p uchar*} {q uint*}]"},
		{"kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(global T *a)", "-DX -D T=short2", 1, "[{a short2*}]"},
		{"#define R double\r\ntypedef R real;\nkernel void k(global real *a)", "", 1, "[{a double*}]"},
		{"kernel void k(global struct s *a, read_only image2d_t im)", "", 2, "[{a } {im }]"},
		{"kernel void kk(global int *a) {} kernel void k(global float *b)", "", 1, "[{b float*}]"},
		// Where only a preprocessor could tell, nothing is claimed.
		{"#if D\n#define T double\n#else\n#define T float\n#endif\nkernel void k(global T *a)", "", 1, "[{a }]"},
		{"#if D\nkernel void k(global int *a)\n#else\nkernel void k(global float *a)\n#endif", "", 1, "[{a }]"},
		{"kernel void k(\n#if D\nglobal int *a,\n#endif\nglobal float *b)", "", 2, "[]"},
		{"kernel void k(ARGS, global float *b)", "", 3, "[]"},
		{"#define T T\nkernel void k(global T *a)", "", 1, "[{a }]"},
	} {
		if got := fmt.Sprint(newSource(c.source, c.options).parameters("k", c.count)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.source, got, c.want)
		}
	}
}

func TestParametersOfALinkedProgramComeFromThePartThatHasTheKernel(t *testing.T) {
	of := readSignatures(worker.Program{Form: worker.Linked, Inputs: []worker.Program{
		{Code: []byte("kernel void j(global int *a) {}")},
		{Form: worker.Binary, Code: []byte("opaque")},
		{Code: []byte("kernel void k(global T *b) {}"), Options: "-DT=float"},
	}})
	if got, want := fmt.Sprint(of("j", 1), of("k", 1), of("k", 2), of("l", 1)), "[{a int*}] [{b float*}] [] []"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzParametersFromSource(f *testing.F) {
	f.Add("typedef float T;\n#define G global\nkernel void k(G T *a, int n)", "-D U=int")
	f.Fuzz(func(t *testing.T, text, options string) {
		if got := newSource(text, options).parameters("k", 2); len(got) != 0 && len(got) != 2 {
			t.Errorf("got %d parameters, want 2 or none", len(got))
		}
	})
}
