package diff

import (
	"errors"
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/kernelargs"
	"ptitrace/analyze/merge"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// tracker follows the kernel objects of a run, and tallies the arguments in force at each launch.
type tracker struct {
	*profile
	// uses and involved are by function.
	uses     []kernelargs.Use
	involved []bool
	since    int64
	// byTime is set if the steps go through stream. Else they have no times, and come in the order of the files.
	byTime bool
	stream merge.Stream[step]

	processes []process
	// latest is, by kernel, the object that was used last, which spares most steps the map.
	latest []*kernelObject
	// touched only keeps the compiler from dropping the loads that warm the cache.
	touched int
}

type process struct {
	objects map[uint64]*kernelObject
	// offs counts the times that collection went off.
	offs uint32
}

// kernelObject has the values that were set on one handle, by index.
type kernelObject struct {
	handle uint64
	// thread is the first that named it. kernel, and its process's offs, are those of the last call that did.
	thread, kernel, offs uint32
	// fresh is set if no launch has tallied the settings as they are.
	fresh    bool
	settings []setting
	// long holds, by index, the values of more than 8 bytes.
	long [][]uint64
	// tallies are those of the kernel's operation.
	tallies *arguments
}

// setting is as kernelargs.Use.Setting gives it.
type setting struct {
	value   uint64
	size    int16
	pointer bool
}

var errNeedsTimes = errors.New("the order of the files does not tell what was set")

// trackArguments reads the calls in the order of the files, which is right as long as each
// object keeps to one thread and collection stays on. Failing that, it reads them in time order.
func (p *profile) trackArguments() error {
	if p.run.Filter.Since == 0 {
		if err := p.track(false); !errors.Is(err, errNeedsTimes) {
			return err
		}
	}
	return p.track(true)
}

func (p *profile) track(byTime bool) error {
	run := p.run
	t := &tracker{profile: p, byTime: byTime, processes: make([]process, len(run.Processes)), latest: make([]*kernelObject, len(run.Kernels))}
	for i := range run.Functions {
		use := kernelargs.UseOf(&run.Functions[i])
		t.uses, t.involved = append(t.uses, use), append(t.involved, use.Role != kernelargs.Bystander)
	}
	t.since, _ = run.Filter.Window()
	p.arguments = make([]arguments, len(run.Operations))
	q := scan.Query{
		Calls: scan.Threads | scan.Functions | scan.Kernels | scan.Statuses, Marks: scan.Time | scan.Threads | scan.Kinds,
		// A value may have been set before --since, and by a call that --function leaves out.
		Filter: &analyze.Filter{Until: run.Filter.Until, Processes: run.Filter.Processes},
	}
	order := scan.FileOrder
	if byTime {
		order = scan.TraceTimeOrder
		q.Calls |= scan.Time
	}
	return scan.InOrder(run, q, order, func() scan.Stage { return &stepReader{tracker: t} })
}

func (t *tracker) follow(steps merge.List[step]) error {
	var (
		k      *kernelObject
		thread uint32
	)
	for i := range steps.Items {
		if i%warmedSteps == 0 && len(t.latest) >= manyKernels {
			t.warm(steps.Items[i:min(i+warmedSteps, len(steps.Items))])
		}
		s := &steps.Items[i]
		if s.role == turnsOff {
			if !t.byTime {
				return errNeedsTimes
			}
			t.processes[t.run.Threads[s.thread].Process].offs++
			k, t.gaps = nil, true
			continue
		}
		if k == nil || k.handle != s.handle || k.kernel != s.kernel || thread != s.thread {
			if k, thread = t.object(s.thread, s.kernel, s.handle), s.thread; k.thread != thread && !t.byTime {
				return errNeedsTimes
			}
		}
		switch s.role {
		case kernelargs.SetsValue, kernelargs.SetsPointer:
			k.set(s)
		case kernelargs.Launches:
			if k.fresh && (!t.byTime || steps.Times[i] >= t.since) {
				k.tallies.add(k)
				k.fresh = false
			}
		case kernelargs.LaunchesWithOwn:
			k.settings, t.gaps = k.settings[:0], true
		case kernelargs.Clones:
			clone := t.object(s.thread, s.kernel, s.value)
			if clone.thread != thread && !t.byTime {
				return errNeedsTimes
			}
			clone.copy(k)
		case kernelargs.Bystander:
		}
	}
	return nil
}

// From manyKernels on, their objects and tallies no longer fit the cache, and warm goes ahead of each warmedSteps.
const manyKernels, warmedSteps = 4096, 128

// warm loads what the steps will use. In short loops, the processor overlaps the cache misses.
func (t *tracker) warm(steps []step) {
	var all [warmedSteps]*kernelObject
	objects := all[:0]
	for i := range steps {
		if k := t.latest[steps[i].kernel]; k != nil && steps[i].role == kernelargs.Launches {
			objects = append(objects, k)
		}
	}
	for _, k := range objects {
		t.touched += len(*k.tallies)
	}
	for _, k := range objects {
		for i := range min(len(k.settings), len(*k.tallies)) {
			t.touched += int(k.settings[i].size) + (*k.tallies)[i].size
		}
	}
}

// object finds the one that a call names, and forgets those of its settings that may no longer hold.
func (t *tracker) object(thread, kernel uint32, handle uint64) *kernelObject {
	k, p := t.latest[kernel], &t.processes[t.run.Threads[thread].Process]
	if k == nil || k.handle != handle {
		if k = p.objects[handle]; k == nil {
			if k = (&kernelObject{handle: handle, thread: thread}); p.objects == nil {
				p.objects = map[uint64]*kernelObject{}
			}
			p.objects[handle] = k
		}
		t.latest[kernel] = k
	}
	if k.kernel != kernel || k.offs != p.offs { // the handle was used again, or may have been set unseen
		k.kernel, k.offs, k.settings, k.tallies = kernel, p.offs, k.settings[:0], &t.arguments[t.run.Kernels[kernel].Operation]
	}
	return k
}

func (k *kernelObject) copy(from *kernelObject) {
	k.settings, k.long, k.fresh = slices.Clone(from.settings), slices.Clone(from.long), true
	for i, value := range k.long {
		k.long[i] = slices.Clone(value)
	}
}

func (k *kernelObject) set(s *step) {
	k.settings = reach(k.settings, int(s.index))
	to, pointer := &k.settings[s.index], s.role == kernelargs.SetsPointer
	switch {
	case s.continues:
		k.long[s.index] = append(k.long[s.index], s.value)
	case s.size > format.ShortData:
		k.long = reach(k.long, int(s.index))
		k.long[s.index], k.fresh = k.long[s.index][:0], true
	case to.value != s.value || to.size != s.size || to.pointer != pointer:
		k.fresh = true
	}
	to.value, to.size, to.pointer = s.value, s.size, pointer
}

// reach lengthens a slice with zeros until it has an index.
func reach[T any](s []T, index int) []T {
	if index < len(s) {
		return s
	}
	return append(s, make([]T, index+1-len(s))...)
}
