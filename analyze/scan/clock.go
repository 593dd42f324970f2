package scan

import (
	"math"
	"slices"
	"sync"

	"ptitrace/analyze"
	"ptitrace/format"
)

// A device's clock is mapped to the host's by an offset that is a line in host
// time. Each command bounds it: QUEUED lies inside the enqueue call, and END
// comes before Seen. The line is kept for as long as the bounds allow, so a
// clock that does not drift gets one constant offset. When they no longer do,
// it is fitted again to the recent bounds, and the offset glides over to the
// new line during that chunk, so that neighbouring commands keep their order.
//
// A chunk's line depends on the chunks before it and never on the query, so
// every command of ptian gives a device command the same times.

const (
	// Each chunk gives its tightest bounds from this many stretches of rows.
	stretches = 32
	// recentBounds is how many recent bounds of each side a fit uses.
	recentBounds = 512
	// The first fit looks this far ahead, so that most traces need no second.
	aheadRows, aheadChunks = format.ChunkRows, 64
)

// clock aligns the devices of one trace.
type clock struct {
	// chunks are those of commands, among the first so many known chunks of the trace.
	chunks []*clockChunk
	known  int

	mu      sync.Mutex
	fitted  int // how many chunks have their lines
	devices map[uint32]*deviceClock
}

// clockChunk is one chunk of commands.
type clockChunk struct {
	index   int
	measure sync.Once
	bounds  map[uint32]*bounds // by device, until the chunk has its lines
	lines   map[uint32]glide
}

// glide is the offset during one chunk: from one line at first to another at last.
type glide struct {
	from, to    line
	first, last int64
}

func (g *glide) at(time int64) int64 {
	offset := g.to.at(time)
	if g.from != g.to && time < g.last {
		left := float64(g.last-max(time, g.first)) / float64(g.last-g.first+1)
		offset += int64(left * float64(g.from.at(time)-offset))
	}
	return offset
}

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
	// Decoding is part of measuring, so that another worker waits for it and does not repeat it.
	var err error
	decode := sync.OnceFunc(func() { err = b.decodeRaw(l, columns) })
	chunk.measure.Do(func() {
		if decode(); err == nil {
			chunk.bounds = measure(b, l.run)
		}
	})
	if decode(); err != nil {
		return err
	}
	c.fitUpTo(at, l)
	b.lines = chunk.lines
	b.align(l.run)
	return nil
}

// boundsOf returns a chunk's bounds, reading it if no scan has.
func (c *clock) boundsOf(chunk *clockChunk, l *loader) map[uint32]*bounds {
	chunk.measure.Do(func() {
		if l.earlier == nil {
			l.earlier = &loader{run: l.run}
		}
		t, e := l.job.trace, l.earlier
		b := e.decoded.of(format.KindCommands).(*Commands)
		j := &job{trace: t, chunk: chunk.index, rows: t.Chunks()[chunk.index].Rows}
		if e.begin(b, j) && e.ok(b.decodeRaw(e, Stamps)) {
			chunk.bounds = measure(b, l.run)
		}
	})
	return chunk.bounds
}

func (c *clock) fitUpTo(last int, l *loader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.devices == nil {
		c.devices = map[uint32]*deviceClock{}
		c.lookAhead(l)
	}
	for ; c.fitted <= last; c.fitted++ {
		chunk := c.chunks[c.fitted]
		chunk.lines = map[uint32]glide{}
		for device, b := range c.boundsOf(chunk, l) {
			chunk.lines[device] = c.device(device).advance(b)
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
	opening, rows := map[uint32]*bounds{}, 0
	for _, chunk := range c.chunks[:min(len(c.chunks), aheadChunks)] {
		for device, b := range c.boundsOf(chunk, l) {
			if opening[device] == nil {
				opening[device] = new(bounds)
			}
			opening[device].add(b)
		}
		if rows += l.job.trace.Chunks()[chunk.index].Rows; rows >= aheadRows {
			break
		}
	}
	for device, b := range opening {
		if fit := b.fit(); b.allow(fit) {
			*c.device(device) = deviceClock{line: fit, fitted: true}
		}
	}
}

// advance takes in the bounds of the next chunk.
func (d *deviceClock) advance(b *bounds) glide {
	d.recent.add(b)
	d.recent.keepLast(recentBounds)
	if d.fitted && b.allow(d.line) {
		return glide{from: d.line, to: d.line}
	}
	// A clock that wanders or was stepped fits a line only over a shorter past.
	fit := d.recent.fit()
	for !d.recent.allow(fit) && len(d.recent.lower) > len(b.lower) {
		d.recent.keepLast(max(len(d.recent.lower)/2, len(b.lower)))
		fit = d.recent.fit()
	}
	g := glide{from: d.line, to: fit, first: b.first, last: b.last}
	if gap := fit.at(b.first) - d.line.at(b.first); !d.fitted || max(gap, -gap) > 4*fit.doubt+minStep {
		g.from = fit
	}
	d.line, d.fitted = fit, true
	return g
}

// minStep is the least change of offset that is taken for a step of the clock, which is not glided over.
const minStep = 10_000

// slackOf is how far a coarse timer can put a stamp before the moment that it marks.
func slackOf(d *analyze.Device) int64 { return int64(min(d.Resolution, spanSlack)) }

// measure finds the tightest bounds that a batch puts on each device's offset.
func measure(b *Commands, r *analyze.Run) map[uint32]*bounds {
	all := map[uint32]*bounds{}
	length := (b.rows + stretches - 1) / stretches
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
			device, slack = b.Device[i], slackOf(&r.Devices[b.Device[i]])
			if current = all[device]; current == nil {
				current = &bounds{first: math.MaxInt64, last: math.MinInt64}
				all[device] = current
			}
		}
		lower := bound{b.Enqueue[i], b.Enqueue[i] - b.Queued[i] - slack}
		upper := bound{b.Enqueue[i], b.Enqueued[i] - b.Queued[i] + slack}
		if ended := b.Seen[i] - b.End[i] + slack; ended-upper.offset < 0 {
			upper = bound{b.Seen[i], ended}
		}
		current.first, current.last = min(current.first, lower.time), max(current.last, lower.time)
		if i >= current.stretchEnd {
			current.lower, current.upper = append(current.lower, lower), append(current.upper, upper)
			current.stretchEnd = i + length
			continue
		}
		if last := &current.lower[len(current.lower)-1]; lower.offset-last.offset > 0 {
			*last = lower
		}
		if last := &current.upper[len(current.upper)-1]; upper.offset-last.offset < 0 {
			*last = upper
		}
	}
	return all
}

// align adds one offset to all four stamps of each timed command. Where the
// line would put QUEUED outside the enqueue call, the call has the last word.
func (b *Commands) align(r *analyze.Run) {
	var (
		device uint32 = math.MaxUint32
		g      glide
		slack  int64
	)
	for i, timing := range b.Timing {
		if timing != Timed {
			continue
		}
		if b.Device[i] != device {
			device = b.Device[i]
			g, slack = b.lines[device], slackOf(&r.Devices[device])
		}
		offset := b.Trace.Offset
		if b.Flags[i]&format.HostClock == 0 {
			queued := b.Queued[i] + g.at(b.Enqueue[i])
			offset = max(min(queued, b.Enqueued[i]+slack), b.Enqueue[i]-slack) - b.Queued[i]
		}
		b.Queued[i], b.Submit[i], b.Start[i], b.End[i] = b.Queued[i]+offset, b.Submit[i]+offset, b.Start[i]+offset, b.End[i]+offset
	}
}
