package analyze

import (
	"errors"
	"maps"
	"math"
	"slices"

	"ptitrace/format"
)

const unknown = "(unknown)"

var unknownDevice = Device{Device: format.Device{Name: unknown}}

// Process is a process of the run. As in all descriptions here, its IDs and
// times are the run's, and Trace is nil only in element 0.
type Process struct {
	format.Process
	Trace *Trace
	Rank  int
	// Backend is the one with the most queues, or else that of the first
	// device. Calls that name no device count towards it.
	Backend format.Backend
	// Ending is zero if the trace does not tell.
	Ending format.Ending

	queues [format.Accelerator + 1]int
}

// Thread is a thread of the run.
type Thread struct {
	format.Thread
	PID, Rank int
}

// Device is a device as one process sees it.
type Device struct {
	format.Device
	Trace *Trace
}

// Queue is a command queue or an immediate command list.
type Queue struct{ format.Queue }

// Program is a program or module. Trace.Blob reads its Content.
type Program struct {
	format.Program
	Trace *Trace
	// Hash identifies what it was made from: its Content, or what was linked.
	Hash string
}

// Build is a build, compilation or link. Trace.Blob reads its Log.
type Build struct {
	format.Build
	Trace *Trace
}

// Kernel is one named kernel of one build in one process.
type Kernel struct {
	format.Kernel
	Operation uint32
}

// Operation is what a device command does, the same in every process and rank:
// a kernel of one name, program and build options, or else an enqueue function.
type Operation struct {
	// Name is the kernel's as the driver gave it, or the function's. Run.Label
	// gives the one for people.
	Name string
	// Kind is format.KernelCommand, TransferCommand or OtherCommand.
	Kind string
	// Kernel is the first kernel that is this operation, or 0.
	Kernel uint32
	// Program is that kernel's Program.Hash, and Options its build options.
	Program, Options string
}

type operationKey struct{ name, kind, program, options string }

// idMap takes a trace's IDs to the run's. Those that it does not know become 0.
type idMap struct {
	dense  []uint32
	sparse map[uint32]uint32
	count  int
	// moved is set unless the IDs are 1 to count, and the same in the run.
	moved bool
}

type traceIDs struct{ processes, threads, devices, queues, programs, builds, kernels idMap }

func (m *idMap) get(id uint32) uint32 {
	if uint64(id) < uint64(len(m.dense)) && m.dense[id] != 0 {
		return m.dense[id]
	}
	return m.sparse[id]
}

func (m *idMap) set(id, to uint32) {
	// An ID far beyond the number of descriptions must not cost memory in proportion.
	m.count++
	m.moved = m.moved || id != to || int(id) != m.count
	if uint64(id) > uint64(8*m.count+256) {
		if m.sparse == nil {
			m.sparse = map[uint32]uint32{}
		}
		m.sparse[id] = to
		return
	}
	m.dense = append(m.dense, make([]uint32, max(0, int(id)+1-len(m.dense)))...)
	m.dense[id] = to
}

// apply translates a column.
func (m *idMap) apply(column []uint32) {
	if len(column) > 0 && m.get(column[0]) == column[0] {
		column = column[RunLength(column):]
	}
	if len(column) == 0 || !m.moved && int(slices.Max(column)) <= m.count {
		return
	}
	if dense := m.dense; m.sparse == nil {
		for i, id := range column {
			if column[i] = 0; uint64(id) < uint64(len(dense)) {
				column[i] = dense[id]
			}
		}
		return
	}
	for i, id := range column {
		column[i] = m.get(id)
	}
}

// place returns the run's ID for a description and its element of all, which is new unless it was described before.
func place[T any](m *idMap, all *[]T, id uint32) (uint32, *T) {
	if id == 0 {
		return 0, new(T)
	}
	at := m.get(id)
	if at == 0 {
		var zero T
		at, *all = uint32(len(*all)), append(*all, zero)
		m.set(id, at)
	}
	return at, &(*all)[at]
}

// describe adds the descriptions that t has read. It goes kind by kind, since
// one may come in an earlier chunk than another that it refers to.
func (r *Run) describe(t *Trace) {
	kernels := 0
	for _, d := range t.described {
		kernels += len(d.Kernels)
	}
	if r.Kernels = slices.Grow(r.Kernels, kernels); kernels > 2*len(r.Operations) {
		// Growing step by step to 100,000 kernels takes longer than reading them.
		known := r.operations
		r.Operations, r.operations = slices.Grow(r.Operations, kernels), make(map[operationKey]uint32, len(known)+kernels)
		maps.Copy(r.operations, known)
	}
	for _, add := range []func(*Trace, *format.Descriptions){
		r.addProcesses, r.addEndings, r.addThreads, r.addDevices, r.addQueues,
		r.addPrograms, r.addBuilds, r.hashLinks, r.addKernels,
	} {
		for i := range t.described {
			add(t, &t.described[i])
		}
	}
	t.described, r.labels = nil, nil
	for _, k := range r.Kernels[len(r.Launched):] {
		r.Launched = append(r.Launched, k.Operation)
	}
}

func (r *Run) addProcesses(t *Trace, d *format.Descriptions) {
	for _, p := range d.Processes {
		id, to := place(&t.ids.processes, &r.Processes, p.ID)
		p.ID, p.Start = id, p.Start+t.Offset
		to.Process, to.Trace, to.Rank = p, t, t.Header.Rank
	}
}

func (r *Run) addEndings(t *Trace, d *format.Descriptions) {
	for _, e := range d.Endings {
		e.Process = t.ids.processes.get(e.Process)
		if e.Process != 0 {
			r.Processes[e.Process].Ending = e
		}
	}
}

func (r *Run) addThreads(t *Trace, d *format.Descriptions) {
	for _, th := range d.Threads {
		id, to := place(&t.ids.threads, &r.Threads, th.ID)
		th.ID, th.Process = id, t.ids.processes.get(th.Process)
		*to = Thread{th, r.Processes[th.Process].PID, t.Header.Rank}
	}
}

func (r *Run) addDevices(t *Trace, d *format.Descriptions) {
	for _, dev := range d.Devices {
		id, to := place(&t.ids.devices, &r.Devices, dev.ID)
		dev.ID, dev.Process = id, t.ids.processes.get(dev.Process)
		if dev.Backend > format.Accelerator {
			dev.Backend = format.NoBackend
		}
		*to = Device{dev, t}
		if p := &r.Processes[dev.Process]; p.ID != 0 && p.Backend == format.NoBackend {
			p.Backend = dev.Backend
		}
	}
}

func (r *Run) addQueues(t *Trace, d *format.Descriptions) {
	for _, q := range d.Queues {
		id, to := place(&t.ids.queues, &r.Queues, q.ID)
		q.ID, q.Process, q.Device = id, t.ids.processes.get(q.Process), t.ids.devices.get(q.Device)
		*to = Queue{q}
		if p, backend := &r.Processes[q.Process], r.Devices[q.Device].Backend; p.ID != 0 && backend != format.NoBackend {
			if p.queues[backend]++; p.queues[backend] > p.queues[p.Backend] {
				p.Backend = backend
			}
		}
	}
}

func (r *Run) addPrograms(t *Trace, d *format.Descriptions) {
	for _, p := range d.Programs {
		id, to := place(&t.ids.programs, &r.Programs, p.ID)
		p.ID, p.Process, p.Time = id, t.ids.processes.get(p.Process), p.Time+t.Offset
		*to = Program{Program: p, Trace: t, Hash: p.Content.Hash}
		r.programs.AddProgram(p)
	}
}

func (r *Run) addBuilds(t *Trace, d *format.Descriptions) {
	for _, b := range d.Builds {
		if int(b.Function) >= len(t.functions) {
			continue
		}
		id, to := place(&t.ids.builds, &r.Builds, b.ID)
		b.ID = id
		b.Program = t.ids.programs.get(b.Program)
		b.Thread = t.ids.threads.get(b.Thread)
		b.Function = t.functions[b.Function]
		b.Time += t.Offset
		t.ids.programs.apply(b.Inputs)
		*to = Build{b, t}
		r.programs.AddBuild(b)
	}
}

// hashLinks follows all of addBuilds, since a link may be described before the compilation of its inputs.
func (r *Run) hashLinks(t *Trace, d *format.Descriptions) {
	for _, b := range d.Builds {
		id := t.ids.programs.get(b.Program)
		r.Programs[id].Hash = r.programs.Hash(id)
	}
}

// BuildInForce returns the last successful build of a program by a given time, or else element 0 of Builds.
func (r *Run) BuildInForce(program uint32, time int64) *Build {
	return &r.Builds[r.programs.InForce(program, time).ID]
}

func (r *Run) addKernels(t *Trace, d *format.Descriptions) {
	for _, k := range d.Kernels {
		id, to := place(&t.ids.kernels, &r.Kernels, k.ID)
		k.ID = id
		k.Program = t.ids.programs.get(k.Program)
		k.Build = t.ids.builds.get(k.Build)
		*to = Kernel{k, r.operation(Operation{
			Name: k.Name, Kind: format.KernelCommand, Kernel: id,
			Program: r.Programs[k.Program].Hash, Options: r.Builds[k.Build].Options,
		})}
	}
}

func (r *Run) operation(op Operation) uint32 {
	key := operationKey{op.Name, op.Kind, op.Program, op.Options}
	id, known := r.operations[key]
	if !known {
		id, r.Operations = uint32(len(r.Operations)), append(r.Operations, op)
		r.operations[key] = id
	}
	return id
}

// addFunctions returns, for each function of a trace's table, its index in the
// run's. The first table keeps its indexes.
func (r *Run) addFunctions(api *format.API) ([]uint16, error) {
	known := make(map[string]int, len(r.Functions))
	for i, f := range r.Functions {
		known[f.Name] = i
	}
	indexes := make([]uint16, len(api.Functions))
	for i, f := range api.Functions {
		at, found := known[f.Name]
		if !found || !slices.Equal(r.Functions[at].Params, f.Params) {
			if at = len(r.Functions); at > math.MaxUint16 {
				return nil, errors.New("the traces name over 65,536 different functions")
			}
			var op uint32
			if f.Command != "" {
				op = r.operation(Operation{Name: f.Name, Kind: f.Command})
			}
			r.Functions, r.Enqueued = append(r.Functions, f), append(r.Enqueued, op)
		}
		indexes[i] = uint16(at)
	}
	return indexes, nil
}
