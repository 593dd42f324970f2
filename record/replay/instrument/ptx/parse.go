package ptx

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxNesting bounds the scopes that a label is looked up in. Compilers nest two or three.
const maxNesting = 64

// Is reports whether data looks like PTX.
func Is(data []byte) bool {
	const header = 4096
	tokens := lex(string(data[:min(len(data), header)]))
	return len(tokens) > 0 && tokens[0].text == ".version"
}

type parser struct{ tokens []token }

func (p *parser) peek(ahead int) string {
	if ahead < len(p.tokens) {
		return p.tokens[ahead].text
	}
	return ""
}

func (p *parser) take(n int) []token {
	n = min(n, len(p.tokens))
	taken := p.tokens[:n]
	p.tokens = p.tokens[n:]
	return taken
}

// takeThrough consumes tokens up to and including the first of closers.
func (p *parser) takeThrough(closers ...string) ([]token, error) {
	n := slices.IndexFunc(p.tokens, func(t token) bool { return slices.Contains(closers, t.text) })
	if n < 0 {
		return nil, fmt.Errorf("PTX ends where %q is expected", closers[0])
	}
	return p.take(n + 1), nil
}

// takeLine consumes a directive that ends with its line.
func (p *parser) takeLine() []token {
	n := 1
	for n < len(p.tokens) && !p.tokens[n].newLine {
		n++
	}
	return p.take(n)
}

func parse(data []byte) (*module, error) {
	if !Is(data) {
		return nil, errors.New("not PTX")
	}
	m := &module{source: string(bytes.TrimRight(data, "\x00")), defined: map[string]int{}, files: map[int]string{}}
	for p := (&parser{lex(m.source)}); len(p.tokens) > 0; {
		switch p.peek(0) {
		case ".entry", ".func":
			f, err := p.function()
			if err != nil {
				return nil, err
			}
			if f.code != nil {
				m.defined[f.name] = len(m.functions)
			}
			m.functions = append(m.functions, f)
		case ".file":
			m.addFile(p.takeLine())
		case ".address_size":
			m.is64Bit = p.peek(1) == "64"
			p.take(1)
		default:
			p.take(1)
		}
	}
	return m, nil
}

// addFile reads `.file 1 "name"` or `.file 1 "folder" "name"`.
func (m *module) addFile(directive []token) {
	var name string
	for _, t := range directive {
		if part, quoted := strings.CutPrefix(t.text, `"`); quoted {
			name = path.Join(name, strings.TrimSuffix(part, `"`))
		}
	}
	m.files[number(directive, 1)] = name
}

// number returns a directive's numeric operand, or 0.
func number(directive []token, i int) int {
	if i >= len(directive) {
		return 0
	}
	n, _ := strconv.ParseUint(directive[i].text, 10, 31)
	return int(n)
}

func (p *parser) function() (f *function, err error) {
	f = &function{isKernel: p.take(1)[0].text == ".entry"}
	if p.peek(0) == "(" {
		if _, err := p.takeThrough(")"); err != nil { // the results
			return nil, err
		}
	}
	f.name = p.peek(0)
	f.parameters = p.take(1)
	if p.peek(0) == "(" {
		f.parameters, err = p.takeThrough(")")
		if err != nil {
			return nil, err
		}
	}
	for p.peek(0) != "{" && p.peek(0) != ";" {
		f.isBounded = f.isBounded || slices.Contains([]string{".maxnreg", ".maxntid", ".reqntid"}, p.peek(0))
		if p.peek(0) == ".pragma" && p.peek(2) == ";" {
			p.take(2)
		}
		if len(p.take(1)) == 0 {
			return nil, fmt.Errorf("PTX ends in the head of %q", f.name)
		}
	}
	if first := p.take(1)[0]; first.text == "{" {
		f.open = first.start
		err = p.body(f)
	}
	return f, err
}

func (p *parser) body(f *function) error {
	current := &scope{labels: map[string]label{}}
	var file, line int
	for current != nil {
		switch first := p.peek(0); {
		case first == "{":
			if current.depth == maxNesting {
				return fmt.Errorf("PTX scopes in %q nest deeper than %d", f.name, maxNesting)
			}
			p.take(1)
			current = &scope{current, current.depth + 1, map[string]label{}}
		case first == "}":
			f.close = p.take(1)[0].start
			current = current.outer
		case first == ".loc":
			directive := p.takeLine()
			file, line = number(directive, 1), number(directive, 2)
		case p.peek(1) == ":":
			p.take(2)
			current.labels[first] = label{next: len(f.code), targets: p.branchTargets()}
		default:
			statement, err := p.takeThrough(";")
			if err != nil {
				return err
			}
			if in, ok := newInstruction(statement); ok {
				in.scope = current
				in.file, in.line = file, line
				f.code = append(f.code, in)
			}
		}
	}
	f.code = append(f.code, instruction{opcode: "ret"})
	return nil
}

// branchTargets consumes the list of an indexed branch, if one follows.
func (p *parser) branchTargets() (targets []string) {
	for separator := ".branchtargets"; p.peek(0) == separator; separator = "," {
		targets = append(targets, p.peek(1))
		p.take(2)
	}
	return targets
}

// newInstruction takes a statement apart, unless it is a declaration or empty.
func newInstruction(statement []token) (instruction, bool) {
	in := instruction{tokens: statement}
	p := parser{in.tokens[:len(in.tokens)-1]}
	if p.peek(0) == "@" {
		p.take(1)
		if p.peek(0) == "!" {
			in.guard = p.take(1)[0].text
		}
		in.guard += p.peek(0)
		p.take(1)
	}
	in.opcode = p.peek(0)
	p.take(1)
	in.operands = p.tokens
	return in, in.opcode != "" && in.opcode[0] != '.'
}

// callee returns the name that a call instruction calls, and its arguments.
// These run from "(" to ")", or are just the name if there is no list.
func (in instruction) callee() (name string, arguments []token) {
	p := parser{in.operands}
	if p.peek(0) == "(" {
		_, _ = p.takeThrough(")") // the results; without ")" the name is no function's
		p.take(1)
	}
	name = p.peek(0)
	arguments = p.take(1)
	if p.peek(0) == "," && p.peek(1) == "(" {
		p.take(1)
		arguments, _ = p.takeThrough(")") // nil if malformed, which the caller refuses
	}
	return name, arguments
}
