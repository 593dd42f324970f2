package ptx

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files, without checking that they run")

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// PTX cannot run without a GPU, so this only shows that the rewriter's output has changed, and not that it is right.
// After a change, run the tests of package instcount on an NVIDIA GPU with PTITRACE_TEST_GPU=1. They check the counts.
func TestRewriteHasNotChanged(t *testing.T) {
	for _, kernel := range []string{"corners", "collatz"} {
		k, err := Rewrite(read(t, kernel+".ptx"), kernel, 1024)
		if err != nil {
			t.Fatal(err)
		}
		if *update {
			if err := os.WriteFile("testdata/"+kernel+".golden", k.Module, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(string(read(t, kernel+".golden")), string(k.Module)); diff != "" {
			t.Errorf("%s:\n%s", kernel, diff)
		}
	}
}

const head = ".version 6.0\n.target sm_50\n.address_size 64\n"

func TestListing(t *testing.T) {
	const source = head + `.entry k() {
	.reg .b32 %r; .loc 1 4 2
	ld.global.L2::128B.v2.u32 {%r, %r}, [%rd];  // ; not a statement
	.loc 2 9 1, function_name $L, inlined_at 1 4 2
top:	@!%p bra	top;
	call.uni (r),
	vprintf,
	(
	a, b
	);
}
.file 1 "a.cl"
.file 2 "dir" "b.h"
`
	k, err := Rewrite([]byte(source+"\x00"), "k", 0)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, in := range k.Instructions {
		got = append(got, fmt.Sprintf("%s:%d %.4s|%s|%s", in.File, in.Line, source[in.Offset:], in.Opcode, in.Text))
	}
	want := []string{
		"a.cl:4 ld.g|ld.global.L2::128B.v2.u32|ld.global.L2::128B.v2.u32 {%r, %r}, [%rd];",
		"dir/b.h:9 @!%p|bra|top: @!%p bra top;",
		"dir/b.h:9 call|call.uni|call.uni (r), vprintf, (a, b);",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"\x7fELF":                                                "not PTX",
		".version 6.0\n.entry k() { ret; }":                      "32-bit",
		head + ".func k() { ret; }":                              "no kernel",
		head + ".entry k() { ret;":                               "ends where",
		head + ".entry k() { bra nowhere; }":                     "unknown label",
		head + ".entry k() { call %rd1, (a), proto; }":           "function pointer",
		head + ".func f() { exit; } .entry k() { call f; }":      "ends the thread",
		head + ".func f() { ret; } .entry k() { @%p call f; }":   "predicated call",
		head + ".func f() { call f; } .entry k() { call f; }":    "recursion",
		head + ".entry k() " + strings.Repeat("{", 2*maxNesting): "nest deeper",
	} {
		if _, err := Rewrite([]byte(source), "k", 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", source, err, want)
		}
	}
	if _, err := Rewrite([]byte(head+".func f() { exit; } .entry k() { ret; }"), "k", 0); err != nil {
		t.Errorf("a function that the kernel never calls stops it: %v", err)
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(read(f, "corners.ptx"), "corners")
	f.Add(read(f, "collatz.ptx"), "collatz")
	f.Fuzz(func(t *testing.T, data []byte, kernel string) {
		k, err := Rewrite(data, kernel, 512)
		if err != nil {
			return
		}
		if _, err := parse(k.Module); err != nil {
			t.Errorf("the rewritten module does not parse: %v", err)
		}
		if counts, err := k.Counts(make([]byte, k.BufferSize(0)), 0); err != nil || len(counts) != len(k.Instructions) {
			t.Errorf("no work-item gives %d counts and %v", len(counts), err)
		}
	})
}
