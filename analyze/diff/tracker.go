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
	// timed is set if the order of a thread's calls does not say enough.
	timed bool

	objects map[objectKey]*kernelObject
	// latest is, by kernel, the object that was used last, which spares most calls the map.
	latest []*kernelObject
}

type objectKey struct {
	process uint32
	handle  uint64
}

// kernelObject has the values that were set on one handle, by index.
type kernelObject struct {
	handle uint64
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

var errOutOfOrder = errors.New("threads share a kernel object")

// trackArguments reads the calls in the order of the files, which is right as long as each object's
// calls come in time order. Threads that share one can break that: they need a slower, ordered scan.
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
	q := analyze.Query{Calls: analyze.Threads | analyze.Functions | analyze.Kernels | analyze.Statuses | analyze.Arguments, Filter: filter}
	if t.timed = p.gaps || run.Filter.Since != 0 || len(run.Threads) > len(run.Processes); t.timed {
		q.Calls |= analyze.Time
	}
	t.reset()
	_, err := analyze.Scan(run, q, func() *tracker { return t })
	if !errors.Is(err, errOutOfOrder) {
		return err
	}
	t.reset()
	return run.Ordered(q, func(b analyze.Batch, from, to int) error { return t.follow(b.(*analyze.Calls), from, to) })
}

func (t *tracker) reset() {
	t.arguments = make([]arguments, len(t.run.Operations))
	t.objects, t.latest = map[objectKey]*kernelObject{}, make([]*kernelObject, len(t.run.Kernels))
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
	for i := from; i < to; i++ {
		use, kernel := t.uses[b.Function[i]], b.Kernel[i]
		if use.role == bystander || kernel == 0 || b.Status[i] != 0 {
			continue
		}
		values := b.Values(i)
		k := t.latest[kernel]
		if k == nil || k.handle != values[use.handle] || k.kernel != kernel {
			if k = t.object(b.Thread[i], values[use.handle]); k.kernel != kernel { // the handle was reused
				k.kernel = kernel
				k.forget()
			}
			t.latest[kernel] = k
		}
		if t.timed {
			if b.Start[i] < k.time {
				return errOutOfOrder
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
			if clone.time > k.time {
				return errOutOfOrder
			}
			clone.copy(k)
		case bystander:
		}
	}
	return nil
}

func (t *tracker) object(thread uint32, handle uint64) *kernelObject {
	key := objectKey{t.run.Threads[thread].Process, handle}
	k := t.objects[key]
	if k == nil {
		k = &kernelObject{handle: handle, time: math.MinInt64}
		t.objects[key] = k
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
