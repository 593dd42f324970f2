package format

import (
	_ "embed"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
)

// Each file is one API's part of the table; api/README.md gives the syntax.
var (
	//go:embed api/opencl.api
	openCLTable string
	//go:embed api/level-zero.api
	levelZeroTable string

	tableFiles = map[string]string{OpenCL: openCLTable, LevelZero: levelZeroTable}
)

// always is the value of a rule that is written without one.
const always = "always"

// Builtin returns the table of the functions that this release records.
var Builtin = sync.OnceValue(func() *API {
	api := &API{}
	for _, name := range []string{OpenCL, LevelZero} {
		if err := api.parse(name, tableFiles[name]); err != nil {
			panic(err) // the table is part of the program, and every test reads it
		}
	}
	return api
})

var scalarTypes = []string{"u32", "i32", "u64", "size", "bool", "ptr", "ipc"}

func (a *API) parse(name, text string) error {
	a.Functions = slices.Grow(a.Functions, strings.Count(text, "\n"))
	for number, line := range functionLines(text) {
		f, err := parseFunction(name, line)
		if err != nil {
			return fmt.Errorf("%s.api:%d: %w", name, number, err)
		}
		a.Functions = append(a.Functions, f)
	}
	return nil
}

// functionLines yields the lines of a table that describe functions, with their numbers.
func functionLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.SplitSeq(text, "\n") {
			number++
			isFunction := line != "" && line[0] != '#' &&
				!strings.HasPrefix(line, conventionsPrefix) && !strings.HasPrefix(line, descriptorPrefix)
			if isFunction && !yield(number, line) {
				return
			}
		}
	}
}

// eachRule yields the name and the value of each "RULE" or "RULE=VALUE".
func eachRule(rules string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rule := range strings.FieldsSeq(rules) {
			name, value, valued := strings.Cut(rule, "=")
			if !valued {
				value = always
			}
			if !yield(name, value) {
				return
			}
		}
	}
}

// parseFunction reads "RESULT NAME(PARAM, ...) RULE RULE=VALUE ...".
func parseFunction(api, line string) (f Function, err error) {
	f.API = api
	head, rest, opened := strings.Cut(line, "(")
	params, rules, closed := strings.Cut(rest, ")")
	var named bool
	f.Result, f.Name, named = strings.Cut(head, " ")
	if !opened || !closed || !named {
		return f, fmt.Errorf("want RESULT NAME(PARAMS), found %q", line)
	}
	if params != "" {
		f.Params = make([]Param, 0, strings.Count(params, ",")+1)
		for text := range strings.SplitSeq(params, ", ") {
			p, err := parseParam(text)
			if err != nil {
				return f, err
			}
			f.Params = append(f.Params, p)
		}
	}
	for name, value := range eachRule(rules) {
		if f.Rules == nil {
			f.Rules = map[string]string{}
		}
		f.Rules[name] = value
	}
	f.Command, f.Waits = f.Rules["command"], f.Rules["waits"]
	if err := f.countValues(); err != nil {
		return f, err
	}
	f.Meaning, err = meaningOf(&f, line)
	return f, err
}

// parseParam reads "TYPE NAME", where TYPE is T, T[COUNT], T[] or &T, and T may end in /ENUM.
func parseParam(text string) (p Param, err error) {
	typ, name, named := strings.Cut(text, " ")
	typ, p.Out = strings.CutPrefix(typ, "&")
	typ, count, array := strings.Cut(typ, "[")
	typ, p.Enum, _ = strings.Cut(typ, "/")
	p.Name, p.Type = name, typ
	p.Count = strings.TrimSuffix(count, "]")
	bytes := typ == "string" || typ == "bytes"
	if !named || !bytes && !slices.Contains(scalarTypes, typ) && !slices.Contains(ObjectTypes[1:], typ) {
		return p, fmt.Errorf("want TYPE NAME, found %q", text)
	}
	if p.Out && !array {
		p.Count = "1"
	}
	if p.Out || array || bytes {
		p.Type, p.Data = "ptr", typ
	}
	return p, nil
}
