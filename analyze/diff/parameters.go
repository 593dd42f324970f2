package diff

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"ptitrace/analyze/kernelargs"
	"ptitrace/analyze/model"
	"ptitrace/analyze/words"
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
	var parameters []kernelargs.Parameter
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
			label, text := describe(parameters[index], index, size, i)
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
			if into := &merged[index]; a.size != model.Unknown && into.fits(a.size) {
				for i := range a.words() {
					into.word(i).merge(a.word(i))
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
			if index >= len(all) || all[index].size == model.Unknown {
				continue
			}
			if size != model.Unknown && size != all[index].size {
				return 0, 0
			}
			size, words = all[index].size, all[index].words()
		}
	}
	return size, words
}

func wordChange(sides [2][]arguments, index, i int) (a, b *tally[scalar], ok bool) {
	address := false
	x, y, ok := differs(sides, func(all arguments) (*word, bool) {
		if index >= len(all) || all[index].size == model.Unknown {
			return nil, false
		}
		address = address || all[index].isAddress(i)
		return all[index].word(i), true
	}, (*word).equal)
	if !ok || address {
		return nil, nil, false
	}
	return x.values(), y.values(), true
}

// parameters reads a kernel's signature from the latest source that has it whole, with count parameters. Failing that, they are blank.
func (c *comparison) parameters(g *group, count int) []kernelargs.Parameter {
	for _, e := range slices.Backward(g.entries) {
		code := c.sources.codeOf(e)
		if text := c.sources.text(code); text != nil && c.sources.signatures[code.hash] == nil {
			c.sources.signatures[code.hash] = kernelargs.Signatures(text)
		}
		if s := c.sources.signatures[code.hash][e.name]; s.Whole && len(s.Parameters) == count {
			return s.Parameters
		}
	}
	return make([]kernelargs.Parameter, count)
}

// describe returns the label of word i of an argument, and the way to show its values.
func describe(p kernelargs.Parameter, index, size, i int) (string, func(scalar) string) {
	label := fmt.Sprint("argument ", index) + only(p.Name != "", " ("+p.Name+")")
	typ := strings.TrimRight(p.Type, "0123456789")
	switch {
	case size == model.LocalMemory:
		return label + ", local memory", func(v scalar) string { return words.Count.Show(int64(v)) + " B" }
	case size == 8 && typ != p.Type && (typ == "int" || typ == "uint" || typ == "float"):
		return label, func(v scalar) string {
			return fmt.Sprintf("(%s, %s)", showValue(scalar(int32(v)), wordSize, typ), showValue(v>>32, wordSize, typ))
		}
	case size > 8:
		label, size = fmt.Sprintf("%s, byte %d", label, i*wordSize), wordSize
		if typ != "int" && typ != "uint" && typ != "float" {
			typ = ""
		}
	case typ != p.Type:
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
