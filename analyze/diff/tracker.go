package diff

import (
	"errors"
	"math"
	"slices"

	"ptitrace/analyze"
	"ptitrace/format"
)

// mostArguments is far more than any driver gives a kernel.
const mostArguments = 4096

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

// use is a function's role, and the parameter that names the kernel.
type use struct {
	role   role
	handle int
}

func useOf(f *format.Function) use {
	u := use{roles[f.Name], slices.IndexFunc(f.Params, func(p format.Param) bool { return p.Type == "kernel" })}
	if u.role == bystander && f.Command == format.KernelCommand {
		u.role = launches
	}
	// The table comes from the trace, and need not be the one that the roles were written for.
	if u.handle < 0 || u.role == setsPointer && len(f.Params) != 3 || u.role == setsValue && (len(f.Params) != 4 || f.Values() != 7) {
		return use{}
	}
	return u
}

// tracker follows the kernel objects of a run, and tallies the arguments in force at each launch.
type tracker struct {
	*profile
	uses  []use
	since int64
	// offs is, by process, the sorted times at which collection went off.
	offs [][]int64
	// timed is set if the calls' times are read. folded is set if some calls are not seen, so that threads may not share an object.
	timed, folded bool

	// objects is by process and handle.
	objects []map[uint64]*kernelObject
	// latest is, by kernel, the object that was used last, which spares most calls the map.
	latest []*kernelObject
}

// kernelObject has the values that were set on one handle, by index.
type kernelObject struct {
	handle uint64
	// thread is the first that named it.
	thread uint32
	// kernel and time are those of the last call that named it.
	kernel   uint32
	time     int64
	settings []setting
	// fresh lists the settings that no launch has tallied.
	fresh []int
}

type setting struct {
	// size is as in argument, or 0 if the value is unknown.
	size int
	// value is one of up to 8 bytes, and long any other.
	value          uint64
	long           []byte
	pointer, fresh bool
}

var errShared = errors.New("threads share a kernel object")

// trackArguments reads the calls in the order of the files, which is right as long as each object keeps
// to one thread, or else its calls' times show that they come in order. Failing that, it sorts them.
func (p *profile) trackArguments() error {
	run := p.run
	t := &tracker{profile: p, offs: make([][]int64, len(run.Processes))}
	for i := range run.Functions {
		t.uses = append(t.uses, useOf(&run.Functions[i]))
	}
	// A value may have been set before --since, and by a call that --function leaves out.
	filter := &analyze.Filter{Until: run.Filter.Until, Processes: run.Filter.Processes}
	t.since, _ = run.Filter.Window()
	if err := t.findGaps(filter); err != nil {
		return err
	}
	const whole = analyze.Time | analyze.Threads | analyze.Functions | analyze.Kernels | analyze.Statuses | analyze.Arguments
	attempts := []analyze.Columns{analyze.FoldedArguments, whole}
	if p.gaps {
		attempts = attempts[1:] // a value may not be folded across a gap
	} else if run.Filter.Since != 0 {
		attempts[0] |= analyze.Time
	}
	for _, columns := range attempts {
		t.reset(columns)
		_, err := analyze.Scan(run, analyze.Query{Calls: columns, Filter: filter}, func() *tracker { return t })
		if !errors.Is(err, errShared) {
			return err
		}
	}
	t.reset(whole)
	return run.Ordered(analyze.Query{Calls: whole, Filter: filter}, func(b analyze.Batch, from, to int) error {
		return t.follow(b.(*analyze.Calls), from, to)
	})
}

func (t *tracker) reset(columns analyze.Columns) {
	t.timed, t.folded = columns&analyze.Time != 0, columns&analyze.FoldedArguments == analyze.FoldedArguments
	t.arguments = make([]arguments, len(t.run.Operations))
	t.objects, t.latest = make([]map[uint64]*kernelObject, len(t.run.Processes)), make([]*kernelObject, len(t.run.Kernels))
}

func (t *tracker) findGaps(filter *analyze.Filter) error {
	return t.run.Ordered(analyze.Query{Marks: analyze.Threads | analyze.Kinds, Filter: filter}, func(batch analyze.Batch, from, to int) error {
		for b, i := batch.(*analyze.Marks), from; i < to; i++ {
			if b.Kind[i] == format.CollectionOff {
				process := t.run.Threads[b.Thread[i]].Process
				t.offs[process], t.gaps = append(t.offs[process], b.Start[i]), true
			}
		}
		return nil
	})
}

// Consume lets the workers decode in parallel, and follow one at a time.
func (t *tracker) Consume(batch analyze.Batch) error {
	b := batch.(*analyze.Calls)
	b.AwaitTurn()
	return t.follow(b, 0, b.Len())
}

func (t *tracker) follow(b *analyze.Calls, from, to int) error {
	for i := b.Unfolded(from); i < to; i = b.Unfolded(i + 1) {
		use, kernel := t.uses[b.Function[i]], b.Kernel[i]
		if use.role == bystander || kernel == 0 || b.Status[i] != 0 {
			continue
		}
		values, k := b.Values(i), t.latest[kernel]
		if k == nil || k.handle != values[use.handle] || k.kernel != kernel {
			if k = t.object(b.Thread[i], values[use.handle]); k.kernel != kernel { // the handle was reused
				k.kernel = kernel
				k.forget()
			}
			t.latest[kernel] = k
		}
		if t.folded && k.thread != b.Thread[i] {
			return errShared
		}
		if t.timed {
			if b.Start[i] < k.time {
				return errShared
			}
			if t.gaps && t.wentOff(b.Thread[i], k.time, b.Start[i]) {
				k.forget()
			}
			k.time = b.Start[i]
		}
		switch use.role {
		case setsValue:
			k.setValue(b, i, values)
		case setsPointer:
			k.set(values[1], 8, 0, true)
		case launches:
			if len(k.fresh) > 0 && k.time >= t.since {
				t.arguments[t.run.Kernels[kernel].Operation].add(k)
			}
		case launchesWithOwn:
			k.forget()
			t.gaps = true
		case clones:
			clone := t.object(b.Thread[i], b.Args(i).Result())
			if clone.time > k.time || t.folded && clone.thread != k.thread {
				return errShared
			}
			clone.copy(k)
		case bystander:
		}
	}
	return nil
}

func (t *tracker) object(thread uint32, handle uint64) *kernelObject {
	process := t.run.Threads[thread].Process
	if t.objects[process] == nil {
		t.objects[process] = map[uint64]*kernelObject{}
	}
	k := t.objects[process][handle]
	if k == nil {
		k = &kernelObject{handle: handle, thread: thread, time: math.MinInt64}
		t.objects[process][handle] = k
	}
	return k
}

// wentOff reports whether collection was switched off between two times.
func (t *tracker) wentOff(thread uint32, from, to int64) bool {
	offs := t.offs[t.run.Threads[thread].Process]
	next, _ := slices.BinarySearch(offs, from)
	return next < len(offs) && offs[next] <= to
}

func (k *kernelObject) forget() { k.settings, k.fresh = k.settings[:0], k.fresh[:0] }

func (k *kernelObject) copy(from *kernelObject) {
	k.kernel, k.time, k.settings, k.fresh = from.kernel, from.time, slices.Clone(from.settings), slices.Clone(from.fresh)
	for i := range k.settings {
		k.settings[i].long = slices.Clone(k.settings[i].long)
	}
}

// setValue takes a call of (kernel, index, size, value), whose data is its only one.
func (k *kernelObject) setValue(b *analyze.Calls, i int, values []uint64) {
	index, size, pointer, kept, value := values[1], values[2], values[3], values[5], values[6]
	switch {
	case kept > format.ShortData+1:
		long := b.Args(i).Long
		if long = long[:min(len(long), mostBytes)]; index < mostArguments {
			k.set(index, len(long), 0, false)
			k.settings[index].long = append(k.settings[index].long[:0], long...)
		}
	case kept > 1:
		k.set(index, int(kept-1), value, false)
	case pointer != 0:
		k.set(index, 0, 0, false)
	case size == 8:
		// A null buffer, or else local memory of a pointer's size.
		k.set(index, 8, 0, false)
	default:
		k.set(index, localMemory, size, false)
	}
}

func (k *kernelObject) set(index uint64, size int, value uint64, pointer bool) {
	if index >= uint64(len(k.settings)) {
		if index >= mostArguments {
			return
		}
		k.settings = append(k.settings, make([]setting, int(index)+1-len(k.settings))...)
	}
	s := &k.settings[index]
	if !s.fresh && (s.value != value || s.size != size || s.pointer != pointer || size > format.ShortData) {
		s.fresh, k.fresh = true, append(k.fresh, int(index))
	}
	s.size, s.value, s.pointer = size, value, pointer
}
