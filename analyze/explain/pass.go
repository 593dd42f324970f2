package explain

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"ptitrace/analyze"
	"ptitrace/analyze/merge"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// never is later than any time.
const never = merge.Never

// pass is one reading of a run. It walks each trace in time order, whatever
// --since, --kernel and --function say, since a command that they leave out
// still keeps the device busy. They decide what is counted.
type pass struct {
	run    *analyze.Run
	opt    Options
	window span
	// These are fixed before the scan, and workers read them.
	roles []role
	// By function, notable says whether its calls give steps by themselves, and ordering whether their arguments can.
	notable, ordering []bool
	queueIDs          map[handleKey]uint32
	// Arguments are the dearest part of a trace to read. A process with one queue,
	// which onlyQueues then holds, and times for all commands can do without.
	withArguments bool
	onlyQueues    []uint32

	unreturned atomic.Int64

	// The rest belongs to the worker whose turn it is.
	callStream    merge.Stream[int64]
	stepStream    merge.Stream[step]
	commandStream merge.Stream[command]

	walk
	profile Profile
	// active is the time from each trace's first command to its last.
	active  int64
	failing map[chunkKey]bool

	threads    []thread
	processes  []process
	queues     []*queue
	devices    []device
	operations []operation
	firsts     map[launchKey]*firstLaunch
	events     events
	// touched only keeps the compiler from dropping the loads that warm the cache.
	touched int64
	// waited and churn are by function.
	waited []waitSums
	churn  map[uint16]*churnSums
	builds buildTimes
	// uploadsUntil is set if the search for repeated uploads stopped short, at this time.
	uploadsUntil int64
}

// walk is the state of the trace that is being read.
type walk struct {
	trace  *analyze.Trace
	sweep  sweep
	layers [OwnCode]spans
	// gaps are the stretches that damage or an early end left unknown, in order.
	gaps []span
	// off counts the processes whose collection is off, since offSince.
	off      int
	offSince int64
	// flying are the queues that have untimed commands in flight.
	flying []*queue
	// busyUntil is the latest end of a command so far, idle sums the time before
	// it in which none ran, and unsureUntil is the latest end of untimed commands.
	busyUntil, idle, unsureUntil int64
	// woke is when the latest blocking transfer returned. The time up to it is in that one's cost.
	woke int64
	// stall is the latest time that the recorder took.
	stall span
	// work runs from the first command in the window to the last.
	work span
}

type thread struct {
	*process
	// stalled sums the time up to stalledUntil that the recorder took.
	stalled, stalledUntil int64
	scope                 scope
	round                 round
	// managing is its latest call that made or freed memory.
	managing      step
	managingSince int64
}

type process struct {
	id      uint32
	queues  int
	off     bool
	waiting []wait
	running []running
	// pruneAt is the length at which running is next cleared of what has ended.
	pruneAt int
	// freed counts, by size, the memory that was released and could have been kept.
	freed map[uint64]*freed
}

type device struct{ busyUntil, busy int64 }

func newPass(run *analyze.Run, opt Options) *pass {
	p := &pass{
		run: run, opt: opt, queueIDs: map[handleKey]uint32{}, failing: map[chunkKey]bool{},
		threads: make([]thread, len(run.Threads)), processes: make([]process, len(run.Processes)),
		devices: make([]device, len(run.Devices)), waited: make([]waitSums, len(run.Functions)),
		onlyQueues: make([]uint32, len(run.Processes)), churn: map[uint16]*churnSums{},
	}
	p.window.from, p.window.to = Window(run)
	p.profile = newProfile(p.window)
	p.describeQueues()
	p.withArguments = run.Rows(format.KindCommands) > 0 && slices.ContainsFunc(p.processes, func(process process) bool { return process.queues > 1 }) ||
		slices.ContainsFunc(run.Traces, isHostOnly) || run.Sampled()
	for i := range run.Functions {
		r := roleOf(&run.Functions[i])
		p.roles = append(p.roles, r)
		p.notable = append(p.notable, r.builds || r.specializes || r.manages || !p.withArguments && r.waits && r.blocking == none)
		p.ordering = append(p.ordering, r.orders)
		p.waited[i].wanted = run.Filter.Function == nil || run.Filter.Function.MatchString(run.Functions[i].Name)
	}
	for i := range p.processes {
		p.processes[i].id = uint32(i)
	}
	for i, t := range run.Threads {
		p.threads[i].process = &p.processes[t.Process]
	}
	p.describeOperations()
	p.builds.index(run)
	return p
}

func isHostOnly(t *analyze.Trace) bool { return t.Header.HostOnly }

func allHostOnly(run *analyze.Run) bool {
	return !slices.ContainsFunc(run.Traces, func(t *analyze.Trace) bool { return !isHostOnly(t) })
}

// Window returns the part of the run that --since and --until leave.
func Window(run *analyze.Run) (from, to int64) {
	since, until := run.Filter.Window()
	return max(0, since), max(0, since, min(until, run.End()))
}

func (p *pass) counts(time int64) bool { return time >= p.window.from }

func (p *pass) read() error {
	const callColumns = scan.Time | scan.Durations | scan.Threads | scan.Functions | scan.Statuses
	q := scan.Query{
		Calls: callColumns | p.opt.CallColumns, Commands: scan.All &^ scan.IDs, Objects: scan.All &^ scan.IDs, Marks: scan.All,
		Filter: &analyze.Filter{Until: p.run.Filter.Until, Processes: p.run.Filter.Processes},
	}
	var workers []*extractor
	err := scan.InOrder(p.run, q, scan.TraceTimeOrder, func() scan.Stage {
		x := &extractor{pass: p, failing: map[chunkKey]bool{}}
		if p.opt.Also != nil {
			x.also = p.opt.Also()
		}
		workers = append(workers, x)
		return x
	})
	for _, x := range workers {
		maps.Copy(p.failing, x.failing)
	}
	p.enter(p.run.Traces[len(p.run.Traces)-1])
	p.leave()
	return err
}

// enter moves on to a trace, through those that had no rows.
func (p *pass) enter(t *analyze.Trace) {
	for p.trace != t {
		next := p.run.Traces[0]
		if p.trace != nil {
			next = p.run.Traces[p.trace.Index+1]
			p.leave()
		}
		whole := span{max(next.Offset, p.window.from), min(next.Offset+next.Duration, p.window.to)}
		if !p.keepsTrace(next) {
			whole = span{}
		}
		p.walk = walk{
			trace: next, gaps: gapsOf(next), layers: p.layers, work: span{never, 0},
			sweep: sweep{profile: &p.profile, left: whole, free: p.sweep.free, rest: p.sweep.rest},
		}
		if isHostOnly(next) && !allHostOnly(p.run) {
			p.gaps = []span{whole}
		}
	}
}

func (p *pass) keepsTrace(t *analyze.Trace) bool {
	return p.run.Filter.Processes == nil || slices.ContainsFunc(p.run.Processes, func(process analyze.Process) bool {
		return process.Trace == t && p.run.Filter.KeepsProcess(&process)
	})
}

func (p *pass) leave() {
	p.advance(never)
	p.active += max(0, min(p.work.to, p.window.to)-p.work.from)
}

// gapsOf returns the stretches of a trace whose calls or commands may be missing.
func gapsOf(t *analyze.Trace) (gaps []span) {
	// A command may run until the next chunk's begin, long after its enqueue.
	nextCommand := func(time int64) int64 {
		next := t.Duration
		for _, c := range t.Chunks() {
			if c.Kind == format.KindCommands && c.From > time {
				next = min(next, c.From)
			}
		}
		return next
	}
	for _, c := range t.Lost() {
		if c.Kind == format.KindCommands {
			c.To = nextCommand(c.To)
		}
		if c.Kind == format.KindCalls || c.Kind == format.KindCommands {
			gaps = append(gaps, span{t.Offset + c.From, t.Offset + c.To})
		}
	}
	// A command is written once it has ended, so those in flight where the trace stops are missing.
	if t.End == nil && (t.Checkpoint == nil || t.Checkpoint.Pending > 0) || t.End != nil && t.End.Stopped != "" {
		last, kind := int64(0), format.KindCommands
		if t.Header.HostOnly {
			kind = format.KindCalls
		}
		for _, c := range t.Chunks() {
			if c.Kind == kind {
				last = max(last, c.To)
			}
		}
		gaps = append(gaps, span{t.Offset + last, never})
	}
	slices.SortFunc(gaps, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return gaps
}

// advance walks through all that comes before the horizon.
func (p *pass) advance(horizon int64) {
	for state := range Calling {
		p.layers[state].Clear()
	}
	// At equal times a command comes first: a blocking call waits for its own.
	commands := p.commandStream.Take(horizon)
	merge.Interleave(commands, p.stepStream.Take(horizon), p.walkerOf(commands.Items), p.step)

	unknown := &p.layers[NotCollected]
	if p.off > 0 {
		unknown.Add(p.offSince, horizon)
	}
	for ; len(p.gaps) > 0 && p.gaps[0].from < horizon; p.gaps = p.gaps[1:] {
		unknown.Add(p.gaps[0].from, p.gaps[0].to)
	}
	p.flying = slices.DeleteFunc(p.flying, func(q *queue) bool { return p.noteFlight(q, horizon) })
	var s merge.Sorter[int64]
	s.Sort(unknown)
	s.Sort(&p.layers[Untimed])
	for i, from := range unknown.Times {
		if from, to := max(from, p.window.from), min(unknown.Items[i], p.sweep.left.to); from < to && p.opt.Gap != nil {
			p.opt.Gap(p.trace, from, to)
		}
	}
	p.layers[Calling] = p.callStream.Take(horizon)
	p.sweep.advance(horizon, &p.layers)
}

func (p *pass) step(at int64, s *step) {
	t := &p.threads[s.thread]
	switch s.kind {
	case waits:
		p.layers[Waiting].Add(at, s.end)
		p.wait(at, t, s)
	case awaits:
		p.await(t, s)
	case signals:
		p.events.put(signal{s.handle, t.id, s.queue, at})
	case follows:
		if from := p.events.get(s.handle, t.id).queue; from != 0 && from != s.queue && s.queue != 0 {
			p.queues[s.queue].follows = true
		}
	case builds:
		p.layers[Building].Add(at, s.end)
		p.builds.add(s.thread, span{at, s.end})
	case specializes:
		p.builds.specialized = true
	case manages:
		t.managing, t.managingSince = *s, at
	case creates:
		p.create(at, t, s)
	case releases:
		p.release(at, t, s)
	case stalls:
		p.layers[Recorder].Add(at, s.end)
		t.stalled += max(0, s.end-max(at, t.stalledUntil))
		if t.stalledUntil = max(t.stalledUntil, s.end); s.end > p.stall.to {
			p.stall = span{at, s.end}
		}
	case turnsOff, turnsOn:
		p.turn(at, t.process, s.kind == turnsOff)
	}
}

// turn switches a process's collection. While it is off for any that has a queue, the device may be busy unseen.
func (p *pass) turn(at int64, process *process, off bool) {
	if process.off == off || process.queues == 0 {
		return
	}
	if process.off = off; !off {
		if p.off--; p.off == 0 {
			p.layers[NotCollected].Add(p.offSince, at)
		}
	} else if p.off++; p.off == 1 {
		p.offSince = at
	}
}
