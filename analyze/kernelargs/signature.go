// Package kernelargs reads what the source of kernels says of their arguments.
package kernelargs

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Signature is the parameters of a function in OpenCL C. There is no preprocessor
// here, so it ends where a macro or a condition could move one to another index.
type Signature struct {
	Parameters []Parameter
	// Whole is set if it has them all.
	Whole bool
}

// Parameter is one of a kernel's.
type Parameter struct {
	// Type leaves out stars, and the qualifiers that do not bear on a scalar's value.
	Name, Type string
	// ReadOnly is set if the kernel promises not to write the memory that it is given.
	ReadOnly bool
}

// Compiling the patterns would slow the start of every command.
var patterns = sync.OnceValue(func() (p struct{ noise, definition, plain, qualifier, readOnly *regexp.Regexp }) {
	p.noise = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)`)
	p.definition = regexp.MustCompile(`\bvoid\s+(\w+)\s*\(([^{};]*)\)\s*\{`)
	p.plain = regexp.MustCompile(`^\s*\w+[\s*]+\w[\w\s*]*$`)
	p.qualifier = regexp.MustCompile(`^(__)?(const|private|volatile|signed)$`)
	p.readOnly = regexp.MustCompile(`^[^*]*\b(?:const|(?:__)?constant)\b[^*]*\*[^*]*$|\b(?:__)?read_only\b`)
	return p
})

// Signatures returns, by name, those of the void functions that a source defines. That of one defined twice is empty.
func Signatures(source []byte) map[string]Signature {
	all, p := map[string]Signature{}, patterns()
	for _, match := range p.definition.FindAllSubmatch(p.noise.ReplaceAll(source, []byte(" ")), -1) {
		name := string(match[1])
		if _, twice := all[name]; twice {
			all[name] = Signature{}
		} else {
			all[name] = parse(string(match[2]))
		}
	}
	return all
}

func parse(list string) (s Signature) {
	p := patterns()
	for declaration := range strings.SplitSeq(list, ",") {
		if !p.plain.MatchString(declaration) {
			return s
		}
		parameter := Parameter{ReadOnly: p.readOnly.MatchString(declaration)}
		words := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(declaration, "*", " ")), p.qualifier.MatchString)
		if last := len(words) - 1; last > 0 {
			parameter.Name, parameter.Type = words[last], strings.Join(words[:last], " ")
		}
		s.Parameters = append(s.Parameters, parameter)
	}
	s.Whole = true
	return s
}
