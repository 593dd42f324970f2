package diff

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"

	"ptitrace/analyze"
	"ptitrace/analyze/kernelargs"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

const (
	// Reading arguments takes longer than all the rest. It is done if a kernel's
	// time moved by argumentChange percent, or if the runs have at most fewCalls.
	argumentChange, fewCalls = sameWithin, 50_000
	// An argument of more than 8 bytes is compared in words, up to mostBytes.
	wordSize, mostBytes = 4, 4096
)

// arguments holds, by index, the values that the launches of one operation had.
type arguments []argument

type argument struct {
	// size is as in a setting, or mixedSizes.
	size int
	// first is all of a value of up to 8 bytes, and rest the other words of a longer one.
	first word
	rest  *[]word
}

// mixedSizes is the size of an argument whose values cannot be compared with each other.
const mixedSizes = -2

// word holds the values that it has had. Most are small, and take a bit each.
type word struct {
	below64 uint64
	others  *tally[scalar]
	// wide is the last value but 0 of the 8 bytes that begin here, if they are aligned.
	wide uint64
	// address is set if it ever held a pointer or a handle, or a part of one.
	address bool
}

func (c *comparison) needsArguments() bool {
	always := c.options.Arguments || !slices.ContainsFunc(c.profiles, func(p *profile) bool { return p.run.Rows(format.KindCalls) > fewCalls })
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
	if err := p.trackArguments(); err != nil {
		return err
	}
	return p.findHandles()
}

// add tallies the settings of a kernel object.
func (all *arguments) add(k *kernelObject) {
	*all = reach(*all, len(k.settings)-1)
	for index, s := range k.settings {
		a, size := &(*all)[index], int(s.size)
		if size == kernelargs.Unknown || a.size != size && !a.fits(size) {
			continue
		}
		if size > format.ShortData {
			a.addLong(k.long[index])
		} else if w := &a.first; !w.address {
			if w.address = s.pointer; size == 8 {
				w.seeWide(s.value)
			}
			w.see(signed(s.value, size))
		}
	}
}

func (a *argument) addLong(value []uint64) {
	for i := range a.words() {
		w := a.word(i)
		if i%2 == 0 && i*wordSize+8 <= a.size {
			w.seeWide(value[i/2])
		}
		if !a.isAddress(i) {
			w.see(signed(value[i/2]>>(i%2*32), wordSize))
		}
	}
}

// words is how many it has.
func (a *argument) words() int {
	switch {
	case a.size > format.ShortData:
		return (a.size + wordSize - 1) / wordSize
	case a.size == kernelargs.Unknown || a.size == mixedSizes:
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
	if w.below64, w.address = w.below64|other.below64, w.address || other.address; other.others != nil {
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

// seeWide takes for a pointer what lies where Linux puts heaps, stacks and mappings.
func (w *word) seeWide(v uint64) {
	if v != 0 {
		w.wide, w.address = v, w.address || v >= 1<<46 && v < 1<<48
	}
}

// isAddress reports whether word i is an address, or the upper half of one.
func (a *argument) isAddress(i int) bool { return a.word(i).address || a.word(i&^1).address }

// findHandles marks the other words that held an object's handle, or a pointer into an allocation.
func (p *profile) findHandles() error {
	var suspects []*word
	for _, all := range p.arguments {
		for index := range all {
			for i := range all[index].words() {
				if w := all[index].word(i); w.wide != 0 && !w.address {
					suspects = append(suspects, w)
				}
			}
		}
	}
	if suspects == nil {
		return nil
	}
	slices.SortFunc(suspects, func(v, w *word) int { return cmp.Compare(v.wide, w.wide) })
	finders, err := scan.Each(p.run, scan.Query{Objects: scan.IDs | scan.Sizes | scan.Kinds, Filter: &analyze.Filter{}},
		func() *handleFinder { return &handleFinder{suspects, make([]int, len(suspects))} })
	for _, f := range finders {
		end := 0
		for i, w := range suspects {
			end = max(end, f.ends[i])
			w.address = w.address || i < end
		}
	}
	return err
}

type handleFinder struct {
	suspects []*word
	// The suspects from i up to ends[i] are the addresses of one object.
	ends []int
}

func (f *handleFinder) Consume(batch scan.Batch) error {
	b := batch.(*scan.Objects)
	for i, first := range b.Handle {
		last := first
		if b.Type[i] == format.AllocationObject {
			last += uint64(b.Size[i])
		} else if b.Type[i] == format.EventObject {
			continue
		}
		if from := sort.Search(len(f.suspects), func(i int) bool { return f.suspects[i].wide >= first }); from < len(f.suspects) {
			f.ends[from] = max(f.ends[from], sort.Search(len(f.suspects), func(i int) bool { return f.suspects[i].wide > last }))
		}
	}
	return nil
}

// fits makes room for values of a size, and reports whether all so far have had it.
func (a *argument) fits(size int) bool {
	switch {
	case a.size == kernelargs.Unknown:
		if a.size = size; a.words() > 1 {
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
