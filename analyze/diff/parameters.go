package diff

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ptitrace/analyze/table"
)

// mostWords is how many changed words of one long argument are named.
const mostWords = 4

// argumentCauses names the scalar arguments whose values differ.
func (c *comparison) argumentCauses(r *Row) {
	var (
		sides [2][]arguments
		count int
		gaps  bool
	)
	for _, e := range r.group.entries {
		if e.arguments != nil {
			all := e.mergedArguments()
			sides[e.side], count, gaps = append(sides[e.side], all), max(count, len(all)), gaps || e.gaps
		}
	}
	var parameters []parameter
	for index := range count {
		size, words := commonSize(sides, index)
		named := 0
		for i := range words {
			a, b, ok := wordChange(sides, index, i)
			// Where values are unknown, one that a side seems to lack may be among them.
			if !ok || gaps && a.overlaps(b) {
				continue
			}
			if named++; named > mostWords {
				r.Causes[len(r.Causes)-1] += ", and more"
				break
			}
			if parameters == nil {
				parameters = c.parameters(r.group, count)
			}
			label, text := parameters[index].describe(index, size, i)
			r.cause("%s: %s%s%s%s", label, a.show(b, text), arrow, b.show(a, text), only(r.group.shared, " (over all its launches)"))
		}
	}
}

func (e *entry) mergedArguments() arguments {
	if len(e.operations) == 1 {
		return e.arguments[e.operations[0]]
	}
	var merged arguments
	for _, op := range e.operations {
		for index, a := range e.arguments[op] {
			if index == len(merged) {
				merged = append(merged, argument{})
			}
			if into := &merged[index]; a.size != 0 && into.fits(a.size) {
				for i, w := range a.words {
					into.words[i].merge(&w.tally)
					into.words[i].address = into.words[i].address || w.address
				}
			}
		}
	}
	return merged
}

// commonSize returns no words if the runs do not agree on an argument's size.
func commonSize(sides [2][]arguments, index int) (size, words int) {
	for _, runs := range sides {
		for _, all := range runs {
			if index >= len(all) || all[index].size == 0 {
				continue
			}
			if size != 0 && size != all[index].size {
				return 0, 0
			}
			size, words = all[index].size, len(all[index].words)
		}
	}
	return size, words
}

func wordChange(sides [2][]arguments, index, i int) (a, b *tally[scalar], ok bool) {
	address := false
	a, b, ok = differs(sides, func(all arguments) (*tally[scalar], bool) {
		if index >= len(all) || all[index].size == 0 {
			return nil, false
		}
		address = address || all[index].isAddress(i)
		return &all[index].words[i].tally, true
	}, (*tally[scalar]).equal)
	return a, b, ok && !address
}

// parameter is what a kernel's source says of an argument. Either part may be unknown.
type parameter struct{ name, typ string }

var (
	comments   = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*`)
	qualifier  = regexp.MustCompile(`^(__)?(const|private|volatile|signed)$`)
	definition = regexp.MustCompile(`\bvoid\s+(\w+)\s*\(([^{};]*)\)\s*\{`)
	// plainList is a list of parameters that no macro or conditional has a hand in.
	plainList = regexp.MustCompile(`^(\s*\w+[\s*]+\w[\w\s*]*(,|$))+$`)
)

// parameters reads a kernel's signature from the latest source that has it just once, with count parameters.
func (c *comparison) parameters(g *group, count int) []parameter {
	for _, e := range slices.Backward(g.entries) {
		code := c.sources.codeOf(e)
		if text := c.sources.text(code); text != nil && c.sources.lists[code.hash] == nil {
			c.sources.lists[code.hash] = signatures(text)
		}
		if lists := c.sources.lists[code.hash][e.name]; len(lists) == 1 {
			if parameters := parseParameters(lists[0]); len(parameters) == count {
				return parameters
			}
		}
	}
	return make([]parameter, count)
}

// signatures returns, by name, the parameter lists of the void functions that a source defines. One that is not plain is empty.
func signatures(source []byte) map[string][]string {
	source = comments.ReplaceAll(source, []byte(" "))
	lists := map[string][]string{}
	for _, found := range definition.FindAllSubmatch(source, -1) {
		name := string(found[1])
		lists[name] = append(lists[name], only(plainList.Match(found[2]), string(found[2])))
	}
	return lists
}

func parseParameters(list string) (parameters []parameter) {
	for declaration := range strings.SplitSeq(list, ",") {
		var p parameter
		words := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(declaration, "*", " ")), qualifier.MatchString)
		if last := len(words) - 1; last > 0 {
			p = parameter{words[last], strings.Join(words[:last], " ")}
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// describe returns the label of word i of an argument, and the way to show its values.
func (p parameter) describe(index, size, i int) (string, func(scalar) string) {
	label := fmt.Sprint("argument ", index) + only(p.name != "", " ("+p.name+")")
	typ := strings.TrimRight(p.typ, "0123456789")
	switch {
	case size == localMemory:
		return label + ", local memory", func(v scalar) string { return table.Count.Show(int64(v)) + " B" }
	case size == 8 && typ != p.typ && (typ == "int" || typ == "uint" || typ == "float"):
		return label, func(v scalar) string {
			return fmt.Sprintf("(%s, %s)", showValue(scalar(int32(v)), wordSize, typ), showValue(v>>32, wordSize, typ))
		}
	case size > 8:
		label, size = fmt.Sprintf("%s, byte %d", label, i*wordSize), wordSize
		if typ != "int" && typ != "uint" && typ != "float" {
			typ = ""
		}
	case typ != p.typ:
		typ = ""
	}
	return label, func(v scalar) string { return showValue(v, size, typ) }
}

// showValue gives a value in its type. If that is unknown and the bits make a likely float, it gives both readings.
func showValue(v scalar, size int, typ string) string {
	float := math.Float64frombits(uint64(v))
	if size == 4 {
		float = float64(math.Float32frombits(uint32(v)))
	}
	integer, canFloat := strconv.FormatInt(int64(v), 10), size == 4 || size == 8
	switch typ {
	case "char", "short", "int", "long":
		return integer
	case "uchar", "ushort", "uint", "ulong", "size_t", "unsigned", "unsigned int", "unsigned long":
		return strconv.FormatUint(uint64(v)&(math.MaxUint64>>(64-8*size)), 10)
	case "float", "double":
		if canFloat {
			return strconv.FormatFloat(float, 'g', -1, 8*size)
		}
	}
	if magnitude := math.Abs(float); canFloat && magnitude > 1e-20 && magnitude < 1e20 {
		return fmt.Sprintf("%s (as float %s)", integer, strconv.FormatFloat(float, 'g', -1, 8*size))
	}
	return integer
}
