package kernelargs

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSignatures(t *testing.T) {
	got := Signatures([]byte(`
		__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void a(__global const float *x, /* const, */ global float * const y,
			constant int *z, global const int * global *p, const unsigned int n) {}
		kernel void cut(global int const *x, MORE_ARGUMENTS, global const int *y) {}
		// kernel void commented(global const int *x) {}
		#if A
		kernel void twice(global const int *x) {}
		#else
		kernel void twice(OUTPUT(x)) {}
		#endif`))
	want := map[string]Signature{
		"a": {Whole: true, Parameters: []Parameter{
			{"x", "__global float", true}, {"y", "global float", false}, {"z", "constant int", true},
			{"p", "global int global", false}, {"n", "unsigned int", false},
		}},
		"cut":   {Parameters: []Parameter{{"x", "global int", true}}},
		"twice": {},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func FuzzSignatures(f *testing.F) {
	f.Add("kernel void k(global const int *a, /* b */ int c) {}")
	f.Fuzz(func(t *testing.T, source string) {
		promises := strings.Contains(source, "const") || strings.Contains(source, "read_only")
		for name, signature := range Signatures([]byte(source)) {
			for _, p := range signature.Parameters {
				if !strings.Contains(source, p.Name) || p.ReadOnly && !promises {
					t.Errorf("%s has the parameter %+v in %q", name, p, source)
				}
			}
		}
	})
}
