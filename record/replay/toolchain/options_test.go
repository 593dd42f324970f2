package toolchain

import (
	"slices"
	"strings"
	"testing"
)

func TestClangOptions(t *testing.T) {
	for options, want := range map[string][]string{
		"-D N=4\t-DM -U X -cl-std=CL2.0":    {"-DN=4", "-DM", "-UX", "-cl-std=CL2.0"},
		"-DN -cl-mad-enable -cl-nv-verbose": {"-cl-mad-enable", "-DN"},
		`-I "my kernels" -I.`:               {"-Imy kernels", "-I."},
		// PoCL and Intel's runtime drop these quotes.
		`-DT="unsigned int" -D V="1 + 2"`: {"-DT=unsigned int", "-DV=1 + 2"},
		// Intel's also takes these.
		`"-DT=unsigned int" -DS=\"a\" -DZ="\"a b\""`: {"-DT=unsigned int", `-DS="a"`, `-DZ="a b"`},
		"-DC='a' -D": {"-DC='a'"},
	} {
		if got := clangOptions(options); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", options, got, want)
		}
	}
}

// Options come from a trace, and none may make clang write a file or take the next argument.
func FuzzClangOptions(f *testing.F) {
	f.Add(`-D T="unsigned int" -I "a b" -DS=\"a\" -cl-mad-enable -o x`)
	f.Fuzz(func(t *testing.T, options string) {
		for _, arg := range clangOptions(options) {
			forPreprocessor := len(arg) > 2 && arg[0] == '-' && strings.Contains("DUI", arg[1:2])
			if !forPreprocessor && !strings.HasPrefix(arg, "-cl-") {
				t.Errorf("clang would get %q", arg)
			}
		}
	})
}
