package view

import (
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// collector is one worker's way into the tracks.
type collector struct {
	*tracks
	// sums, if set, is the worker's part of the report.
	sums  scan.Consumer
	parts []binPart
	kept  eventList
	// open is the part being filled, for the bin from openFrom up to openTo.
	open             binPart
	openFrom, openTo int64
}

// binPart is what a stretch of rows adds to one bin.
type binPart struct {
	bin
	lane, index int32
}

func (c *collector) Consume(batch scan.Batch) error {
	c.parts, c.open = c.parts[:0], binPart{lane: noLane}
	switch b := batch.(type) {
	case *scan.Calls:
		c.addCalls(b)
	case *scan.Commands:
		c.addCommands(b)
	case *scan.Marks:
		c.addMarks(b)
	}
	c.closePart()
	c.add(c.parts, &c.kept)
	if c.sums == nil {
		return nil
	}
	return c.sums.Consume(batch)
}

// wants applies the filters that the scan did not. What began before --since is wanted if it lasts beyond it.
func (c *collector) wants(lane int32, end int64, function uint16, kernel uint32) bool {
	functions, kernels := c.selected.Functions, c.selected.Kernels
	return lane != noLane && end >= c.from &&
		(functions == nil || functions[function]) && (kernels == nil || kernels[kernel])
}

func (c *collector) addCalls(b *scan.Calls) {
	n, shortest := b.Len(), c.shortest.Load()
	durations, threads, functions, kernels := b.Duration[:n], b.Thread[:n], b.Function[:n], b.Kernel[:n]
	for i := 0; i < n; i += 1 + c.countPlain(b, i+1, shortest) {
		start, lane, duration, name := b.Start[i], c.ofThread[threads[i]], durations[i], functionName|name(functions[i])
		if duration < 0 {
			duration = max(0, b.Trace.Offset+b.Trace.Duration-start)
		}
		if !c.wants(lane, start+duration, functions[i], kernels[i]) {
			continue
		}
		if c.count(lane, start, duration, name); duration > shortest && start <= c.to {
			c.kept.events = append(c.kept.events, event{
				start: start, duration: duration, lane: int16(lane), name: name,
				status: b.Status[i], more: kernels[i], unreturned: durations[i] < 0,
			})
		}
	}
}

// countPlain counts the calls from this row on that do nothing but add to the open part, and
// returns their number. They are nearly all of a long run.
func (c *collector) countPlain(b *scan.Calls, from int, shortest int64) int {
	thread, plain := b.Thread[from-1], min(shortest, c.open.longest-1)
	if plain < 0 || c.ofThread[thread] != c.open.lane || c.selected.Functions != nil || c.selected.Kernels != nil {
		return 0
	}
	starts := b.Start[from:b.Len()]
	durations, threads := b.Duration[from:][:len(starts)], b.Thread[from:][:len(starts)]
	n, busy, openFrom, openTo := 0, int64(0), c.openFrom, c.openTo
	for ; n < len(starts) && threads[n] == thread && uint64(durations[n]) <= uint64(plain) && starts[n] >= openFrom && starts[n]+durations[n] < openTo; n++ {
		busy += durations[n]
	}
	c.open.count, c.open.busy = c.open.count+int64(n), c.open.busy+busy
	return n
}

func (c *collector) addCommands(b *scan.Commands) {
	shortest := c.shortest.Load()
	for i, timing := range b.Timing[:b.Len()] {
		lane, start, duration, name := c.ofQueue[b.Queue[i]], b.Start[i], b.End[i]-b.Start[i], operationName|name(b.Operation[i])
		if timing != scan.Timed {
			start = b.Enqueue[i]
		}
		if !c.wants(lane, start+duration, b.Function[i], b.Kernel[i]) {
			continue
		}
		if c.count(lane, start, duration, name); duration > shortest && start <= c.to {
			c.kept.events = append(c.kept.events, event{start: start, duration: duration, lane: int16(lane), name: name, more: uint32(len(c.kept.commands))})
			c.kept.commands = append(c.kept.commands, deviceCommand{
				b.Enqueue[i], b.Enqueued[i], b.Queued[i], b.Submit[i],
				[8]int64{b.Bytes[i], int64(b.SIMD[i]), b.Global[0][i], b.Global[1][i], b.Global[2][i], b.Local[0][i], b.Local[1][i], b.Local[2][i]},
				b.Thread[i], timing,
			})
		}
	}
}

func (c *collector) addMarks(b *scan.Marks) {
	for i, kind := range b.Kind[:b.Len()] {
		lane := c.ofThread[b.Thread[i]]
		e := event{start: b.Start[i], duration: max(0, b.Duration[i]), lane: int16(lane), name: markName | name(kind)}
		if kind != format.Stall && kind != format.Bookkeeping || lane == noLane || e.start+e.duration < c.from || e.start > c.to {
			continue
		}
		if c.count(lane, e.start, e.duration, e.name); e.duration > c.shortest.Load() {
			c.kept.events = append(c.kept.events, e)
		}
	}
}

// count adds an event to the bins that it touches.
func (c *collector) count(lane int32, start, duration int64, name name) {
	if lane != c.open.lane || start < c.openFrom || start+duration >= c.openTo {
		c.countAcross(lane, start, duration, name)
		return
	}
	c.open.count++
	c.open.touch(duration, duration, name)
}

func (b *bin) touch(busy, duration int64, name name) {
	if b.busy += busy; duration >= b.longest {
		b.longest, b.name = duration, name
	}
}

func (c *collector) countAcross(lane int32, start, duration int64, name name) {
	from, to := max(start, c.from), min(start+duration, c.to)
	for count := int64(1); from < to || from == to && count == 1; count = 0 {
		if index := int32((from - c.from) >> c.shift); lane != c.open.lane || index != c.open.index {
			c.closePart()
			c.open, c.openFrom = binPart{lane: lane, index: index}, c.from+int64(index)<<c.shift
			c.openTo = min(c.openFrom+1<<c.shift, c.to+1)
		}
		c.open.count += count
		c.open.touch(min(to, c.openTo)-from, duration, name)
		from = c.openTo
	}
}

// mostParts bounds what a batch of long events can pile up.
const mostParts = 1 << 15

func (c *collector) closePart() {
	if c.open.lane != noLane {
		c.parts = append(c.parts, c.open)
	}
	if len(c.parts) >= mostParts {
		c.add(c.parts, &c.kept)
		c.parts = c.parts[:0]
	}
}
