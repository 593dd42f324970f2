package drain

import (
	"ptitrace/format"
	"ptitrace/record/ring"
)

// The records of one call that sets a kernel argument of up to 8 bytes, in
// either API: ENTER with four arguments, SHORT and LEAVE.
const (
	setterParams, setterValues, setterWords = 4, 7, 10

	longestStreak = 256
)

type streakBatch struct {
	starts, durations [longestStreak]int64
	values            [longestStreak * setterValues]uint64
}

// streak is a faster way to the rows that enter, short and leave would give, for
// such calls when they follow each other and end alike: only calls that cheap
// can outrun the drain. It returns the words that it took, which may be 0.
func (w *worker) streak(t *thread, words []uint64) int {
	enter := ring.Header(words[0])
	if len(words) < 2*setterWords || words[setterWords] != words[0] || t.depth > 0 || t.hasItems || int(enter.B()) >= len(w.functions) {
		return 0
	}
	function, leave := &w.functions[enter.B()], ring.Header(words[8])
	if len(function.Params) != setterParams || function.Values() != setterValues || leave.Kind() != ring.RecordLeave {
		return 0
	}

	b, clock, n := &w.batch, w.clock, 0
	for ; n < longestStreak && len(words) >= setterWords; words, n = words[setterWords:], n+1 {
		call := (*[setterWords]uint64)(words)
		short := ring.Header(call[6])
		if call[0] != uint64(enter) || call[8] != uint64(leave) ||
			uint32(short) != ring.RecordShort|(setterParams+1)<<8 || short.C() > format.ShortData {
			break
		}
		v := (*[setterValues]uint64)(b.values[n*setterValues:])
		v[0], v[1], v[2], v[3], v[5], v[6] = call[2], call[3], call[4], call[5], uint64(short.C())+1, call[7]
		start := clock.at(call[1])
		b.starts[n], b.durations[n] = start, max(clock.at(call[9])-start, 0)
	}
	if n > 0 {
		c := format.Call{
			Thread: t.Thread, Kernel: enter.C(), Function: enter.B(),
			Backend: format.Backend(leave.A()), Status: int32(leave.C()),
		}
		w.calls.AppendAlike(&c, b.starts[:n], b.durations[:n], b.values[:n*setterValues])
		w.writeIfFull()
	}
	return n * setterWords
}
