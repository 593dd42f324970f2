package calllog

import (
	"bufio"
	"slices"
)

// exit is the return of a call that has been entered.
type exit struct {
	moment
	line string
}

// running holds exits, in the order of their times, until those have come. It has one for each call in progress.
type running []exit

// hold puts an exit before those of its thread that have the same time, since they are of the calls around it.
func (r *running) hold(e exit) {
	at := slices.IndexFunc(*r, func(held exit) bool {
		return held.time > e.time || held.time == e.time && held.thread == e.thread
	})
	if at < 0 {
		at = len(*r)
	}
	*r = slices.Insert(*r, at, e)
}

// due reports whether any exit may have to come before a line of this time.
func (r *running) due(time int64) bool { return len(*r) > 0 && (*r)[0].time <= time }

// leaveBefore writes the exits that come before a line. Those of its very time
// wait, since under a coarse clock a call can begin as the one around it ends,
// unless the line shows that its thread has left them.
func (r *running) leaveBefore(out *bufio.Writer, next moment) {
	waiting := (*r)[:0]
	for _, e := range *r {
		if e.time < next.time || e.time == next.time && e.thread == next.thread && e.depth >= next.depth {
			out.WriteString(e.line)
		} else {
			waiting = append(waiting, e)
		}
	}
	*r = waiting
}
