package format

import (
	"math"
	"math/bits"
	"slices"
)

// Repeats holds, by column, all that differs between some calls and the one before them.
type Repeats struct {
	Start, Duration [128]int64
	// Last is the last of each call's values.
	Last [128]uint64
}

// AppendRepeats adds the first n calls of r, and overwrites r. In all else they are like the call that
// was appended last. That call had these values, no command and no long data, and is not yet written.
//
// A column with the coding runs or ids needs nothing here. One with another coding needs a line.
func (t *CallEncoder) AppendRepeats(function uint16, values []uint64, r *Repeats, n int) {
	starts, durations := r.Start[:n], r.Duration[:n]
	from, to := t.from, t.to
	end := t.startStream.last
	for i, start := range starts {
		starts[i] = start - end
		end = start + durations[i]
		from, to = min(from, start), max(to, start)
	}
	t.span = span{t.rows + n, from, to}
	t.functionStream.putCopies(int64(function), n)
	t.durationStream.putAll(durations)
	t.startStream.putAll(starts)
	t.startStream.last = end
	t.args.addRepeats(function, values, r.Last[:n])
}

// Full reports whether the rows should be written before more are added.
func (t *CallEncoder) Full() bool { return t.rows >= ChunkRows || len(t.args.long) >= 4<<20 }

// argEncoder codes the arguments of calls. A call stores only how its values differ from those of the
// last call of its function and lane, which in a loop is next to nothing. A lane is a number below 16
// that the writer chooses, to keep apart the calls of one function that are unlike each other.
type argEncoder struct {
	stream
	// count is the number of integers in the stream.
	count int
	// last has the latest values by function and lane. They are empty where the chunk has had no such call.
	last [][]uint64
	// opened lists the elements of last that are not empty.
	opened []int
	long   []byte
}

// laneOf chooses a call's lane by its second value. Where kernel arguments are set, that is the argument's index.
func laneOf(values []uint64) int {
	if len(values) > 1 && values[1] < 1<<10 {
		return int(values[1] % lanes)
	}
	return 0
}

func (s *argEncoder) addLong(data []byte) {
	if len(data) > 0 {
		s.long = append(s.long, data...)
	}
}

func (s *argEncoder) add(function uint16, values []uint64) {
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
	s.count += 2
	for ; changed != 0; changed &= changed - 1 {
		i := bits.TrailingZeros64(changed)
		d := values[i] - last[i]
		last[i] += d
		s.count++
		s.put(int64(d))
	}
}

// addRepeats adds calls whose values are these, but for the last value, which is each of lasts in turn.
func (s *argEncoder) addRepeats(function uint16, values, lasts []uint64) {
	lane := laneOf(values)
	kept := &s.last[int(function)*lanes+lane][len(values)-1]
	mask := int64(1) << (len(values) - 1)
	for len(lasts) > 0 {
		// Most rows are three one-byte integers, or two, and this loop calls nothing.
		b, n := slices.Grow(s.b, 3*len(lasts)), len(s.b)
		last := *kept
		i := 0
		for ; i < len(lasts); i++ {
			row := (*[3]byte)(b[n : n+3 : n+3])
			if d := lasts[i] - last; d == 0 {
				row[0], row[1] = byte(lane), 0
				n += 2
			} else if d+32 < 160 && mask <= math.MaxInt8 {
				row[0], row[1] = byte(lane), byte(mask)
				row[2] = byte(d)
				n += 3
				last = lasts[i]
			} else {
				break
			}
		}
		s.count += n - len(s.b)
		s.b = b[:n]
		*kept = last
		lasts = lasts[i:]
		if len(lasts) > 0 {
			s.put(int64(lane))
			s.put(mask)
			s.put(int64(lasts[0] - last))
			s.count += 3
			*kept = lasts[0]
			lasts = lasts[1:]
		}
	}
}

// open gives a function and lane their first values, which are all 0.
func (s *argEncoder) open(key, width int) {
	if key >= len(s.last) {
		s.last = slices.Grow(s.last, key+1-len(s.last))[:key+1]
	}
	s.last[key] = append(s.last[key], make([]uint64, width)...)
	s.opened = append(s.opened, key)
}

// takeParts adds the parts args and data to e, and starts anew.
func (s *argEncoder) takeParts(e *encoder) {
	e.part("args", e.array(s.take(s.count)))
	if len(s.long) > 0 {
		e.bytes("data", s.long)
	}
	for _, key := range s.opened {
		s.last[key] = s.last[key][:0]
	}
	s.count = 0
	s.opened = s.opened[:0]
	s.long = s.long[:0]
}
