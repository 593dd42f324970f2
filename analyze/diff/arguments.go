package diff

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"ptitrace/analyze"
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
	// size is that of the value, or localMemory if the words are sizes of local memory.
	size int
	// words has one element for a value of up to 8 bytes.
	words []word
}

const (
	localMemory = -1
	// mixedSizes is the size of an argument whose values cannot be compared with each other.
	mixedSizes = -2
)

type word struct {
	tally[scalar]
	// small has a bit for each value below 64 that the tally has had, which spares most launches its list.
	small uint64
	// address is set if it ever held a pointer or a handle, or a part of one.
	address bool
	// wide is the last value but 0 of the 8 bytes that begin here, if they are aligned.
	wide uint64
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

// add tallies what has changed on a kernel object since its last launch.
func (all *arguments) add(k *kernelObject) {
	if len(*all) < len(k.settings) {
		*all = append(*all, make([]argument, len(k.settings)-len(*all))...)
	}
	for _, index := range k.fresh {
		s, a := &k.settings[index], &(*all)[index]
		if s.fresh = false; s.size == 0 || a.size != s.size && !a.fits(s.size) {
			continue
		}
		if s.size > format.ShortData {
			a.addLong(s.long)
		} else if w := &a.words[0]; !w.address {
			if w.address = s.pointer; s.size == 8 {
				w.seeWide(s.value)
			}
			w.see(signed(s.value, s.size))
		}
	}
	k.fresh = k.fresh[:0]
}

func (a *argument) addLong(value []byte) {
	for i := range a.words {
		var bytes [8]byte
		n := copy(bytes[:], value[i*wordSize:])
		v := binary.LittleEndian.Uint64(bytes[:])
		if n == len(bytes) && i%2 == 0 {
			a.words[i].seeWide(v)
		}
		a.words[i].see(signed(v, wordSize))
	}
}

func (w *word) see(v scalar) {
	if bit := uint64(1) << uint64(v); w.small&bit == 0 {
		w.small |= bit
		w.add(v)
	}
}

// seeWide takes for a pointer what lies where Linux puts heaps, stacks and mappings.
func (w *word) seeWide(v uint64) {
	if v != 0 {
		w.wide, w.address = v, w.address || v >= 1<<46 && v < 1<<48
	}
}

// isAddress reports whether word i is an address, or the upper half of one.
func (a *argument) isAddress(i int) bool { return a.words[i].address || a.words[i&^1].address }

// findHandles marks the other words that held an object's handle, or a pointer into an allocation.
func (p *profile) findHandles() error {
	var suspects []*word
	for _, all := range p.arguments {
		for _, a := range all {
			for i := range a.words {
				if w := &a.words[i]; w.wide != 0 && !w.address {
					suspects = append(suspects, w)
				}
			}
		}
	}
	if suspects == nil {
		return nil
	}
	slices.SortFunc(suspects, func(v, w *word) int { return cmp.Compare(v.wide, w.wide) })
	finders, err := analyze.Scan(p.run, analyze.Query{Objects: analyze.IDs | analyze.Sizes | analyze.Kinds, Filter: &analyze.Filter{}},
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

func (f *handleFinder) Consume(batch analyze.Batch) error {
	b := batch.(*analyze.Objects)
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
	case a.size == 0 && size > format.ShortData:
		a.size, a.words = size, make([]word, (size+wordSize-1)/wordSize)
	case a.size == 0:
		a.size, a.words = size, make([]word, 1)
	case a.size != size:
		a.size, a.words = mixedSizes, nil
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
