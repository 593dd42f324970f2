// Package clc reads OpenCL C without compiling it: the parameters of kernels, and build options.
package clc

import (
	"regexp"
	"strings"
	"sync"
)

// lazyPattern compiles a pattern when it is first used, since compiling them all would slow every command's start.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// optionWord matches one word of a build's options. Drivers keep together what is
// in double quotes. Unlike a shell, they leave single quotes to the compiler.
var optionWord = lazyPattern(`(?:\\"|"(?:\\"|[^"])*"|\S)+`)

var unquote = strings.NewReplacer(`\"`, `"`, `"`, "").Replace

// SplitOptions returns each of a build's options as it was written, with its quotes.
// A -D, -U or -I and the value that follows it are one option, with one space between them.
func SplitOptions(options string) []string {
	var split []string
	needsValue := false
	for _, word := range optionWord().FindAllString(options, -1) {
		if needsValue {
			split[len(split)-1] += " " + word
			needsValue = false
			continue
		}
		split = append(split, word)
		flag := unquote(word)
		needsValue = flag == "-D" || flag == "-U" || flag == "-I"
	}
	return split
}

// Argument returns one of SplitOptions's options as the driver's compiler gets it:
// -D T="unsigned int" becomes the single argument -DT=unsigned int.
func Argument(option string) string {
	var argument string
	for _, word := range optionWord().FindAllString(option, -1) {
		argument += unquote(word)
	}
	return argument
}
