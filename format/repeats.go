package format

import (
	"encoding/binary"
	"math"
	"slices"
)

// This file codes many calls at once that are alike. The bytes are those that Append would give one by one.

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

// putCopies puts one value n times.
func (s *stream) putCopies(v int64, n int) {
	from := len(s.b)
	s.put(v)
	for end := from + n*(len(s.b)-from); len(s.b) != end; {
		s.b = append(s.b, s.b[from:]...)
		s.b = s.b[:min(len(s.b), end)]
	}
}

// putAll takes eight small integers at a time.
func (s *stream) putAll(all []int64) {
	for len(all) > 0 {
		b := slices.Grow(s.b, len(all))
		for ; len(all) >= 8; all = all[8:] {
			if uint64(all[0]|all[1]|all[2]|all[3]|all[4]|all[5]|all[6]|all[7]) > math.MaxInt8 {
				break
			}
			b = b[:len(b)+8]
			binary.LittleEndian.PutUint64(b[len(b)-8:],
				uint64(all[0]|all[1]<<8|all[2]<<16|all[3]<<24|all[4]<<32|all[5]<<40|all[6]<<48|all[7]<<56))
		}
		s.b = b
		for _, v := range all[:min(8, len(all))] {
			s.put(v)
		}
		all = all[min(8, len(all)):]
	}
}
