package drain

import (
	"math"

	"ptitrace/format"
	"ptitrace/record/ring"
)

// Most calls are whole: nothing comes between their ENTER and their RETURN. They need no
// frame, and their values are coded where they lie. One with count values is these words:
//
//	0 ENTER, 1 start, 2 values (RETURN stands for the result), count+2 LEAVE, count+3 end, perhaps a command
//
// Whatever is not plainly that is left to calls.go, which gives the same rows.

// wholeCalls reads whole calls from words[at] on, and returns where they end.
func (w *worker) wholeCalls(t *thread, words []uint64, at int) int {
	if t.depth > 0 || t.hasItems {
		return at
	}
	c := format.Call{Thread: t.Thread}
	for w.calls.Len() < w.out.rows && at+len(view{}) <= cap(words) {
		v := (*view)(words[at : at+len(view{}) : at+len(view{})])
		enter := ring.Header(v[0])
		if enter.Kind() != ring.RecordEnter || int(enter.B()) >= len(w.shapes) {
			break
		}
		s := w.shapes[enter.B()]
		params, count := int(s.params), int(s.count)
		leave := ring.Header(v[2+count])
		next := at + 3 + count + int(leave.B())
		if next > len(words) || v[2+params] != ring.RecordReturn || leave.Kind() != ring.RecordLeave || leave.B() == 0 {
			break
		}
		for i := params + 1; i < count; i += 2 {
			if v[2+i] > format.ShortData+1 {
				return at
			}
		}
		c.Function, c.Kernel, c.Backend, c.Status, c.Command = enter.B(), enter.C(), format.Backend(leave.A()), int32(leave.C()), 0
		if leave.B() > 1 {
			c.Command = int64(v[4+count])
		}
		start := w.clock.at(v[1])
		c.Start, c.Duration = start, max(w.clock.at(v[3+count])-start, 0)
		t.last, at = point{v[1], start}, next
		w.calls.Append(&c, v[2:2+count], nil)
		// A glance at the next call: the same function, with the same second value?
		if leave.B() == 1 && count <= longestRepeated && v[4+count] == v[0] && v[7+count] == v[3] {
			at = w.repeats(t, words, at, s)
		}
	}
	return at
}

// repeats is a quicker wholeCalls, for those that differ from the one that ends at words[at] only in their
// times and their last short data. The fastest calls of all are such: those of a loop that polls, or that sets one argument.
func (w *worker) repeats(t *thread, words []uint64, at int, s shape) int {
	count, size := int(s.count), int(s.count)+4
	first := words[at-size : at]
	for {
		room := min(len(w.batch.Last), w.out.rows-w.calls.Len(), min(len(words)-at, max(0, cap(words)-at-len(view{})))/size)
		n := alike(words[at-size:cap(words)], s, room)
		if n == 0 {
			return at
		}
		w.clock.readRepeats(&w.batch, words[at:at+n*size], size)
		at += n * size
		t.last = point{words[at-size+1], w.batch.Start[n-1]}
		w.calls.AppendRepeats(ring.Header(first[0]).B(), first[2:2+count], &w.batch, n)
	}
}

// longestRepeated is the most values that a call may have for its repeats to be looked for.
const longestRepeated = 8

// alike counts the calls, up to most, that repeat the first in words.
func alike(words []uint64, s shape, most int) (n int) {
	// The headers and values, and which of them must be the same.
	first, size := *(*[longestRepeated + 3]uint64)(words), int(s.count)+4
	var fixed [len(first)]uint64
	for i := range size - 1 {
		fixed[i] = math.MaxUint64
	}
	if s.count > s.params+1 {
		fixed[size-3] = 0
	}
	for at := size; n < most; n, at = n+1, at+size {
		v := (*[len(first)]uint64)(words[at : at+len(first) : at+len(first)])
		if (v[0]^first[0])|(v[2]^first[2])|(v[3]^first[3])|(v[4]^first[4])&fixed[4]|(v[5]^first[5])&fixed[5]|(v[6]^first[6])&fixed[6]|
			(v[7]^first[7])&fixed[7]|(v[8]^first[8])&fixed[8]|(v[9]^first[9])&fixed[9]|(v[10]^first[10])&fixed[10] != 0 {
			break
		}
	}
	return n
}

// readRepeats takes apart calls of size words each.
func (l line) readRepeats(r *format.Repeats, words []uint64, size int) {
	for i, at := 0, 0; at < len(words) && i < len(r.Start); i, at = i+1, at+size {
		start := l.at(words[at+1])
		r.Start[i], r.Duration[i], r.Last[i] = start, max(l.at(words[at+size-1])-start, 0), words[at+size-3]
	}
}

// A view begins at an ENTER. It is so long that no index that is made from a shape needs checking.
type view [264]uint64
