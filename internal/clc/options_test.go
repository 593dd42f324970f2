package clc

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitOptions(t *testing.T) {
	for _, c := range []struct{ options, split, arguments string }{
		{" -D  N=4\t-DM -U X\n-w", "-D N=4|-DM|-U X|-w", "-DN=4|-DM|-UX|-w"},
		{`-I "a  b" -DT="unsigned int"`, `-I "a  b"|-DT="unsigned int"`, "-Ia  b|-DT=unsigned int"},
		{`-DS=\"a\" -DZ="\"a b\""`, `-DS=\"a\"|-DZ="\"a b\""`, `-DS="a"|-DZ="a b"`},
		{"-DC='a b' -D -D -I", "-DC='a|b'|-D -D|-I", "-DC='a|b'|-D-D|-I"},
	} {
		split := SplitOptions(c.options)
		if got := strings.Join(split, "|"); got != c.split {
			t.Errorf("%s: got %s, want %s", c.options, got, c.split)
		}
		var arguments []string
		for _, option := range split {
			arguments = append(arguments, Argument(option))
		}
		if got := strings.Join(arguments, "|"); got != c.arguments {
			t.Errorf("%s: got the arguments %s, want %s", c.options, got, c.arguments)
		}
	}
}

// A replay gives a driver the options joined again, so splitting must lose and move nothing but spaces.
func FuzzSplitOptions(f *testing.F) {
	f.Add(`-D T="unsigned int" -I "a b" -DS=\"a\" -cl-mad-enable " -U`)
	withoutSpaces := strings.NewReplacer(" ", "", "\t", "", "\n", "", "\r", "", "\f", "").Replace
	f.Fuzz(func(t *testing.T, options string) {
		split := SplitOptions(options)
		joined := strings.Join(split, " ")
		if withoutSpaces(joined) != withoutSpaces(options) {
			t.Errorf("%q became %q", options, joined)
		}
		if again := SplitOptions(joined); !slices.Equal(again, split) {
			t.Errorf("%q splits into %q, and then into %q", options, split, again)
		}
	})
}
