package toolchain

import (
	"regexp"
	"slices"
	"strings"
)

// option matches one word of a build's options. Drivers keep together what is
// in double quotes. Unlike a shell, they leave single quotes to the compiler.
var option = regexp.MustCompile(`(?:\\"|"(?:\\"|[^"])*"|\S)+`)

var unquote = strings.NewReplacer(`\"`, `"`, `"`, "").Replace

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
	takesValue := []string{"-D", "-U", "-I"}
	words := splitOptions(options)
	args := mathOptions(words)
	for i := 0; i < len(words); i++ {
		word := unquote(words[i])
		if slices.Contains(takesValue, word) && i+1 < len(words) {
			i++
			word += unquote(words[i])
		}
		hasValue := len(word) > 2 && slices.Contains(takesValue, word[:2])
		if hasValue || strings.HasPrefix(word, "-cl-std=") || word == "-cl-single-precision-constant" {
			args = append(args, word)
		}
	}
	return args
}
