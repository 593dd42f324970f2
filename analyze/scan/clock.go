package scan

import (
	"math"
	"slices"
	"sync"

	"ptitrace/analyze"
	"ptitrace/format"
)

// A device's stamps are put on the host's timeline by adding an offset. The offset is modelled as a
// line: a linear function of host time, whose slope is the drift between the two clocks.
//
// Each command gives a lower and an upper bound on the offset at its time, since its QUEUED stamp lies
// inside the enqueue call and its END comes before Seen. A line is kept for as long as it meets the
// bounds, so a clock that does not drift gets one constant offset. When a chunk's bounds rule the line
// out, a new one is fitted to the recent bounds. During that chunk the offset is interpolated from
// the old line to the new one, so that neighbouring commands keep their order.
//
// A chunk's line depends on the chunks before it and never on the query, so
// every command of ptian gives a device command the same times.

const (
	// A chunk's rows are divided into this many stretches, and only the tightest bounds of each are kept.
	stretches = 32
	// recentBounds is how many recent bounds of each side a fit uses.
	recentBounds = 512
	// The first fit takes in so many rows or chunks, so that most traces need no second fit.
	aheadRows, aheadChunks = format.ChunkRows, 64
)

// clock aligns the devices of one trace.
type clock struct {
	// chunks lists the trace's chunks of commands. known is how many chunks of any kind have been looked through.
	chunks []*clockChunk
	known  int

	mu sync.Mutex
	// fitted is how many of the chunks have their offsets.
	fitted  int
	devices map[uint32]*deviceClock
}

// clockChunk is one chunk of commands. Its maps are by device.
type clockChunk struct {
	index int
	// measure fills bounds, which are dropped once the chunk has its offsets.
	measure sync.Once
	bounds  map[uint32]*bounds
	offsets map[uint32]chunkOffset
}

// chunkOffset is a device's offset during one chunk. It follows the line
// from up to the time first, the line to after the time last, and is interpolated between them.
type chunkOffset struct {
	from, to    line
	first, last int64
}

func (o *chunkOffset) at(time int64) int64 {
	offset := o.to.at(time)
	if o.from != o.to && time < o.last {
		left := float64(o.last-max(time, o.first)) / float64(o.last-o.first+1)
		offset += int64(left * float64(o.from.at(time)-offset))
	}
	return offset
}

// deviceClock is a device's current line, if one has been fitted, and the bounds for the next fit.
type deviceClock struct {
	recent bounds
	line   line
	fitted bool
}

// clocks has the clock of each trace of a run.
type clocks []clock

func clocksOf(r *analyze.Run) clocks {
	return analyze.Derived(r, func() clocks { return make(clocks, len(r.Traces)) })
}

// catchUp takes in the chunks that the traces have gained.
func (all clocks) catchUp(r *analyze.Run) {
	for i, t := range r.Traces {
		c := &all[i]
		for ; c.known < len(t.Chunks()); c.known++ {
			if t.Chunks()[c.known].Kind == format.KindCommands {
				c.chunks = append(c.chunks, &clockChunk{index: c.known})
			}
		}
	}
}

// decodeAligned decodes a chunk of commands with its stamps on the host's clock.
func (c *clock) decodeAligned(b *Commands, l *loader, columns Columns) error {
	at, _ := slices.BinarySearchFunc(c.chunks, l.job.chunk, func(k *clockChunk, i int) int { return k.index - i })
	chunk := c.chunks[at]
	// Decoding is part of measuring, so that another worker who needs the bounds waits and does not decode too.
	decode := sync.OnceValue(func() error { return b.decodeRaw(l, columns) })
	chunk.measure.Do(func() {
		if decode() == nil {
			chunk.bounds = measure(b)
		}
	})
	if err := decode(); err != nil {
		return err
	}
	c.fitUpTo(at, l)
	b.offsets = chunk.offsets
	b.align()
	return nil
}

// boundsOf returns a chunk's bounds. It reads the chunk if no scan has.
func (c *clock) boundsOf(chunk *clockChunk, l *loader) map[uint32]*bounds {
	chunk.measure.Do(func() {
		if l.earlier == nil {
			l.earlier = &loader{run: l.run}
		}
		t := l.job.trace
		j := &job{trace: t, chunk: chunk.index, rows: t.Chunks()[chunk.index].Rows}
		b := l.earlier.decoded.of(l.job.table).(*Commands)
		if l.earlier.begin(b, j) && l.earlier.ok(b.decodeRaw(l.earlier, Stamps)) {
			chunk.bounds = measure(b)
		}
	})
	return chunk.bounds
}

// fitUpTo gives offsets to all chunks up to and including c.chunks[last], in their order.
func (c *clock) fitUpTo(last int, l *loader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.devices == nil {
		c.devices = map[uint32]*deviceClock{}
		c.lookAhead(l)
	}
	for ; c.fitted <= last; c.fitted++ {
		chunk := c.chunks[c.fitted]
		chunk.offsets = map[uint32]chunkOffset{}
		for device, b := range c.boundsOf(chunk, l) {
			chunk.offsets[device] = c.device(device).advance(b)
		}
		chunk.bounds = nil
	}
}

func (c *clock) device(id uint32) *deviceClock {
	if c.devices[id] == nil {
		c.devices[id] = new(deviceClock)
	}
	return c.devices[id]
}

// lookAhead gives each device the line that fits the opening of the trace, if one does.
func (c *clock) lookAhead(l *loader) {
	opening := map[uint32]*bounds{}
	rows := 0
	for _, chunk := range c.chunks[:min(len(c.chunks), aheadChunks)] {
		for device, b := range c.boundsOf(chunk, l) {
			if opening[device] == nil {
				opening[device] = new(bounds)
			}
			opening[device].add(b)
		}
		rows += l.job.trace.Chunks()[chunk.index].Rows
		if rows >= aheadRows {
			break
		}
	}
	for device, b := range opening {
		if fit := b.fit(); b.allow(fit) {
			*c.device(device) = deviceClock{line: fit, fitted: true}
		}
	}
}

// advance takes in the bounds of the next chunk, and returns the offset during it.
func (d *deviceClock) advance(b *bounds) chunkOffset {
	d.recent.add(b)
	d.recent.keepLast(recentBounds)
	if d.fitted && b.allow(d.line) {
		return chunkOffset{from: d.line, to: d.line}
	}
	// A clock that wanders or was stepped fits a line only over a shorter past.
	fit := d.recent.fit()
	for !d.recent.allow(fit) && len(d.recent.lower) > len(b.lower) {
		d.recent.keepLast(max(len(d.recent.lower)/2, len(b.lower)))
		fit = d.recent.fit()
	}
	offset := chunkOffset{from: d.line, to: fit, first: b.first, last: b.last}
	gap := fit.at(b.first) - d.line.at(b.first)
	if !d.fitted || max(gap, -gap) > 4*fit.doubt+minStep {
		offset.from = fit
	}
	d.line, d.fitted = fit, true
	return offset
}

// minStep is the least change of offset that is taken to mean that the clock was set.
// The new line then applies at once, without interpolation.
const minStep = 10_000

// slackOf is how far a coarse timer can put a stamp before the moment that it marks.
func slackOf(d *analyze.Device) int64 { return int64(min(d.Resolution, spanSlack)) }

// measure finds the tightest bounds that a batch puts on each device's offset.
func measure(b *Commands) map[uint32]*bounds {
	all := map[uint32]*bounds{}
	stretchRows := (b.rows + stretches - 1) / stretches
	var (
		device  uint32
		current *bounds
		slack   int64
	)
	for i, timing := range b.Timing {
		if timing != Timed || b.Flags[i]&format.HostClock != 0 {
			continue
		}
		if current == nil || b.Device[i] != device {
			device = b.Device[i]
			slack = slackOf(&b.run.Devices[device])
			if all[device] == nil {
				all[device] = &bounds{first: math.MaxInt64, last: math.MinInt64}
			}
			current = all[device]
		}
		lower := bound{b.Enqueue[i], b.Enqueue[i] - b.Queued[i] - slack}
		upper := bound{b.Enqueue[i], b.Enqueued[i] - b.Queued[i] + slack}
		if ended := b.Seen[i] - b.End[i] + slack; ended-upper.offset < 0 {
			upper = bound{b.Seen[i], ended}
		}
		current.first, current.last = min(current.first, lower.time), max(current.last, lower.time)
		if i >= current.stretchEnd {
			current.lower, current.upper = append(current.lower, lower), append(current.upper, upper)
			current.stretchEnd = i + stretchRows
			continue
		}
		if tightest := &current.lower[len(current.lower)-1]; lower.offset-tightest.offset > 0 {
			*tightest = lower
		}
		if tightest := &current.upper[len(current.upper)-1]; upper.offset-tightest.offset < 0 {
			*tightest = upper
		}
	}
	return all
}

// align adds one offset to all four stamps of each timed command. Where the line would
// put QUEUED outside the enqueue call, the offset puts it at the nearer end of the call.
func (b *Commands) align() {
	var (
		device uint32 = math.MaxUint32
		fitted chunkOffset
		slack  int64
	)
	for i, timing := range b.Timing {
		if timing != Timed {
			continue
		}
		if b.Device[i] != device {
			device = b.Device[i]
			fitted = b.offsets[device]
			slack = slackOf(&b.run.Devices[device])
		}
		offset := b.Trace.Offset
		if b.Flags[i]&format.HostClock == 0 {
			queued := b.Queued[i] + fitted.at(b.Enqueue[i])
			offset = max(min(queued, b.Enqueued[i]+slack), b.Enqueue[i]-slack) - b.Queued[i]
		}
		b.Queued[i] += offset
		b.Submit[i] += offset
		b.Start[i] += offset
		b.End[i] += offset
	}
}
