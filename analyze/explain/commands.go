package explain

import (
	"math/bits"
	"strings"

	"ptitrace/analyze/sample"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// operation sums the commands of one kernel or enqueue function.
type operation struct {
	// state is Kernels, Transfers, or OwnCode for a command that is no work, such as a marker.
	state State
	// wanted is set if it passes --kernel and --function.
	wanted bool
	count  int64
	// timed and time sum the commands with stamps, and countedTime those of them in the window.
	timed, time, countedTime int64
	estimator                sample.Estimator
	// skipped is set if some were not sampled.
	skipped bool

	// overhead is the delay of each launch but the first, and calls the time of their enqueuing calls.
	overhead mean
	calls    int64
	// first is the first launch in the process that launched it last.
	first  *firstLaunch
	synced syncSums
	narrow narrowSums
	// sizes sums transfers by the number of bits in their size.
	sizes *[64]sizeSums
}

// mean sums a cost that is not known for every command.
type mean struct {
	count, known, sum int64
	// guessed is set if some cost was taken from the host's side alone.
	guessed bool
}

func (m *mean) add(cost int64, how knowledge) {
	if m.count++; how != unknown {
		m.known, m.sum = m.known+1, m.sum+cost
	}
	m.guessed = m.guessed || how != measured
}

func (m *mean) merge(other mean) {
	*m = mean{m.count + other.count, m.known + other.known, m.sum + other.sum, m.guessed || other.guessed}
}

func (m *mean) each() int64 { return m.sum / max(1, m.known) }

func (m *mean) total() int64 { return scale(m.sum, m.count, m.known) }

// scale returns v*by/over, or 0 if over is 0.
func scale(v, by, over int64) int64 {
	if over == 0 {
		return 0
	}
	return int64(float64(v) * (float64(by) / float64(over)))
}

type knowledge uint8

const (
	measured knowledge = iota
	guessed
	unknown
)

type sizeSums struct {
	bytes int64
	// cost is the time that the transfers and their overhead added to the run.
	cost mean
}

func sizeClass(bytes int64) int { return bits.Len64(uint64(bytes)) & 63 }

func (op *operation) sized(bytes int64) *sizeSums {
	if op.sizes == nil {
		op.sizes = new([64]sizeSums)
	}
	return &op.sizes[sizeClass(bytes)]
}

func (p *pass) describeOperations() {
	filter := &p.run.Filter
	// --function keeps every kernel if it keeps a function that launches them.
	launchable := false
	for i, f := range p.run.Functions {
		launchable = launchable || f.Command == format.KernelCommand && p.waited[i].wanted
	}
	p.operations, p.firsts = make([]operation, len(p.run.Operations)), map[launchKey]*firstLaunch{}
	for i, described := range p.run.Operations {
		op := &p.operations[i]
		switch {
		case described.Kind == format.KernelCommand, containsAny(described.Name, "NativeKernel", "KernelsIndirect", "CommandBuffer", "Graph"):
			op.state = Kernels
		case described.Kind == format.TransferCommand, strings.Contains(described.Name, "Objects"):
			op.state = Transfers
		default:
			op.state = OwnCode
		}
		if described.Kernel != 0 {
			op.wanted = launchable && filter.KeepsKernel(described.Name)
		} else {
			op.wanted = filter.Kernel == nil && (filter.Function == nil || filter.Function.MatchString(described.Name))
		}
	}
}

const (
	// longestOverhead bounds what one command counts as the cost of launching it. A
	// longer delay has another cause: a compiler, a user event, a missing flush.
	longestOverhead = 1_000_000
	// Idle time up to longestPreparation before an enqueue goes on preparing it, as by setting arguments.
	longestPreparation = 20_000
)

// walkerOf returns what takes these commands in turn. Where the operations are too many for the
// cache, it loads those of a block ahead, in short loops in which the processor overlaps the misses.
func (p *pass) walkerOf(commands []command) func(int64, *command) {
	const manyOperations, block = 4096, 128
	if len(p.operations) < manyOperations {
		return p.command
	}
	warmed := 0
	return func(start int64, c *command) {
		if warmed == 0 {
			warmed = min(block, len(commands))
			for i := range commands[:warmed] {
				op := &p.operations[commands[i].operation]
				p.touched += int64(op.state) + op.countedTime + op.overhead.count + op.calls
			}
			for i := range commands[:warmed] {
				if first := p.operations[commands[i].operation].first; first != nil {
					p.touched += int64(first.process) + first.durations.sum
				}
			}
			commands = commands[warmed:]
		}
		warmed--
		p.command(start, c)
	}
}

func (p *pass) command(start int64, c *command) {
	op, q, t := &p.operations[c.operation], p.queues[c.queue], &p.threads[c.thread]
	timed := c.timing == scan.Timed
	if timed && !q.outOfOrder {
		q.land(c.enqueue, start)
	}
	if op.state == OwnCode {
		return
	}
	// delay is the time before its start in which it was on its way and the device did nothing.
	var delay, duration, exposed int64
	how := measured
	if timed {
		ready := c.enqueue
		if p.busyUntil > max(0, ready-longestPreparation) {
			ready = max(p.busyUntil, min(p.woke, c.enqueue))
		}
		delay = max(0, start-ready-max(0, min(start, p.stall.to)-max(ready, p.stall.from)))
		duration, exposed = c.end-start, max(0, c.end-max(start, p.busyUntil))
		if p.unsureUntil > ready || len(p.flying) > 0 && p.mayBeBusy(ready) {
			how = guessed
		}
		p.occupy(start, c, op)
		p.begins(running{c.enqueue, start, c.end, c.operation}, q, t.process)
	} else {
		how, duration = guessed, op.time/max(1, op.timed)
		exposed = duration
		p.takeOff(c, q)
	}
	resumes := p.continueRound(t, c, op, duration)

	first := op.state == Kernels && p.isFirst(t, c, op)
	if !p.counts(c.enqueue) {
		return
	}
	p.work = span{min(p.work.from, c.enqueue), max(p.work.to, c.enqueued, start+duration)}
	op.count, op.skipped = op.count+1, op.skipped || c.timing == scan.NotSampled
	if op.estimator.Add(c.timing, c.flags, duration); timed {
		op.countedTime += duration
	}
	if op.state == Kernels {
		p.launched(c, op, launch{first, resumes, how, delay, duration})
		return
	}

	// A blocking call also costs the time that it takes to wake up.
	cost := min(delay, longestOverhead) + exposed
	switch blocked := timed && c.enqueued > c.end; {
	case blocked && how == measured:
		cost, p.woke = cost+min(c.enqueued-c.end, longestOverhead), c.enqueued
	case blocked:
		cost = c.enqueued - start
	case how == guessed && timed:
		cost = max(exposed, c.enqueued-c.enqueue)
	case how == guessed:
		how = unknown
	}
	sums := op.sized(c.size)
	sums.bytes += c.size
	sums.cost.add(cost, how)
}

// mayBeBusy reports whether untimed commands may have been running after a time.
func (p *pass) mayBeBusy(time int64) bool {
	for _, q := range p.flying {
		if q.flight.to > time {
			return true
		}
	}
	return false
}

// occupy counts a timed command's time as the device's.
func (p *pass) occupy(start int64, c *command, op *operation) {
	op.timed, op.time = op.timed+1, op.time+c.end-start
	p.layers[op.state].Add(start, c.end)
	p.idle, p.busyUntil = p.idle+max(0, start-p.busyUntil), max(p.busyUntil, c.end)
	d := &p.devices[p.run.Queues[c.queue].Device]
	d.busy += max(0, min(c.end, p.window.to)-max(start, d.busyUntil, p.window.from))
	d.busyUntil = max(d.busyUntil, c.end)
}
