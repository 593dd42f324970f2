package toolchain

import (
	"regexp"
	"slices"
	"strings"
)

// option matches one word of a build's options. Drivers keep a quoted path together.
var option = regexp.MustCompile(`(?:"[^"]*"|\S)+`)

func splitOptions(options string) []string { return option.FindAllString(options, -1) }

// mathOptions keeps the standard options that change the code, and so apply to IL too.
func mathOptions(words []string) []string {
	standard := []string{
		"-cl-denorms-are-zero", "-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-fp32-correctly-rounded-divide-sqrt",
		"-cl-mad-enable", "-cl-no-signed-zeros", "-cl-opt-disable", "-cl-uniform-work-group-size",
		"-cl-unsafe-math-optimizations",
	}
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !slices.Contains(standard, word) })
}

// clangOptions turns a build's options into clang's. A vendor's own are left out.
func clangOptions(options string) []string {
	words := splitOptions(options)
	args := mathOptions(words)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if (word == "-D" || word == "-U" || word == "-I") && i+1 < len(words) {
			i++
			word += words[i]
		}
		switch {
		case strings.HasPrefix(word, "-I"):
			args = append(args, strings.ReplaceAll(word, `"`, ""))
		case strings.HasPrefix(word, "-D"), strings.HasPrefix(word, "-U"), strings.HasPrefix(word, "-cl-std="),
			word == "-cl-single-precision-constant":
			args = append(args, word)
		}
	}
	return args
}
