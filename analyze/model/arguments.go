package model

import (
	"slices"

	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// Launch is a call that enqueues kernel work.
type Launch struct {
	Call
	// Kernel indexes Run.Kernels. It is 0 if the trace does not tell, as for a command buffer.
	Kernel uint32
	// Arguments are those in force, by index.
	Arguments []Argument
	// Partial is set if the launch may reach memory that none of them names: because the trace
	// lacks some of its arguments, or because the program lets the kernel follow pointers.
	Partial bool
	// Objects tell which memory an argument names.
	Objects *Objects
}

// Argument is the value of one of a kernel's parameters.
type Argument struct {
	// Size is in bytes, or else Unknown or LocalMemory.
	Size int
	// Value holds up to format.ShortData bytes, little-endian. Long holds a longer one, cut off after mostBytes.
	Value uint64
	Long  []byte
	// Pointer is set if the program passed it as a pointer.
	Pointer bool
}

// Two sizes stand for something else.
const (
	// Unknown is the size of a value that the trace does not hold.
	Unknown = 0
	// LocalMemory is the size of an argument that asks for local memory. Its Value is how many bytes.
	LocalMemory = -1
)

// mostBytes and mostArguments are far more than any driver gives a kernel.
const mostBytes, mostArguments = 4096, 4096

// Memory returns the memory that an argument names, or nil.
func (l *Launch) Memory(index int) *Memory {
	if a := &l.Arguments[index]; a.Size == 8 {
		return l.Objects.Memory(a.Value)
	}
	return nil
}

func concernsArguments(m *format.Meaning) bool {
	return m.Sets != nil || m.Clone != 0 || m.Indirect || m.Work == format.KernelCommand
}

// setting is one call that sets an argument. For a long value, value is where records.long has it.
type setting struct {
	value   uint64
	size    int16
	index   uint16
	pointer bool
}

// settingRun is neighbouring calls of one thread that set arguments of one kernel object. They make one step,
// which spares sorting most calls of a typical program.
type settingRun struct {
	handle         uint64
	kernel, thread uint32
	// from and to bound its part of records.settings, and lastRow is the row of its last call.
	from, to, lastRow int32
}

// longestPause is the most time between the starts of two calls of a settingRun. In so little, no
// other thread can take the kernel object over, launch it and hand it back.
const longestPause = 500

func (r *reducer) addSetting(b *scan.Calls, reader *format.ArgReader, m *format.Meaning) {
	row, values, all := reader.Row, reader.Values(), r.records
	index := m.Sets.Index.In(values)
	if b.Status[row] != 0 || index >= mostArguments {
		return
	}
	run := settingRun{handle: m.Kernel.In(values), kernel: b.Kernel[row], thread: b.Thread[row]}
	last := len(all.settingRuns) - 1
	if last < 0 || !all.settingRuns[last].goesOnWith(&run, b, row) {
		run.from = int32(len(all.settings))
		add(r, orderOf(b.Start[row], callsNext), settingsStep, &all.settingRuns, run)
		last++
	}

	s := setting{index: uint16(index), size: 8}
	switch kept := m.Sets.Kept.In(values); {
	case m.Sets.Size == 0:
		s.value = m.Sets.Value.In(values)
		s.pointer = true
	case kept > format.ShortData+1:
		long := reader.Long()
		s.size = int16(min(len(long), mostBytes))
		s.value = uint64(len(all.long))
		all.long = append(all.long, long[:s.size]...)
	case kept > 1:
		s.size = int16(kept - 1)
		s.value = (m.Sets.Kept + 1).In(values)
	case m.Sets.Value.In(values) != 0:
		s.size = Unknown
	case m.Sets.Size.In(values) != 8:
		// With no value and a pointer's size, it is taken for a null buffer.
		s.size = LocalMemory
		s.value = m.Sets.Size.In(values)
	}
	all.settings = append(all.settings, s)
	all.settingRuns[last].to = int32(len(all.settings))
	all.settingRuns[last].lastRow = int32(row)
}

func (run *settingRun) goesOnWith(next *settingRun, b *scan.Calls, row int) bool {
	return int(run.lastRow) == row-1 && uint64(b.Start[row]-b.Start[row-1]) <= longestPause &&
		run.handle == next.handle && run.kernel == next.kernel && run.thread == next.thread
}

// kernelCall is a call that launches or clones a kernel object, or lets it follow pointers.
type kernelCall struct {
	Launch
	handle, clone uint64
}

func (r *reducer) addKernelCall(b *scan.Calls, row int, args format.Args) {
	m := &args.Function.Meaning
	call := kernelCall{
		Launch: Launch{Call: r.callOf(b, row), Kernel: b.Kernel[row]},
		handle: m.Kernel.In(args.Values), clone: m.Clone.In(args.Values),
	}
	time := call.From
	if m.Clone != 0 {
		time = call.To // until then its handle may be that of an object which another thread is releasing
	}
	add(r, orderOf(time, callsNext), kernelStep, &r.records.kernelCalls, call)
}

// kernels are the kernel objects of one process, by handle.
type kernels struct {
	kernelObjects map[uint64]*kernelObject
	// missedCalls is set once arguments may have been set that the trace does not show.
	missedCalls bool
}

type kernelObject struct {
	kernel    uint32
	arguments []Argument
	partial   bool
}

func newKernels(redacted bool) kernels { return kernels{map[uint64]*kernelObject{}, redacted} }

func (k *kernels) forgetArguments() {
	clear(k.kernelObjects)
	k.missedCalls = true
}

// kernelObject returns the one that a call names. If the handle now belongs to another kernel, a release was lost.
func (k *kernels) kernelObject(handle uint64, kernel uint32) *kernelObject {
	object := k.kernelObjects[handle]
	if object == nil || object.kernel != kernel {
		object = &kernelObject{kernel: kernel}
		k.kernelObjects[handle] = object
	}
	return object
}

func (w *walker) applySettings(run *settingRun, all *records) {
	k := w.thread(run.thread).process.kernelObject(run.handle, run.kernel)
	for _, s := range all.settings[run.from:run.to] {
		if missing := int(s.index) + 1 - len(k.arguments); missing > 0 {
			k.arguments = append(k.arguments, make([]Argument, missing)...)
		}
		a := &k.arguments[s.index]
		a.Size, a.Value = int(s.size), s.value
		a.Pointer = s.pointer
		if s.size > format.ShortData {
			a.Long = append(a.Long[:0], all.long[s.value:][:s.size]...)
		}
	}
}

func (w *walker) applyKernelCall(call *kernelCall) {
	p, m := w.thread(call.Thread).process, &w.run.Functions[call.Function].Meaning
	k := &kernelObject{partial: true}
	if m.Kernel != 0 {
		k = p.kernelObject(call.handle, call.Kernel)
	}
	if m.OwnArguments {
		k.arguments = nil
	}
	if m.OwnArguments || m.Indirect {
		k.partial = true
	}
	if m.Clone != 0 {
		p.kernelObjects[call.clone] = k.clone()
	}
	if m.Work == format.KernelCommand {
		call.Arguments = k.arguments
		call.Partial = k.partial || p.missedCalls
		call.Objects = &p.Objects
		w.Launch(&call.Launch)
	}
}

func (k *kernelObject) clone() *kernelObject {
	clone := &kernelObject{k.kernel, slices.Clone(k.arguments), k.partial}
	for i := range clone.arguments {
		clone.arguments[i].Long = slices.Clone(k.arguments[i].Long)
	}
	return clone
}
