package calllog

// exit is the return of a call that has been entered.
type exit struct {
	time   int64
	thread uint32
	depth  uint8
	line   []byte
}

func (e *exit) before(other *exit) bool {
	return e.time < other.time || e.time == other.time && e.depth > other.depth
}

// exits is a heap with the earliest first. Unlike container/heap it allocates
// nothing: dropped elements stay behind its end, and their lines are used again.
type exits []exit

// due reports whether the first exit comes before a line. Under a coarse
// clock, a call can begin or end at the very time at which the one around it ends.
func (h exits) due(time int64, thread uint32, depth uint8) bool {
	return len(h) > 0 && (h[0].time < time || h[0].time == time && (h[0].thread != thread || h[0].depth >= depth))
}

// next adds an element at the end, to be filled.
func (h *exits) next() *exit {
	if n := len(*h); n < cap(*h) {
		*h = (*h)[:n+1]
	} else {
		*h = append(*h, exit{})
	}
	return &(*h)[len(*h)-1]
}

// take moves e into the heap, and leaves it a line to use again.
func (h *exits) take(e *exit) {
	last := h.next()
	*last, *e = *e, *last
	for all, i := *h, len(*h)-1; i > 0 && all[i].before(&all[(i-1)/2]); i = (i - 1) / 2 {
		all[i], all[(i-1)/2] = all[(i-1)/2], all[i]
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
