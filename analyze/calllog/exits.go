package calllog

// exit is the return of a call that has been entered.
type exit struct {
	time   int64
	thread uint32
	depth  uint8
	line   []byte
}

// precedes reports whether the exit comes before a call's entry. Under a coarse
// clock, a call can begin at the very time at which the one around it ends.
func (e *exit) precedes(start int64, thread uint32, depth uint8) bool {
	return e.time < start || e.time == start && (e.thread != thread || e.depth >= depth)
}

func (e *exit) before(other *exit) bool {
	return e.time < other.time || e.time == other.time && e.depth > other.depth
}

// exits is a heap with the earliest first. Unlike container/heap it allocates
// nothing: dropped elements stay behind its end, and their lines are used again.
type exits []exit

// next adds an element, to be filled before settleLast.
func (h *exits) next() *exit {
	if n := len(*h); n < cap(*h) {
		*h = (*h)[:n+1]
	} else {
		*h = append(*h, exit{})
	}
	return &(*h)[len(*h)-1]
}

func (h exits) settleLast() {
	for i := len(h) - 1; i > 0 && h[i].before(&h[(i-1)/2]); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
}

func (h *exits) dropFirst() {
	all, n := *h, len(*h)-1
	if *h = all[:n]; n == 0 {
		return
	}
	all[0], all[n] = all[n], all[0]
	for i, child := 0, 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && all[child+1].before(&all[child]) {
			child++
		}
		if !all[child].before(&all[i]) {
			return
		}
		all[i], all[child] = all[child], all[i]
	}
}
