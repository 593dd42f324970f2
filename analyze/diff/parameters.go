package diff

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze/model"
	"ptitrace/analyze/words"
	"ptitrace/format"
	"ptitrace/internal/clc"
	"ptitrace/internal/number"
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
			sides[e.side] = append(sides[e.side], all)
			count = max(count, len(all))
			gaps = gaps || e.gaps
		}
	}
	var parameters []format.Parameter
	for index := range count {
		size, words := commonSize(sides, index)
		named := 0
		for i := range words {
			a, b, ok := wordChange(sides, index, i)
			// Where values are unknown, one that a side seems to lack may be among them.
			if !ok || gaps && a.overlaps(b) {
				continue
			}
			named++
			if named > mostWords {
				r.Causes[len(r.Causes)-1] += ", and more"
				break
			}
			if parameters == nil {
				parameters = c.parameters(r.group, count)
			}
			label, text := describe(parameters[index], index, size, i)
			scope := only(r.group.shared, " (over all its launches)")
			r.cause("%s: %s%s%s%s", label, a.show(b, text), arrow, b.show(a, text), scope)
		}
	}
}

// mergedArguments joins the values that all the variants of a kernel were given.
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
			size = all[index].size
			words = all[index].words()
		}
	}
	return size, words
}

// wordChange returns the values of word i of an argument on each side, if they differ and are not addresses.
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

// parameters describes a kernel's count parameters from the latest source that tells. Failing that, they are blank.
func (c *comparison) parameters(g *group, count int) []format.Parameter {
	for _, e := range slices.Backward(g.entries) {
		code := codeOf(e)
		key := [2]string{code.hash, code.options}
		if c.sources.parsed[key] == nil {
			c.sources.parsed[key] = clc.Parse(c.sources.text(code), code.options)
		}
		if found := c.sources.parsed[key].Parameters(e.name, count); found != nil {
			return found
		}
	}
	return make([]format.Parameter, count)
}

// describe returns the label of word i of an argument, and the way to show its values.
func describe(p format.Parameter, index, size, i int) (string, func(scalar) string) {
	label := fmt.Sprint("argument ", index) + only(p.Name != "", " ("+p.Name+")")
	if size == model.LocalMemory {
		return label + ", local memory", func(v scalar) string { return words.Count.Show(int64(v)) + " B" }
	}
	element, typed := format.ParseElement(p.Type)
	typed = typed && !strings.HasSuffix(p.Type, "*") && element.Size*element.Lanes == size
	if size > 8 {
		label = fmt.Sprintf("%s, byte %d", label, i*wordSize)
		size = wordSize
	}
	return label, func(v scalar) string {
		data := binary.LittleEndian.AppendUint64(nil, uint64(v))[:size]
		switch {
		case typed && element.Size == size:
			return number.Format(element, data)
		case typed && element.Size == wordSize:
			return fmt.Sprintf("(%s, %s)", number.Format(element, data), number.Format(element, data[wordSize:]))
		}
		if float, likely := number.LikelyFloat(data); likely {
			return fmt.Sprintf("%d (as float %s)", v, number.Format(float, data))
		}
		return fmt.Sprint(int64(v))
	}
}
