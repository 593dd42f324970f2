package explain

import (
	"fmt"
	"slices"

	"ptitrace/analyze/scan"
	"ptitrace/analyze/words"
	"ptitrace/format"
)

type launchKey struct{ process, operation uint32 }

// firstLaunch compares a kernel's first launch in a process with the later ones.
type firstLaunch struct {
	launchKey
	// counted is set if it was timed, undisturbed and within the window.
	counted               bool
	delay, duration, size int64
	// settled is when the second launch was enqueued.
	settled int64
	// delays covers the later launches, and durations those that were no smaller.
	delays, durations mean
}

func (p *pass) isFirst(t *thread, c *command, op *operation) bool {
	key := launchKey{t.id, c.operation}
	if op.first != nil && op.first.launchKey == key {
		return false
	}
	if op.first = p.firsts[key]; op.first != nil {
		return false
	}
	op.first = &firstLaunch{launchKey: key}
	p.firsts[key] = op.first
	return true
}

// launch is what the walk has found out about one.
type launch struct {
	// resumes is set if its thread has waited since the command before.
	first, resumes  bool
	how             knowledge
	delay, duration int64
}

func (p *pass) launched(c *command, op *operation, l launch) {
	timed, call, delay, duration := c.timing == scan.Timed, c.enqueued-c.enqueue, l.delay, l.duration
	if c.simd > 1 && c.group > 0 && 2*c.group <= uint32(c.simd) && c.size >= 2*int64(c.simd) {
		op.narrow.add(c, duration)
	}
	if l.how == guessed {
		delay = call
	}
	f := op.first
	switch {
	case c.flags&format.Captured != 0:
		return
	case l.first:
		f.counted, f.delay, f.duration, f.size = timed, delay, duration, c.size
		return
	case f.delays.count == 0:
		f.settled = c.enqueue
	}
	if f.delays.add(delay, l.how); timed && c.size >= f.size {
		f.durations.add(duration, measured)
	}
	// After a wait, the rest of the delay is the wait's doing.
	if l.resumes {
		delay = min(delay, call)
	}
	op.overhead.add(min(delay, longestOverhead), l.how)
	op.calls += min(call, longestOverhead)
}

// A first launch is slow if it is this many times as long in coming, or in running, as the later ones.
const (
	slowDelay    = 10
	slowDuration = 3
)

func (f *firstLaunch) excess() (ns int64) {
	if !f.counted || f.delays.count == 0 {
		return 0
	}
	if usual := f.delays.each(); f.delay > slowDelay*usual+longestOverhead {
		ns += f.delay - usual
	}
	if usual := f.durations.each(); f.durations.count > 1 && f.duration > slowDuration*usual+longestOverhead {
		ns += f.duration - usual
	}
	return ns
}

func (p *pass) firstLaunch() Finding {
	f := Finding{
		Rule: "first-launch", Basis: Measured,
		Message: "A kernel's first launch took far longer than its later ones. Drivers compile, load and page in at that point.",
	}
	worst, costs := map[uint32]*firstLaunch{}, map[uint32]int64{}
	var settled int64
	for key, first := range p.firsts {
		if ns := first.excess(); ns > 0 && p.operations[key.operation].wanted {
			costs[key.operation], settled = costs[key.operation]+ns, max(settled, first.settled)
			if other := worst[key.operation]; other == nil || ns > other.excess() {
				worst[key.operation] = first
			}
		}
	}
	for op, first := range worst {
		evidence := fmt.Sprintf("%s to start, later %s", show(first.delay), show(first.delays.each()))
		if first.duration-first.durations.each() > first.delay && first.durations.count > 0 {
			evidence = fmt.Sprintf("%s to run, later %s", show(first.duration), show(first.durations.each()))
		}
		f.add(p.run.Label(op), costs[op], "first took "+evidence)
	}
	f.Fix = fmt.Sprintf("Keep the driver's kernel cache between runs, or load binaries saved after a launch. To see the steady state alone, add --since %dms.", settled/1e6+1)
	return f
}

// manyCommands is the fewest that make a habit.
const manyCommands = 16

func (p *pass) launchBound() Finding {
	f := Finding{
		Rule: "launch-bound", Basis: Measured,
		Message: "Kernels are shorter than the cost of launching them. The cost is the time that the device stood idle before each.",
		Fix:     "Do more in each launch: move the loop into the kernel, or cover many small ranges with one large one.",
	}
	// Launches of many kernels, each made a few times, add up to the same fault.
	var count int64
	for i, op := range p.wanted(Kernels) {
		if op.overhead.count == 0 || op.timed == 0 {
			continue
		}
		run := op.estimator.Total().TotalNS / op.count
		if first := op.first; first.counted && first.durations.count > 0 {
			run = min(run, first.durations.each())
		}
		if cost := max(op.overhead.each(), op.calls/op.overhead.count); run < cost {
			f.add(p.run.Label(i), op.overhead.total(), fmt.Sprintf("%s ran for %s each and took %s each to launch",
				words.Counted(op.count, "launch"), show(run), show(cost)))
			if count += op.count; op.overhead.guessed {
				f.Basis = Estimated
			}
		}
	}
	return f.given(count >= 4*manyCommands)
}

// narrowSums is the launches whose work-groups fill half of the SIMD width or less.
type narrowSums struct {
	count, unused int64
	group         uint32
	simd          uint16
}

func (n *narrowSums) add(c *command, duration int64) {
	n.count, n.group, n.simd = n.count+1, c.group, c.simd
	n.unused += scale(duration, int64(c.simd)-int64(c.group), int64(c.simd))
}

func (p *pass) poorLocalSize() Finding {
	f := Finding{
		Rule: "poor-local-size", Basis: Estimated,
		Message: "Work-groups fill half of the device's SIMD width or less. The cost is the share of the kernel's time in which lanes were unused.",
	}
	var simd uint16
	for i, op := range p.wanted(Kernels) {
		if n := op.narrow; n.count > 0 {
			simd = max(simd, n.simd)
			f.add(p.run.Label(i), n.unused, fmt.Sprintf("%s with %s in a group, where the SIMD width is %d",
				words.Counted(n.count, "launch"), words.Counted(int(n.group), "work-item"), n.simd))
		}
	}
	f.Fix = fmt.Sprintf("Use a local size that is a multiple of %d, such as %d.", simd, max(64, int(simd))/max(1, int(simd))*int(simd))
	return f
}

// round is what a thread has enqueued since it last waited.
type round struct {
	launches int
	// The last launch, and the thread's stalls and the device's idle time when it began.
	operation              uint32
	enqueue, stalled, idle int64
	timed                  bool
	// busy is the device time of the commands.
	busy int64
	// pauses are the waits that have begun. Commands come by their start, so
	// one that was enqueued before a wait may be seen after it.
	pauses []pause
}

type pause struct {
	end, time int64
	// transfers is set if it was a blocking transfer, which brings the host something.
	transfers bool
}

func (a pause) plus(b pause) pause { return pause{b.end, a.time + b.time, a.transfers || b.transfers} }

func (r *round) noteWait(wait span, finishes bool) {
	if len(r.pauses) == 4 {
		r.pauses = slices.Replace(r.pauses, 0, 2, r.pauses[0].plus(r.pauses[1]))
	}
	r.pauses = append(r.pauses, pause{wait.to, wait.to - wait.from, !finishes})
}

// syncSums is the launches that were waited for alone, with nothing read back before the next command.
type syncSums struct{ count, waited, saving int64 }

// continueRound adds a command to its thread's round, and reports whether it began a new one.
func (p *pass) continueRound(t *thread, c *command, op *operation, duration int64) bool {
	r := &t.round
	resumes := len(r.pauses) > 0 && r.pauses[0].end <= c.enqueue
	if resumes {
		var waited pause
		n := 0
		for ; n < len(r.pauses) && r.pauses[n].end <= c.enqueue; n++ {
			waited = waited.plus(r.pauses[n])
		}
		if r.launches == 1 && !waited.transfers && !c.downloads && p.counts(r.enqueue) {
			// Without the wait, a round would last as long as the host's or the device's part, whichever is longer.
			idle := c.enqueue - r.enqueue - r.busy
			if r.timed && c.timing == scan.Timed {
				idle = min(idle, p.idle-r.idle)
			}
			sums := &p.operations[r.operation].synced
			sums.count, sums.waited = sums.count+1, sums.waited+waited.time
			sums.saving += max(0, min(waited.time, idle-(t.stalled-r.stalled)))
		}
		*r = round{pauses: slices.Delete(r.pauses, 0, n)}
	}
	if r.busy += duration; op.state == Kernels {
		r.launches++
		r.operation, r.enqueue, r.stalled, r.idle, r.timed = c.operation, c.enqueue, t.stalled, p.idle, c.timing == scan.Timed
	}
	return resumes
}

func (p *pass) syncEveryLaunch() Finding {
	f := Finding{
		Rule: "sync-every-launch", Basis: Estimated,
		Message: "The host waits after each launch and reads nothing back, so the device stands idle until the next one arrives.",
		Fix:     "Enqueue the launches back to back and wait once, where the host needs a result. An in-order queue keeps their order.",
	}
	var count int64
	for i, op := range p.wanted(Kernels) {
		if s := op.synced; 2*s.count >= op.count {
			count += s.count
			f.add(p.run.Label(i), s.saving, fmt.Sprintf("%s of %s were waited for alone, %s each on average",
				words.Count.Show(s.count), words.Counted(op.count, "launch"), show(s.waited/s.count)))
		}
	}
	return f.given(count >= manyCommands)
}
