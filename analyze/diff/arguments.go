package diff

import (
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
	mostArguments       = 4096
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
	// address is set if it ever held a pointer or a handle, or a part of one.
	address bool
}

func (c *comparison) needsArguments() bool {
	always := c.options.All || !slices.ContainsFunc(c.profiles, func(p *profile) bool { return p.run.Rows(format.KindCalls) > fewCalls })
	return slices.ContainsFunc(c.Rows, func(r *Row) bool {
		return r.Section == Device && r.Kind == format.KernelCommand && r.StatsA != nil && r.StatsB != nil &&
			(always || r.Change == nil || math.Abs(*r.Change) >= argumentChange)
	})
}

// role is what a function does to the arguments of the kernel that it names.
type role uint8

const (
	bystander role = iota
	setsValue
	setsPointer
	launches
	// launchesWithOwn passes arguments that the trace does not hold.
	launchesWithOwn
	clones
)

var roles = map[string]role{
	"clSetKernelArg": setsValue, "zeKernelSetArgumentValue": setsValue,
	"clSetKernelArgSVMPointer": setsPointer, "clSetKernelArgMemPointerINTEL": setsPointer,
	"zeCommandListAppendLaunchKernelWithArguments": launchesWithOwn, "clCloneKernel": clones,
}

// replayer follows the kernel objects of a run through time, and tallies the arguments in force at each launch.
type replayer struct {
	*profile
	since int64
	// roles and handles are by function. A handle is the parameter that names the kernel.
	roles     []role
	handles   []int
	processes []process
}

// process is the objects that one process has at the moment.
type process struct {
	kernels map[uint64]*kernelObject
	// last spares most calls the map.
	last       *kernelObject
	lastHandle uint64
	handles    map[uint64]bool
	// allocations are sorted, as their first and last addresses.
	allocations [][2]uint64
}

// kernelObject has the values that were set on one kernel, by index.
type kernelObject struct {
	settings []setting
	// fresh lists those that no launch has tallied.
	fresh []int
}

type setting struct {
	size int
	// value is the one of up to 8 bytes, and long any other.
	value          uint64
	long           []byte
	pointer, fresh bool
}

func (p *profile) readArguments() error {
	run := p.run
	if slices.ContainsFunc(run.Traces, func(t *analyze.Trace) bool { return t.Header.Redacted }) {
		return nil
	}
	p.arguments = make([]arguments, len(run.Operations))
	r := &replayer{profile: p, processes: make([]process, len(run.Processes))}
	r.since, _ = run.Filter.Window()
	for _, f := range run.Functions {
		role, handle := roles[f.Name], slices.IndexFunc(f.Params, func(p format.Param) bool { return p.Type == "kernel" })
		if role == bystander && f.Command == format.KernelCommand {
			role = launches
		}
		// The table comes from the trace, and need not be the one that these roles were written for.
		if handle < 0 || role == setsPointer && len(f.Params) != 3 || role == setsValue && (len(f.Params) != 4 || f.Values() != 7) {
			role = bystander
		}
		r.roles, r.handles = append(r.roles, role), append(r.handles, handle)
	}
	// A value may have been set before --since, and by a call that --function leaves out.
	return run.Ordered(analyze.Query{
		Calls:   analyze.Threads | analyze.Functions | analyze.Kernels | analyze.Statuses | analyze.Arguments,
		Objects: analyze.Threads | analyze.IDs | analyze.Sizes | analyze.Kinds,
		Marks:   analyze.Threads | analyze.Kinds,
		Filter:  &analyze.Filter{Until: run.Filter.Until, Processes: run.Filter.Processes},
	}, func(batch analyze.Batch, from, to int) error {
		switch b := batch.(type) {
		case *analyze.Calls:
			r.calls(b, from, to)
		case *analyze.Objects:
			for i := from; i < to; i++ {
				if b.Type[i] != format.EventObject {
					r.process(b.Thread[i]).object(b, i)
				}
			}
		case *analyze.Marks:
			for i := from; i < to; i++ {
				if b.Kind[i] == format.CollectionOff {
					of := r.process(b.Thread[i])
					p.gaps, of.kernels, of.last = true, nil, nil
				}
			}
		}
		return nil
	})
}

func (r *replayer) process(thread uint32) *process {
	return &r.processes[r.run.Threads[thread].Process]
}

func (r *replayer) calls(b *analyze.Calls, from, to int) {
	for i := from; i < to; i++ {
		role := r.roles[b.Function[i]]
		if role == bystander || format.IsError(b.Status[i]) {
			continue
		}
		p, args := r.process(b.Thread[i]), b.Args(i)
		k := p.kernel(args.Values[r.handles[b.Function[i]]])
		switch role {
		case setsValue:
			k.setValue(args)
		case setsPointer:
			k.set(args.Values[1], setting{size: 8, pointer: true})
		case launches:
			if len(k.fresh) > 0 && b.Start[i] >= r.since {
				r.arguments[r.run.Kernels[b.Kernel[i]].Operation].add(k, p)
			}
		case launchesWithOwn:
			*k, r.gaps = kernelObject{}, true
		case clones:
			clone := p.kernel(args.Result())
			for index, s := range k.settings {
				clone.set(uint64(index), s)
			}
		case bystander:
		}
	}
}

func (p *process) kernel(handle uint64) *kernelObject {
	if p.last != nil && p.lastHandle == handle {
		return p.last
	}
	if p.last, p.lastHandle = p.kernels[handle], handle; p.last == nil {
		if p.kernels == nil {
			p.kernels = map[uint64]*kernelObject{}
		}
		p.last = new(kernelObject)
		p.kernels[handle] = p.last
	}
	return p.last
}

func (p *process) object(b *analyze.Objects, i int) {
	handle, created := b.Handle[i], b.Change[i] == format.Created
	switch b.Type[i] {
	case format.KernelObject:
		if !created {
			p.last = nil
			delete(p.kernels, handle)
		}
	case format.AllocationObject:
		at := p.allocationsUpTo(handle)
		if created {
			p.allocations = slices.Insert(p.allocations, at, [2]uint64{handle, handle + uint64(b.Size[i])})
		} else if at > 0 && p.allocations[at-1][0] == handle {
			p.allocations = slices.Delete(p.allocations, at-1, at)
		}
	default:
		// A released handle stays: a kernel may still hold it.
		if p.handles == nil {
			p.handles = map[uint64]bool{}
		}
		p.handles[handle] = true
	}
}

func (p *process) allocationsUpTo(address uint64) int {
	return sort.Search(len(p.allocations), func(i int) bool { return p.allocations[i][0] > address })
}

// isAddress reports whether 8 bytes are a handle, point into an allocation, or point
// to where Linux puts heaps, stacks and mappings.
func (p *process) isAddress(v uint64) bool {
	if v >= 1<<46 && v < 1<<48 || v != 0 && p.handles[v] {
		return true
	}
	at := p.allocationsUpTo(v)
	return at > 0 && v <= p.allocations[at-1][1]
}

// setValue takes a call of (kernel, index, size, value), whose data is its only one.
func (k *kernelObject) setValue(args format.Args) {
	index, size, pointer, kept, value := args.Values[1], args.Values[2], args.Values[3], args.Values[5], args.Values[6]
	switch {
	case pointer == 0 && size == 8:
		// A null buffer, or else local memory of a pointer's size.
		k.set(index, setting{size: 8})
	case pointer == 0:
		k.set(index, setting{size: localMemory, value: size})
	case kept <= 1:
		k.set(index, setting{})
	case kept-1 <= format.ShortData:
		k.set(index, setting{size: int(kept - 1), value: value})
	default:
		long := args.Long[:min(len(args.Long), mostBytes)]
		k.set(index, setting{size: len(long), long: long})
	}
}

// set keeps a copy of s.long. A size of 0 makes the argument unknown.
func (k *kernelObject) set(index uint64, s setting) {
	if index >= uint64(len(k.settings)) {
		if index >= mostArguments {
			return
		}
		k.settings = append(k.settings, make([]setting, int(index)+1-len(k.settings))...)
	}
	to := &k.settings[index]
	if to.value == s.value && to.size == s.size && to.pointer == s.pointer && s.long == nil {
		return
	}
	if !to.fresh {
		k.fresh = append(k.fresh, int(index))
	}
	if to.size, to.value, to.pointer, to.fresh = s.size, s.value, s.pointer, true; s.long != nil {
		to.long = append(to.long[:0], s.long...)
	}
}

// add tallies what has changed on a kernel object since its last launch.
func (all *arguments) add(k *kernelObject, p *process) {
	if len(*all) < len(k.settings) {
		*all = append(*all, make([]argument, len(k.settings)-len(*all))...)
	}
	for _, index := range k.fresh {
		s, a := &k.settings[index], &(*all)[index]
		if s.fresh = false; s.size == 0 || !a.fits(s.size) {
			continue
		}
		if s.size <= format.ShortData {
			if w := &a.words[0]; !w.address {
				w.address = s.pointer || s.size == 8 && p.isAddress(s.value)
				w.add(signed(s.value, s.size))
			}
			continue
		}
		for i := range a.words {
			var bytes [8]byte
			if n := copy(bytes[:], s.long[i*wordSize:]); n == 8 && i%2 == 0 && p.isAddress(binary.LittleEndian.Uint64(bytes[:])) {
				a.words[i].address, a.words[i+1].address = true, true
			}
			a.words[i].add(signed(binary.LittleEndian.Uint64(bytes[:]), wordSize))
		}
	}
	k.fresh = k.fresh[:0]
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
