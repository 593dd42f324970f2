package diff

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/model"
	"ptitrace/format"
)

const (
	// Reading arguments takes longer than all the rest. It is done if a kernel's
	// time moved by argumentChange percent, or if the runs have at most fewCalls.
	argumentChange, fewCalls = sameWithin, 50_000
	// An argument of more than 8 bytes is compared in words.
	wordSize = 4
)

// arguments holds, by index, the values that the launches of one operation had.
type arguments []argument

type argument struct {
	// size is as in a model.Argument, or mixedSizes.
	size int
	// first is all of a value of up to 8 bytes, and rest the other words of a longer one.
	first word
	rest  *[]word
	// latest is the last value of up to 8 bytes. Most launches repeat it.
	latest uint64
}

// mixedSizes is the size of an argument whose values cannot be compared with each other.
const mixedSizes = -2

// word holds the values that it has had. Most are small, and take a bit each.
type word struct {
	below64 uint64
	others  *tally[scalar]
	// address is set if it ever held a pointer or a handle, or a part of one.
	address bool
}

func (c *comparison) needsArguments() bool {
	isLong := func(p *profile) bool { return p.run.Rows(format.KindCalls) > fewCalls }
	always := c.options.Arguments || !slices.ContainsFunc(c.profiles, isLong)
	return slices.ContainsFunc(c.Rows, func(r *Row) bool {
		return r.Section == Device && r.Kind == format.KernelCommand && r.StatsA != nil && r.StatsB != nil &&
			(always || r.Change == nil || math.Abs(*r.Change) >= argumentChange)
	})
}

// readArguments finds the values that each launch had, and which of them are addresses.
func (p *profile) readArguments() error {
	if slices.ContainsFunc(p.run.Traces, func(t *analyze.Trace) bool { return t.Header.Redacted }) {
		return nil
	}
	run := p.run
	p.arguments = make([]arguments, len(run.Operations))
	since, _ := run.Filter.Window()
	return model.Walk(run, model.Options{Until: run.Filter.Until, Observer: model.Observer{
		Collection: func(s model.Switch) { p.gaps = p.gaps || s.Off },
		Launch: func(l *model.Launch) {
			p.gaps = p.gaps || run.Functions[l.Function].Meaning.OwnArguments
			if l.Kernel != 0 && l.From >= since {
				p.arguments[run.Launched[l.Kernel]].add(l)
			}
		},
	}})
}

// add tallies the arguments of a launch.
func (all *arguments) add(l *model.Launch) {
	for len(*all) < len(l.Arguments) {
		*all = append(*all, argument{})
	}
	for index := range l.Arguments {
		given, a := &l.Arguments[index], &(*all)[index]
		switch {
		case given.Value == a.latest && given.Size == a.size && given.Size <= format.ShortData:
		case given.Size == model.Unknown, a.size != given.Size && !a.fits(given.Size):
		case given.Size > format.ShortData:
			a.addLong(given.Long, l.Objects)
		case !a.first.address:
			a.latest = given.Value
			a.first.address = given.Pointer
			if given.Size == 8 {
				a.first.seeWide(given.Value, l.Objects)
			}
			a.first.see(signed(given.Value, given.Size))
		}
	}
}

func (a *argument) addLong(value []byte, objects *model.Objects) {
	for i := range a.words() {
		w, rest := a.word(i), value[i*wordSize:]
		if i%2 == 0 && len(rest) >= 8 {
			w.seeWide(binary.LittleEndian.Uint64(rest), objects)
		}
		if !a.isAddress(i) {
			var padded [wordSize]byte
			copy(padded[:], rest)
			w.see(signed(uint64(binary.LittleEndian.Uint32(padded[:])), wordSize))
		}
	}
}

// words is how many it has.
func (a *argument) words() int {
	switch {
	case a.size > format.ShortData:
		return (a.size + wordSize - 1) / wordSize
	case a.size == model.Unknown || a.size == mixedSizes:
		return 0
	default:
		return 1
	}
}

func (a *argument) word(i int) *word {
	if i == 0 {
		return &a.first
	}
	return &(*a.rest)[i-1]
}

func (w *word) see(v scalar) {
	if uint64(v) < 64 {
		w.below64 |= 1 << uint64(v)
	} else {
		w.seeOther(v)
	}
}

func (w *word) seeOther(v scalar) {
	if w.others == nil {
		w.others = new(tally[scalar])
	}
	w.others.add(v)
}

func (w *word) merge(other *word) {
	w.below64 |= other.below64
	w.address = w.address || other.address
	if other.others != nil {
		w.others = cmp.Or(w.others, new(tally[scalar]))
		w.others.merge(other.others)
	}
}

func (w *word) values() *tally[scalar] {
	all := new(tally[scalar])
	for rest := w.below64; rest != 0; rest &= rest - 1 {
		all.add(scalar(bits.TrailingZeros64(rest)))
	}
	if w.others != nil {
		all.merge(w.others)
	}
	return all
}

func (w *word) equal(other *word) bool {
	return w.below64 == other.below64 && w.others == nil && other.others == nil || w.values().equal(other.values())
}

// seeWide looks at the 8 aligned bytes that begin with the word. They are an address if they
// lie where Linux puts heaps, stacks and mappings, or if they name an object or point into one.
func (w *word) seeWide(v uint64, objects *model.Objects) {
	w.address = w.address || v >= 1<<46 && v < 1<<48 || v != 0 && objects.IsAddress(v)
}

// isAddress reports whether word i is an address, or the upper half of one.
func (a *argument) isAddress(i int) bool { return a.word(i).address || a.word(i&^1).address }

// fits makes room for values of a size, and reports whether all so far have had it.
func (a *argument) fits(size int) bool {
	switch {
	case a.size == model.Unknown:
		a.size = size
		if a.words() > 1 {
			a.rest = new(make([]word, a.words()-1))
		}
	case a.size != size:
		*a = argument{size: mixedSizes}
	}
	return a.size == size
}

// signed extends the sign of a value's bytes, so that small negative numbers sort beside small positive ones.
func signed(v uint64, size int) scalar {
	if size <= 0 {
		return scalar(v)
	}
	unused := 64 - 8*size
	return scalar(int64(v<<unused) >> unused)
}
