package explain

import (
	"encoding/binary"
	"math"

	"ptitrace/analyze"
	"ptitrace/format"
)

// step is something that a thread did and that the walk must see in order.
type step struct {
	kind     stepKind
	function uint16
	thread   uint32
	// queue is 0 if it is not known.
	queue, kernel uint32
	end           int64
	// handle is the event, memory or kernel that the step is about.
	handle, offset, size, value uint64
}

type stepKind uint8

const (
	// The thread waits until end. The awaits before it name the events that it waits for.
	waits stepKind = iota
	awaits
	// The event will signal when the queue has come to this point; or the queue waits for the event.
	signals
	follows
	builds
	specializes
	// A call, lasting until end, makes or frees memory: with the flags in value, or as a part of handle.
	manages
	creates
	releases
	// The kernel's argument number offset becomes value.
	binds
	launches
	obscures
	// size bytes at offset in handle are written, from the host's address in value if that is not 0.
	writes
	// The host's memory at value is filled from the device.
	downloads
	// The recorder holds the thread up until end.
	stalls
	turnsOff
	turnsOn
)

// command is a device command, placed at its start, or at its enqueue if it is untimed.
type command struct {
	// For an untimed command, end is a time by which it had ended, or never.
	enqueue, enqueued, end int64
	// size is in bytes or work-items.
	size                     int64
	operation, queue, thread uint32
	// group is the work-items in a work-group, or 0 if the driver chose.
	group     uint32
	simd      uint16
	timing    analyze.Timing
	flags     format.CommandFlags
	downloads bool
}

// extractor is one worker of the scan. It boils a batch down in parallel with
// the others, and then hands the result to the walk in its turn.
type extractor struct {
	*pass
	also analyze.Consumer

	calls    spans
	steps    list[step]
	commands list[command]

	callSorter    sorter[int64]
	stepSorter    sorter[step]
	commandSorter sorter[command]

	// failing holds the chunks that have failed calls.
	failing map[chunkKey]bool
	// lastQueue spares most calls the map of queues.
	lastQueue   handleKey
	lastQueueID uint32
}

type chunkKey struct {
	trace *analyze.Trace
	chunk int
}

func (x *extractor) Consume(batch analyze.Batch) error {
	if x.also != nil {
		if err := x.also.Consume(batch); err != nil {
			return err
		}
	}
	var head *analyze.Head
	switch b := batch.(type) {
	case *analyze.Calls:
		head = &b.Head
		x.addCalls(b)
	case *analyze.Commands:
		head = &b.Head
		x.addCommands(b)
	case *analyze.Objects:
		head = &b.Head
		x.addObjects(b)
	case *analyze.Marks:
		head = &b.Head
		x.addMarks(b)
	}
	x.callSorter.sort(&x.calls)
	x.stepSorter.sort(&x.steps)
	x.commandSorter.sort(&x.commands)

	head.AwaitTurn()
	x.enter(head.Trace)
	x.callStream.push(&x.calls)
	x.stepStream.push(&x.steps)
	x.commandStream.push(&x.commands)
	x.advance(head.Horizon)
	return nil
}

func (x *extractor) addCalls(b *analyze.Calls) {
	n := b.Len()
	x.calls.times, x.calls.items = append(x.calls.times, b.Start[:n]...), append(x.calls.items, b.Duration[:n]...)
	ends, functions, statuses := x.calls.items[:n], b.Function[:n], b.Status[:n]
	for i, start := range b.Start[:n] {
		if ends[i] += start; ends[i] < start {
			ends[i] = b.Trace.Offset + b.Trace.Duration
		}
		r, failed := &x.roles[functions[i]], format.IsError(statuses[i])
		if failed {
			x.failing[chunkKey{b.Trace, b.Chunk}] = true
		}
		switch {
		case !r.notable:
		case r.builds:
			x.steps.add(start, step{kind: builds, function: functions[i], thread: b.Thread[i], end: ends[i]})
		case !x.withArguments:
			if r.waits && r.blocking == none {
				x.steps.add(start, step{kind: waits, function: functions[i], thread: b.Thread[i], end: ends[i]})
			}
		case r.argument != none:
			if !failed {
				x.addBinding(b, i, r)
			}
		case !failed || r.waits && r.blocking == none:
			x.addSteps(b, i, r, ends[i])
		}
	}
}

// addBinding notes an argument that is as wide as a pointer.
func (x *extractor) addBinding(b *analyze.Calls, i int, r *role) {
	args := b.Args(i)
	value := args.Values[r.argument]
	if args.Function.Params[r.argument].Data != "" {
		if args.Values[2] != 8 {
			return
		}
		value = handleIn(args, r.argument)
	}
	x.steps.add(b.Start[i], step{kind: binds, thread: b.Thread[i], kernel: b.Kernel[i], handle: args.Values[0], offset: args.Values[1], value: value})
}

// eachHandle yields the handle that a parameter is, or those that it points to.
func eachHandle(args format.Args, param int, yield func(uint64)) {
	if param == none || args.Values[param] == 0 {
		return
	}
	if args.Function.Params[param].Data == "" {
		yield(args.Values[param])
		return
	}
	var short [format.ShortData]byte
	for data, _ := args.Data(param, &short); len(data) >= 8; data = data[8:] {
		yield(binary.LittleEndian.Uint64(data))
	}
}

func handleIn(args format.Args, param int) (handle uint64) {
	eachHandle(args, param, func(h uint64) { handle = h })
	return handle
}

func (x *extractor) addSteps(b *analyze.Calls, i int, r *role, end int64) {
	args, start := b.Args(i), b.Start[i]
	value := func(param int) uint64 {
		if param == none {
			return 0
		}
		return args.Values[param]
	}
	s := step{function: b.Function[i], thread: b.Thread[i], kernel: b.Kernel[i], end: end}
	add := func(kind stepKind, handle uint64) {
		s.kind, s.handle = kind, handle
		x.steps.add(start, s)
	}
	if r.queue != none {
		s.queue = x.queueOf(handleKey{x.run.Threads[s.thread].Process, value(r.queue)})
		if event := handleIn(args, r.signal); event != 0 {
			add(signals, event)
		}
		eachHandle(args, r.awaited, func(event uint64) { add(follows, event) })
	}
	if r.obscures {
		add(obscures, 0)
	}
	switch {
	case r.launches != none:
		add(launches, value(r.launches))
	case r.target != none:
		s.offset, s.size, s.value = value(r.offset), value(r.size), value(r.host)
		add(writes, value(r.target))
	case r.downloads:
		s.value = value(r.host)
		add(downloads, 0)
	case r.manages:
		s.value = value(r.flags)
		add(manages, value(r.parent))
	case r.specializes:
		add(specializes, value(0))
	}
	if !r.waits || r.blocking != none && value(r.blocking) == 0 {
		return
	}
	// A wait that timed out, failed or never returned shows nothing to have ended.
	if s.value = 0; b.Status[i] == 0 && b.Duration[i] >= 0 {
		s.value = completed
	}
	if r.queue == none {
		eachHandle(args, r.awaited, func(event uint64) { add(awaits, event) })
	}
	add(waits, 0)
}

// completed is the value of a wait that saw its commands end.
const completed = 1

func (x *extractor) queueOf(key handleKey) uint32 {
	if key != x.lastQueue {
		x.lastQueue, x.lastQueueID = key, x.queueIDs[key]
	}
	return x.lastQueueID
}

func (x *extractor) addCommands(b *analyze.Commands) {
	const toHost = 1<<1 | 1<<2 // the destinations of a Direction that are the host's memory
	for i, timing := range b.Timing[:b.Len()] {
		c := command{
			enqueue: b.Enqueue[i], enqueued: b.Enqueued[i], end: b.End[i], size: b.Bytes[i],
			operation: b.Operation[i], queue: b.Queue[i], thread: b.Thread[i], timing: timing, flags: b.Flags[i],
		}
		if b.Kernel[i] != 0 {
			c.size, c.simd = b.Global[0][i]*b.Global[1][i]*b.Global[2][i], uint16(min(b.SIMD[i], math.MaxUint16))
			c.group = uint32(b.Local[0][i] * b.Local[1][i] * b.Local[2][i])
		} else {
			c.downloads = x.roles[b.Function[i]].downloads || toHost>>(b.Direction[i]&15)&1 != 0
		}
		// A coarse device timer can put a start before the enqueue, and so before the horizon.
		start := max(b.Start[i], c.enqueue)
		if timing != analyze.Timed {
			if start, c.end = c.enqueue, b.Seen[i]; c.end < c.enqueued || timing == analyze.Pending || timing == analyze.NotSampled {
				c.end = never
			}
		} else {
			c.end += start - b.Start[i]
		}
		x.commands.add(start, c)
	}
}

func (x *extractor) addObjects(b *analyze.Objects) {
	for i, typ := range b.Type[:b.Len()] {
		if typ != format.MemoryObject && typ != format.AllocationObject {
			continue
		}
		s := step{kind: creates, function: b.Function[i], thread: b.Thread[i], handle: b.Handle[i], size: uint64(b.Size[i]), value: uint64(typ)}
		// A release has the time at which its call began, and must come after that call's step.
		if b.Change[i] == format.Released {
			s.kind = releases
			x.steps.add(b.Time[i]+1, s)
		} else {
			x.steps.add(b.Time[i], s)
		}
	}
}

func (x *extractor) addMarks(b *analyze.Marks) {
	for i, kind := range b.Kind[:b.Len()] {
		s := step{thread: b.Thread[i], end: b.Start[i] + b.Duration[i]}
		switch kind {
		case format.Stall, format.Bookkeeping:
			s.kind = stalls
		case format.CollectionOff:
			s.kind = turnsOff
		case format.CollectionOn:
			s.kind = turnsOn
		default:
			continue
		}
		x.steps.add(b.Start[i], s)
	}
}
