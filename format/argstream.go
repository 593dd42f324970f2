package format

import "math/bits"

// argStream codes the arguments of calls. A call stores only how it differs from
// the last one of its function and lane, which in a loop is next to nothing.
type argStream struct {
	stream
	count int
	// lastAt is, by function and lane, 1 + the index in last of those values.
	lastAt []int32
	last   []uint64
}

func (s *argStream) add(function uint16, values []uint64) {
	// Where kernel arguments are set, the second value is the index: each gets a lane of its own.
	lane := 0
	if len(values) > 1 && values[1] < 1<<10 {
		lane = int(values[1] % lanes)
	}
	key := int(function)*lanes + lane
	if key >= len(s.lastAt) || s.lastAt[key] == 0 {
		s.openLane(key, len(values))
	}
	last := s.last[s.lastAt[key]-1:][:len(values)]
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
		v := values[i]
		s.put(int64(v - last[i]))
		last[i] = v
		s.count++
	}
}

func (s *argStream) openLane(key, width int) {
	if key >= len(s.lastAt) {
		s.lastAt = append(s.lastAt, make([]int32, key+1-len(s.lastAt))...)
	}
	s.lastAt[key] = int32(len(s.last) + 1)
	s.last = append(s.last, make([]uint64, width)...)
}

func (e *encoder) args(name string, s *argStream) {
	e.array(name, &s.stream, s.count)
	clear(s.lastAt)
	s.count, s.last = 0, s.last[:0]
}
