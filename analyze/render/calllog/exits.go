package calllog

import (
	"bufio"
	"slices"
	"sort"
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
	all := *r
	at := sort.Search(len(all), func(i int) bool { return all[i].time >= e.time })
	for at < len(all) && all[at].time == e.time && all[at].thread != e.thread {
		at++
	}
	*r = slices.Insert(all, at, e)
}

// due reports whether any exit may have to come before a line of this time.
func (r *running) due(time int64) bool { return len(*r) > 0 && (*r)[0].time <= time }

// leaveBefore writes the exits that come before a line. Those of its very time
// wait, since under a coarse clock a call can begin as the one around it ends,
// unless the line shows that its thread has left them.
func (r *running) leaveBefore(out *bufio.Writer, next moment) {
	all := *r
	waiting := all[:0]
	written := 0
	for _, e := range all {
		if e.time > next.time {
			break
		}
		if e.time < next.time || e.thread == next.thread && e.depth >= next.depth {
			out.WriteString(e.line)
			written++
		} else {
			waiting = append(waiting, e)
		}
	}
	copy(all[written:], waiting)
	*r = all[written:]
}
