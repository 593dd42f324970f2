// Package ptx rewrites a kernel in PTX, NVIDIA's virtual instruction set, so
// that it counts its own instructions.
//
// It understands only the text's structure: functions, scopes, labels and
// jumps. Everything else is left byte for byte as it was.
package ptx

import "strings"

type module struct {
	source string
	// functions holds forward declarations as well as definitions.
	functions []*function
	// defined maps a name to the function that has its body.
	defined map[string]int
	files   map[int]string
	is64Bit bool
}

type function struct {
	name     string
	isKernel bool
	// isBounded is set if a directive already limits the registers.
	isBounded bool
	// parameters runs from "(" to ")", or is just the name if there is no list.
	parameters []token
	// open and close are the offsets of the body's braces.
	open, close int
	// code ends with an instruction that has no tokens: the return that is
	// implied at the closing brace.
	code []instruction
}

type instruction struct {
	// tokens runs from the guard, if any, to the semicolon.
	tokens []token
	// label is "name: " if a jump leads here.
	label string
	// guard is "%p1" or "!%p1" for a predicated instruction.
	guard    string
	opcode   string
	operands []token
	scope    *scope
	file     int
	line     int
}

// base returns the opcode without its qualifiers.
func (in instruction) base() string {
	base, _, _ := strings.Cut(in.opcode, ".")
	return base
}

// scope is a pair of braces. Inline assembly repeats one label in many of them.
type scope struct {
	outer  *scope
	depth  int
	labels map[string]label
}

type label struct {
	// next is the index of the instruction that follows.
	next int
	// targets is set if the label names a .branchtargets list.
	targets []string
}

func (s *scope) find(name string) (label, bool) {
	for ; s != nil; s = s.outer {
		if l, ok := s.labels[name]; ok {
			return l, true
		}
	}
	return label{}, false
}
