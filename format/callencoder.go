package format

import (
	"math"
	"math/bits"
	"slices"
)

// CallEncoder is the Encoder of Calls. With no core to spare, each of its instructions is one more in a traced call.
type CallEncoder struct {
	span
	function, duration, start                      stream
	lastEnd                                        int64
	thread, backend, status, depth, nested, kernel runStream
	command                                        idStream
	args                                           argStream
	long                                           []byte
}

// Append adds a call. values and long are its arguments, laid out as Args describes.
func (t *CallEncoder) Append(c *Call, values []uint64, long []byte) {
	if len(long) > 0 {
		t.long = append(t.long, long...)
	}
	row := t.next(c.Start)
	t.thread.set(row, int64(c.Thread))
	t.backend.set(row, int64(c.Backend))
	t.status.set(row, int64(c.Status))
	t.depth.set(row, int64(c.Depth))
	t.nested.set(row, c.Nested)
	t.kernel.set(row, int64(c.Kernel))
	if c.Command != 0 {
		t.command.set(row, c.Command)
	}
	t.function.put(int64(c.Function))
	t.duration.put(c.Duration)
	t.start.put(c.Start - t.lastEnd)
	t.lastEnd = c.Start + c.Duration
	t.args.add(c.Function, values)
}

// Repeats holds, by column, all that differs between some calls and the one before them.
type Repeats struct {
	Start, Duration [128]int64
	// Last is the last of each call's values.
	Last [128]uint64
}

// AppendRepeats adds the first n of r, and overwrites them. They are like the call that was appended
// last, which had these values, no command and no long data, and has not been written.
func (t *CallEncoder) AppendRepeats(function uint16, values []uint64, r *Repeats, n int) {
	starts, durations, end, from, to := r.Start[:n], r.Duration[:n], t.lastEnd, t.from, t.to
	for i, start := range starts {
		starts[i], end, from, to = start-end, start+durations[i], min(from, start), max(to, start)
	}
	t.lastEnd, t.span = end, span{t.rows + n, from, to}
	t.function.putCopies(int64(function), n)
	t.duration.putAll(durations)
	t.start.putAll(starts)
	t.args.addRepeats(function, values, r.Last[:n])
}

// Full reports whether the rows should be written before more are added.
func (t *CallEncoder) Full() bool { return t.rows >= ChunkRows || len(t.long) >= 4<<20 }

func (t *CallEncoder) takeHead() Chunk { return t.take(KindCalls) }

func (t *CallEncoder) takeParts(e *encoder) {
	e.runs("thread", &t.thread)
	e.plain("function", &t.function)
	e.runs("backend", &t.backend)
	e.against("start", &t.start, e.plain("duration", &t.duration))
	e.runs("status", &t.status)
	e.runs("depth", &t.depth)
	e.runs("nested", &t.nested)
	e.runs("kernel", &t.kernel)
	e.ids("command", &t.command)
	e.args("args", &t.args)
	if len(t.long) > 0 {
		e.bytes("data", t.long)
	}
	t.lastEnd, t.long = 0, t.long[:0]
}

// argStream codes the arguments of calls. A call stores only how it differs from
// the last one of its function and lane, which in a loop is next to nothing.
type argStream struct {
	stream
	count int
	// last is by function and lane. It is empty where the chunk has had no such call.
	last   [][]uint64
	opened []int
}

// laneOf gives each index a lane of its own where kernel arguments are set: it is the second value.
func laneOf(values []uint64) int {
	if len(values) > 1 && values[1] < 1<<10 {
		return int(values[1] % lanes)
	}
	return 0
}

func (s *argStream) add(function uint16, values []uint64) {
	lane := laneOf(values)
	key := int(function)*lanes + lane
	if key >= len(s.last) || len(s.last[key]) == 0 {
		s.open(key, len(values))
	}
	last := s.last[key][:len(values)]
	var changed uint64
	for i, v := range values {
		if v != last[i] {
			changed |= 1 << (i & 63)
		}
	}
	s.b = append(s.b, byte(lane))
	s.put(int64(changed))
	for s.count += 2; changed != 0; changed &= changed - 1 {
		i := bits.TrailingZeros64(changed)
		d := values[i] - last[i]
		last[i] += d
		s.count++
		s.put(int64(d))
	}
}

func (s *argStream) addRepeats(function uint16, values, lasts []uint64) {
	lane := laneOf(values)
	kept := &s.last[int(function)*lanes+lane][len(values)-1]
	bit := int64(1) << (len(values) - 1)
	for len(lasts) > 0 {
		// Most rows are three one-byte integers, or two, and this loop calls nothing.
		b, n, last, i := slices.Grow(s.b, 3*len(lasts)), len(s.b), *kept, 0
		for ; i < len(lasts); i++ {
			row, d := (*[3]byte)(b[n:n+3:n+3]), lasts[i]-last
			if d == 0 {
				row[0], row[1], n = byte(lane), 0, n+2
			} else if d+32 < 160 && bit <= math.MaxInt8 {
				row[0], row[1], row[2], n, last = byte(lane), byte(bit), byte(d), n+3, lasts[i]
			} else {
				break
			}
		}
		s.b, s.count, *kept = b[:n], s.count+n-len(s.b), last
		if lasts = lasts[i:]; len(lasts) > 0 {
			s.put(int64(lane))
			s.put(bit)
			s.put(int64(lasts[0] - last))
			s.count, *kept, lasts = s.count+3, lasts[0], lasts[1:]
		}
	}
}

func (s *argStream) open(key, width int) {
	if key >= len(s.last) {
		s.last = slices.Grow(s.last, key+1-len(s.last))[:key+1]
	}
	s.last[key], s.opened = append(s.last[key], make([]uint64, width)...), append(s.opened, key)
}

func (e *encoder) args(name string, s *argStream) {
	e.array(name, &s.stream, s.count)
	for _, key := range s.opened {
		s.last[key] = s.last[key][:0]
	}
	s.count, s.opened = 0, s.opened[:0]
}
