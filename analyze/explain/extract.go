package explain

import (
	"encoding/binary"
	"math"

	"ptitrace/analyze"
	"ptitrace/analyze/merge"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// step is something that a thread did and that the walk must see in order.
type step struct {
	kind     stepKind
	function uint16
	thread   uint32
	// queue is 0 if it is not known.
	queue uint32
	// completed is set for a wait that saw its commands end.
	completed bool
	end       int64
	// handle is an event, and size that of memory.
	handle, size uint64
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
	// A call, lasting until end, makes or frees memory, which the next of these steps describes.
	manages
	creates
	releases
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
	timing    scan.Timing
	flags     format.CommandFlags
	downloads bool
}

// extractor is one worker of the scan. It boils a batch down in parallel with
// the others, and then hands the result to the walk in its turn.
type extractor struct {
	*pass
	also scan.Consumer

	calls    spans
	steps    merge.List[step]
	commands merge.List[command]

	callSorter    uniter
	stepSorter    merge.Sorter[step]
	commandSorter merge.Sorter[command]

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

func (x *extractor) Prepare(batch scan.Batch) error {
	if x.also != nil {
		if err := x.also.Consume(batch); err != nil {
			return err
		}
	}
	switch b := batch.(type) {
	case *scan.Calls:
		x.addCalls(b)
	case *scan.Commands:
		x.addCommands(b)
	case *scan.Objects:
		x.addObjects(b)
	case *scan.Marks:
		x.addMarks(b)
	}
	x.callSorter.sort(&x.calls)
	x.stepSorter.Sort(&x.steps)
	x.commandSorter.Sort(&x.commands)
	return nil
}

func (x *extractor) Emit(turn scan.Turn) error {
	x.enter(turn.Trace)
	x.callStream.Push(&x.calls)
	x.stepStream.Push(&x.steps)
	x.commandStream.Push(&x.commands)
	x.advance(turn.Horizon)
	return nil
}

func (x *extractor) addCalls(b *scan.Calls) {
	n := b.Len()
	x.calls.Resize(n)
	copy(x.calls.Times, b.Start)
	if sumColumns(x.calls.Items, b.Start, b.Duration) < 0 {
		for i, end := range x.calls.Items {
			if end < b.Start[i] {
				x.calls.Items[i] = endOf(b, i)
				x.unreturned.Add(1)
			}
		}
	}
	for i := nextOf(x.notable, b.Function[:n], 0); i < n; i = nextOf(x.notable, b.Function[:n], i+1) {
		x.addSteps(b, i)
	}
	if x.withArguments {
		x.addOrderings(b)
	}
	for statuses := b.Status[:n]; len(statuses) > 0; statuses = statuses[analyze.RunLength(statuses):] {
		if format.IsError(statuses[0]) {
			x.failing[chunkKey{b.Trace, b.Chunk}] = true
			break
		}
	}
}

// sumColumns fills ends, and returns a negative number if some call has no end.
func sumColumns(ends, starts, durations []int64) (signs int64) {
	starts, durations = starts[:len(ends)], durations[:len(ends)]
	for i, duration := range durations {
		ends[i] = starts[i] + duration
		signs |= duration | ends[i]
	}
	return signs
}

// nextOf returns the first row from this one on whose function is marked, or the number of rows.
func nextOf(marked []bool, functions []uint16, from int) int {
	for i, function := range functions[from:] {
		if marked[function] {
			return from + i
		}
	}
	return len(functions)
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

// endOf is when call i returned, or else the end of its trace.
func endOf(b *scan.Calls, i int) int64 {
	if end := b.Start[i] + b.Duration[i]; end >= b.Start[i] {
		return end
	}
	return b.Trace.Offset + b.Trace.Duration
}

// stepOf begins a step for call i.
func stepOf(b *scan.Calls, i int) step {
	// A wait that timed out, failed or never returned shows nothing to have ended.
	return step{function: b.Function[i], thread: b.Thread[i], end: endOf(b, i), completed: b.Status[i] == 0 && b.Duration[i] >= 0}
}

// addSteps adds what a notable call does, as far as that is known without its arguments.
func (x *extractor) addSteps(b *scan.Calls, i int) {
	r, s := &x.roles[b.Function[i]], stepOf(b, i)
	switch {
	case r.builds:
		s.kind = builds
	case r.specializes:
		s.kind = specializes
	case r.manages:
		s.kind = manages
	default:
		if s.kind = waits; r.queue != none {
			s.queue = x.onlyQueues[x.run.Threads[s.thread].Process]
		}
	}
	x.steps.Add(b.Start[i], s)
}

func (x *extractor) addOrderings(b *scan.Calls) {
	if b.Running() {
		for i := range b.Len() {
			x.addOrdering(b, i, b.Args(i).Values, nil)
		}
	} else if nextOf(x.ordering, b.Function[:b.Len()], 0) < b.Len() {
		b.ReadArgs(x.ordering, func(whole *scan.Calls, r *format.ArgReader) {
			for r.Next() {
				x.addOrdering(whole, r.Row, r.Values(), r.Long())
			}
		})
	}
}

// addOrdering adds what a call waits for, and the events that will tell of its end.
func (x *extractor) addOrdering(b *scan.Calls, i int, values []uint64, long []byte) {
	r := &x.roles[b.Function[i]]
	blocks := r.waits && (r.blocking == none || values[r.blocking] != 0)
	if !blocks && (r.signal == none || values[r.signal] == 0) && (r.awaited == none || values[r.awaited] == 0) {
		return
	}
	s, kind, args := stepOf(b, i), awaits, format.Args{Function: &x.run.Functions[b.Function[i]], Values: values, Long: long}
	add := func(kind stepKind, handle uint64) {
		s.kind, s.handle = kind, handle
		x.steps.Add(b.Start[i], s)
	}
	if r.queue != none {
		kind, s.queue = follows, x.queueOf(handleKey{x.run.Threads[s.thread].Process, values[r.queue]})
	}
	eachHandle(args, r.signal, func(event uint64) { add(signals, event) })
	eachHandle(args, r.awaited, func(event uint64) { add(kind, event) })
	if blocks {
		add(waits, 0)
	}
}

func (x *extractor) queueOf(key handleKey) uint32 {
	if key != x.lastQueue {
		x.lastQueue, x.lastQueueID = key, x.queueIDs[key]
	}
	return x.lastQueueID
}

func (x *extractor) addCommands(b *scan.Commands) {
	const toHost = 1<<1 | 1<<2 // the destinations of a Direction that are the host's memory
	n := b.Len()
	x.commands.Resize(n)
	for i, timing := range b.Timing[:n] {
		c := &x.commands.Items[i]
		c.enqueue, c.enqueued, c.timing, c.flags = b.Enqueue[i], b.Enqueued[i], timing, b.Flags[i]
		c.operation, c.queue, c.thread = b.Operation[i], b.Queue[i], b.Thread[i]
		// A coarse device timer can put a start before the enqueue, and so before the horizon.
		start := max(b.Start[i], c.enqueue)
		if c.end = start + b.End[i] - b.Start[i]; timing != scan.Timed {
			if start, c.end = c.enqueue, b.Seen[i]; c.end < c.enqueued || timing == scan.Pending || timing == scan.NotSampled {
				c.end = never
			}
		}
		if x.commands.Times[i] = start; b.Kernel[i] != 0 {
			c.size, c.simd = b.Global[0][i]*b.Global[1][i]*b.Global[2][i], uint16(min(b.SIMD[i], math.MaxUint16))
			c.group, c.downloads = uint32(b.Local[0][i]*b.Local[1][i]*b.Local[2][i]), false
			continue
		}
		r := &x.roles[b.Function[i]]
		c.size, c.simd, c.group, c.downloads = b.Bytes[i], 0, 0, r.downloads || toHost>>(b.Direction[i]&15)&1 != 0
		// Without its arguments, a call that can block did so if its command ran before it returned.
		if !x.withArguments && r.blocking != none && timing == scan.Timed && start < c.enqueued && c.end <= c.enqueued+clockSlack {
			x.steps.Add(c.enqueue, step{kind: waits, function: b.Function[i], thread: c.thread, queue: c.queue, completed: true, end: c.enqueued})
		}
	}
}

func isMemory(t format.ObjectType) bool {
	return t == format.MemoryObject || t == format.AllocationObject
}

func (x *extractor) addObjects(b *scan.Objects) {
	for i, typ := range b.Type[:b.Len()] {
		if !isMemory(typ) || b.Size[i] <= 0 {
			continue
		}
		s := step{kind: creates, function: b.Function[i], thread: b.Thread[i], size: uint64(b.Size[i])}
		// A release has the time at which its call began, and must come after that call's step.
		if b.Change[i] == format.Released {
			s.kind = releases
			x.steps.Add(b.Time[i]+1, s)
		} else {
			x.steps.Add(b.Time[i], s)
		}
	}
}

func (x *extractor) addMarks(b *scan.Marks) {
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
		x.steps.Add(b.Start[i], s)
	}
}
