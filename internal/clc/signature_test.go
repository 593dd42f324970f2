package clc

import (
	"fmt"
	"strings"
	"testing"
)

func TestParameters(t *testing.T) {
	for _, c := range []struct {
		source, options string
		count           int
		want            string
	}{
		{"kernel void k(global const float4 * restrict a, uint n) {}", "", 2, "[{a float4*} {n uint}]"},
		{"__kernel\nvoid k ( unsigned char*p /* x, y */, // z,\r\n unsigned q)", "", 2, "[{p uchar*} {q uint}]"},
		{"kernel void k(global unsigned *p, signed char c)", "", 2, "[{p uint*} {c char}]"},
		{"kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(T *a)", "-DX -D T=short2", 1, "[{a short2*}]"},
		{"KERNEL void k(T a)", `-DT="unsigned int"`, 1, "[{a uint}]"},
		{"#define R double\r\ntypedef R real;\nkernel void k(global real *a)", "", 1, "[{a double*}]"},
		{"kernel void k(global struct s *a, read_only image2d_t im)", "", 2, "[{a } {im }]"},
		{"kernel void kk(global int *a) {} kernel void k(global float *b)", "", 1, "[{b float*}]"},
		{"kernel void k(global int *); kernel void k(global int *a) {}", "", 1, "[{a int*}]"},
		{"kernel void k(OUTPUT(float, x), VECTOR(int, 2) v, int n)", "", 3, "[{ } {v } {n int}]"},
		// Where only a preprocessor could tell, nothing is claimed.
		{"#if D\n#define T double\n#else\n#define T float\n#endif\nkernel void k(global T *a)", "", 1, "[{a }]"},
		{"#if D\nkernel void k(global int *a)\n#else\nkernel void k(global float *a)\n#endif", "", 1, "[{a }]"},
		{"#if D\nkernel void k(int a, int b)\n#else\nkernel void k(ARGS)\n#endif", "", 2, "[]"},
		{"kernel void k(\n#if D\nglobal int *a,\n#endif\nglobal float *b)", "", 2, "[]"},
		{"kernel void k(ARGS, global float *b)", "", 3, "[]"},
		{"#define T T\nkernel void k(global T *a)", "", 1, "[{a }]"},
	} {
		if got := fmt.Sprint(Parse([]byte(c.source), c.options).Parameters("k", c.count)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.source, got, c.want)
		}
	}
}

func TestReadOnly(t *testing.T) {
	source := Parse([]byte(`
		__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void a(__global const float *x, /* const, */
			global float * const y, constant int *z, global const int * global *p, const unsigned int n,
			read_only image2d_t i) {}
		kernel void cut(global int const *x, MORE_ARGUMENTS, global const int *y) {}
		// kernel void commented(global const int *x) {}
		#if A
		kernel void twice(global const int *x, global const int *y) {}
		#else
		kernel void twice(global const float *x, OUTPUT(y)) {}
		#endif`), "")
	for kernel, want := range map[string]string{"a": "[0 2 5]", "cut": "[0]", "commented": "[]", "twice": "[0]"} {
		var got []int
		for index := range 8 {
			if source.ReadOnly(kernel, index) {
				got = append(got, index)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s only reads %v, want %s", kernel, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("typedef float T;\n#define G global\nkernel void k(G const T *a, /* b */ U n) {}", "-D U=int")
	f.Add("void k(M(a, (b)), read_only image2d_t i)", "")
	f.Fuzz(func(t *testing.T, text, options string) {
		source := Parse([]byte(text), options)
		parameters := source.Parameters("k", 2)
		if len(parameters) != 0 && len(parameters) != 2 {
			t.Errorf("got %d parameters, want 2 or none", len(parameters))
		}
		for _, p := range parameters {
			if !strings.Contains(text, p.Name) {
				t.Errorf("the name %q is not in the source", p.Name)
			}
		}
		promises := strings.Contains(text, "const") || strings.Contains(text, "read_only")
		if !promises && (source.ReadOnly("k", 0) || source.ReadOnly("k", 1)) {
			t.Error("a parameter is read-only, although the source promises nothing")
		}
	})
}
