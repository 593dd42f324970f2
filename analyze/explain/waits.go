package explain

import (
	"cmp"
	"slices"
)

// handleKey is a handle in a process.
type handleKey struct {
	process uint32
	handle  uint64
}

// queue stands for all that had one handle, since calls name only that.
type queue struct {
	id         uint32
	outOfOrder bool
	// follows is set once it has waited for another queue's event.
	follows bool
	waiting []wait
	running running
	// flight is when untimed commands may be running, if flying. The last was enqueued at lastUntimed.
	flying      bool
	flight      span
	flightQueue uint32
	lastUntimed int64
}

// running is a timed command that has begun.
type running struct {
	enqueue, start, end int64
	operation           uint32
}

func (p *pass) describeQueues() {
	for i, q := range p.run.Queues {
		key := handleKey{q.Process, q.Handle}
		if first, known := p.queueIDs[key]; known && i > 0 {
			p.queues = append(p.queues, p.queues[first])
		} else {
			p.queues, p.queueIDs[key] = append(p.queues, &queue{id: uint32(i)}), uint32(i)
			p.processes[q.Process].queues++
			p.onlyQueues[q.Process] = uint32(i)
		}
		p.queues[i].outOfOrder = p.queues[i].outOfOrder || q.OutOfOrder || i == 0
	}
}

// signal says that an event or fence stands for a queue's commands up to a time.
type signal struct {
	handle         uint64
	process, queue uint32
	upTo           int64
}

// events remembers recent signals in fixed memory. A wait for one that it has
// forgotten is taken to be for any queue of its process.
type events [1 << eventBits]signal

const eventBits = 14

func slotOf(handle uint64, bits int) uint64 { return handle * 0x9e3779b97f4a7c15 >> (64 - bits) }

func (e *events) put(s signal) { e[slotOf(s.handle, eventBits)] = s }

func (e *events) get(handle uint64, process uint32) signal {
	if s := e[slotOf(handle, eventBits)]; s.handle == handle && s.process == process {
		return s
	}
	return signal{}
}

// scope is what a wait is for: the commands enqueued by upTo, on one queue or, if that is 0, on any.
type scope struct {
	queue uint32
	upTo  int64
	// named is set once an event has narrowed it, and unsure if untimed commands are among them.
	named, unsure bool
}

// wait is a call that is waiting. Its time before from has been given to commands, and rest has not.
type wait struct {
	span
	scope
	rest     int64
	function uint16
	// loose is set if a command of its scope may outlast it.
	loose bool
}

// waitSums is the waits of one function.
type waitSums struct {
	wanted              bool
	calls, total        int64
	untimed, unoccupied int64
	operations          []awaited
}

// awaited is the time that waits spent on one operation.
type awaited struct{ commands, time int64 }

// await takes in one event of the wait that is about to begin.
func (p *pass) await(t *thread, s *step) {
	event := p.events.get(s.handle, t.id)
	if event.queue == 0 {
		event.upTo = never
	}
	if t.scope.named && t.scope.queue != event.queue {
		t.scope.queue = 0
	} else {
		t.scope.queue = event.queue
	}
	t.scope.named, t.scope.upTo = true, max(t.scope.upTo, event.upTo)
	if q := p.queues[event.queue]; s.completed && !q.outOfOrder {
		q.land(event.upTo, s.end)
	}
}

func (p *pass) wait(at int64, t *thread, s *step) {
	w := wait{span: span{at, s.end}, scope: t.scope, rest: s.end - at, function: s.function}
	finishes := p.roles[s.function].blocking == none
	if t.scope = (scope{}); !w.named {
		w.queue, w.upTo = s.queue, at
		if q := p.queues[s.queue]; s.completed && s.queue != 0 && (finishes || !q.outOfOrder) {
			q.land(at, s.end)
		}
	}
	t.round.noteWait(w.span, finishes)
	sums := &p.waited[s.function]
	if !p.counts(at) || !sums.wanted {
		return
	}
	sums.calls, sums.total = sums.calls+1, sums.total+w.rest
	w.upTo = min(w.upTo, at)
	if isHostOnly(p.trace) {
		sums.untimed += w.rest
		return
	}
	inFlight := func(q *queue) bool { return q.flying && q.flight.to > at }
	if q := p.queues[w.queue]; w.queue != 0 && !q.follows {
		w.unsure, w.loose = inFlight(q), q.outOfOrder && (w.named || !finishes)
		p.credit(&w, &q.running)
		q.waiting = append(p.closeWaits(q.waiting, at), w)
		return
	}
	w.unsure, w.loose = slices.ContainsFunc(p.flying, inFlight), true
	t.pruneRunning(at)
	for i := range t.running {
		p.credit(&w, &t.running[i])
	}
	t.waiting = append(p.closeWaits(t.waiting, at), w)
}

// clockSlack is how far after a wait's end the error of a clock can put the end of a command that it waited for.
const clockSlack = 20_000

// credit gives a command the part of a wait that it ran in and that no other has had.
func (p *pass) credit(w *wait, c *running) {
	time := min(w.to, c.end) - max(w.from, c.start)
	if time <= 0 || c.enqueue > w.upTo || w.loose && c.end > w.to+clockSlack {
		return
	}
	w.from, w.rest = c.end, w.rest-time
	sums := &p.waited[w.function]
	if sums.operations == nil {
		sums.operations = make([]awaited, len(p.operations))
	}
	sum := &sums.operations[c.operation]
	sum.commands, sum.time = sum.commands+1, sum.time+time
}

// closeWaits settles those that had ended by now, and returns the others.
func (p *pass) closeWaits(waiting []wait, now int64) []wait {
	open := waiting[:0]
	for i := range waiting {
		switch w, sums := &waiting[i], &p.waited[waiting[i].function]; {
		case w.to > now:
			open = append(open, *w)
		case w.unsure:
			sums.untimed += w.rest
		default:
			sums.unoccupied += w.rest
		}
	}
	return open
}

func (t *process) pruneRunning(now int64) {
	t.running = slices.DeleteFunc(t.running, func(c running) bool { return c.end <= now })
	t.pruneAt = 2*len(t.running) + 16
}

// begins offers a command to the waits that are open, and keeps it for those to come.
func (p *pass) begins(c running, q *queue, t *process) {
	for _, waiting := range [...]*[]wait{&q.waiting, &t.waiting} {
		ended := false
		for i := range *waiting {
			w := &(*waiting)[i]
			ended = ended || w.to <= c.start
			p.credit(w, &c)
		}
		if ended {
			*waiting = p.closeWaits(*waiting, c.start)
		}
	}
	if c.end > q.running.end {
		q.running = c
	}
	if n := len(t.running); n > 0 && t.running[n-1].end <= c.start {
		t.running[n-1] = c
	} else if t.running = append(t.running, c); n >= t.pruneAt {
		t.pruneRunning(c.start)
	}
}

// takeOff notes an untimed command. It may be running from its enqueue until
// a wait, or the start of a later command of its queue, shows that it has ended.
func (p *pass) takeOff(c *command, q *queue) {
	switch {
	case !q.flying:
		q.flying, q.flight, p.flying = true, span{c.enqueue, c.end}, append(p.flying, q)
	case q.flight.to < c.enqueue || q.flightQueue != c.queue:
		p.noteFlight(q, c.enqueue)
		q.flying, q.flight = true, span{c.enqueue, c.end}
	case q.flight.to == never && !q.outOfOrder:
		q.flight.to = c.end
	default:
		q.flight.to = max(q.flight.to, c.end)
	}
	q.lastUntimed, q.flightQueue = c.enqueue, c.queue
}

// land notes that the commands enqueued by upTo had ended at a time.
func (q *queue) land(upTo, time int64) {
	if q.flying && upTo >= q.lastUntimed {
		q.flight.to = min(q.flight.to, time)
	}
}

// noteFlight passes on a queue's flight as far as the horizon, and reports whether it is over.
func (p *pass) noteFlight(q *queue, horizon int64) bool {
	from, to := q.flight.from, min(q.flight.to, horizon, p.window.to, p.trace.Offset+p.trace.Duration)
	if to > from {
		if p.layers[Untimed].Add(from, to); p.opt.InFlight != nil && to > p.window.from {
			p.opt.InFlight(q.flightQueue, max(from, p.window.from), to)
		}
	}
	q.flight.from, p.unsureUntil = max(from, to), max(p.unsureUntil, to)
	q.flying = q.flight.to > horizon
	return !q.flying
}

// Wait is the time that the calls of one function spent waiting for one thing.
type Wait struct {
	Function string `json:"function"`
	// For is a kernel or an enqueue function if Kind is "command". The other
	// kinds are "untimed", and "idle" for time in which none of its commands ran.
	For  string `json:"for"`
	Kind string `json:"kind"`
	// Commands counts those that ran during a wait.
	Commands int64 `json:"commands"`
	TimeNS   int64 `json:"time_ns"`
	// Calls and TotalNS cover all waits of the function.
	Calls   int64 `json:"calls"`
	TotalNS int64 `json:"total_ns"`
}

// waits lists them by function, the longest first.
func (p *pass) waits() []Wait {
	for _, q := range p.queues {
		q.waiting = p.closeWaits(q.waiting, never)
	}
	for i := range p.processes {
		p.closeWaits(p.processes[i].waiting, never)
	}
	all := []Wait{}
	for f, sums := range p.waited {
		add := func(kind, name string, sum awaited) {
			if sum.time > 0 {
				all = append(all, Wait{p.run.Functions[f].Name, name, kind, sum.commands, sum.time, sums.calls, sums.total})
			}
		}
		for op, sum := range sums.operations {
			if sum.time > 0 && p.operations[op].wanted {
				add("command", p.run.Label(uint32(op)), sum)
			}
		}
		if p.run.Filter.Kernel != nil {
			continue
		}
		add("idle", "(none of its commands was running)", awaited{time: sums.unoccupied})
		add("untimed", "(untimed commands)", awaited{time: sums.untimed})
	}
	slices.SortStableFunc(all, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(b.TotalNS, a.TotalNS), cmp.Compare(a.Function, b.Function), cmp.Compare(b.TimeNS, a.TimeNS))
	})
	return all
}
