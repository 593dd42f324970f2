package capture

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ptitrace/format"
	"ptitrace/record/replay/instrument/spirv"
	"ptitrace/record/replay/worker"
)

// Most drivers describe a kernel's arguments only if the program asked for that
// in its build options, and adding the option would change what the program
// sees. So names and types are read from the program, where that is unambiguous.

// signatures describes a program's kernel that has count parameters, or returns nil.
type signatures func(kernel string, count int) []format.Parameter

func readSignatures(p worker.Program) signatures {
	if p.Form == worker.Source {
		return newSource(string(p.Code), p.Options).parameters
	}
	var parts []signatures
	for _, input := range p.Inputs {
		parts = append(parts, readSignatures(input))
	}
	kernels := spirv.Parameters(spirv.Embedded(p.Code))
	return func(kernel string, count int) []format.Parameter {
		for _, part := range parts {
			if found := part(kernel, count); found != nil {
				return found
			}
		}
		if len(kernels[kernel]) != count {
			return nil
		}
		return kernels[kernel]
	}
}

var (
	comment    = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/`)
	attribute  = regexp.MustCompile(`__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)`)
	kernelHead = regexp.MustCompile(`\b(?:__)?kernel\s+void\s+(\w+)\s*\(([^()]*)\)`)
	word       = regexp.MustCompile(`\w+|\S`)
	// Each of these captures a name and what it stands for, in its own order.
	macroDefinition = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*define[ \t]+(?P<name>\w+)[ \t]+(?P<meaning>.*)`)
	typeDefinition  = regexp.MustCompile(`\btypedef\s+(?P<meaning>[\w\s]+?)\s+(?P<name>\w+)\s*;`)
	optionMacro     = regexp.MustCompile(`(?:^|\s)-D\s*(?P<name>\w+)=(?P<meaning>\S+)`)
)

var qualifiers = []string{
	"global", "local", "constant", "private", "const", "volatile", "restrict", "read_only", "write_only", "read_write",
}

// source is a program's OpenCL C, read without a preprocessor.
type source struct {
	// heads holds each kernel's parameter lists: several, if #if chooses among them.
	heads map[string][]string
	// aliases holds the macros and typedefs. One that has two meanings has none.
	aliases map[string]string
}

func newSource(text, options string) *source {
	s := &source{map[string][]string{}, map[string]string{}}
	text = attribute.ReplaceAllString(comment.ReplaceAllString(text, " "), " ")
	for _, head := range kernelHead.FindAllStringSubmatch(text, -1) {
		s.heads[head[1]] = append(s.heads[head[1]], head[2])
	}
	define := func(pattern *regexp.Regexp, text string) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			name, meaning := match[pattern.SubexpIndex("name")], strings.TrimSpace(match[pattern.SubexpIndex("meaning")])
			if earlier, ok := s.aliases[name]; ok && earlier != meaning {
				meaning = "?"
			}
			s.aliases[name] = meaning
		}
	}
	define(macroDefinition, text)
	define(typeDefinition, text)
	define(optionMacro, options)
	return s
}

// parameters describes a kernel that has count parameters. Where #if gives it
// several heads, only what they agree on is kept.
func (s *source) parameters(kernel string, count int) (agreed []format.Parameter) {
	for _, head := range s.heads[kernel] {
		if strings.Contains(head, "#") {
			return nil
		}
		declarations := strings.Split(head, ",")
		if len(declarations) != count {
			continue
		}
		for i, declaration := range declarations {
			p := s.parameter(declaration)
			if i == len(agreed) {
				agreed = append(agreed, p)
			}
			if agreed[i].Name != p.Name {
				agreed[i].Name = ""
			}
			if agreed[i].Type != p.Type {
				agreed[i].Type = ""
			}
		}
	}
	return agreed
}

func (s *source) parameter(declaration string) format.Parameter {
	words := word.FindAllString(declaration, -1)
	last := len(words) - 1
	if last < 1 || !isIdentifier(words[last]) {
		return format.Parameter{}
	}
	return format.Parameter{Name: words[last], Type: s.numberType(strings.Join(words[:last], " "))}
}

func isIdentifier(word string) bool {
	return len(word) > 1 || word == "_" || unicode.IsLetter(rune(word[0]))
}

// numberType returns a declared type as format.ParseElement reads it, or "" if
// it is not a number, a vector or a pointer to one.
func (s *source) numberType(declared string) string {
	const mostExpansions = 32
	var name string
	words := word.FindAllString(declared, -1)
	for expansions := 0; len(words) > 0 && expansions < mostExpansions; {
		w := words[0]
		words = words[1:]
		if meaning, ok := s.aliases[w]; ok {
			words = append(word.FindAllString(meaning, -1), words...)
			expansions++
		} else if !slices.Contains(qualifiers, strings.Trim(w, "_")) {
			name += w
		}
	}
	name = longSpellings.Replace(name)
	if _, ok := format.ParseElement(name); !ok || len(words) > 0 {
		return ""
	}
	return name
}

var longSpellings = strings.NewReplacer("unsigned*", "uint*", "unsigned", "u", "signed", "")
