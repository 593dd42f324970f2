package explain

import (
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/model"
)

// inFlight follows the untimed commands. Each may be running from its enqueue until
// a wait, or the start of a later command of its in-order queue, shows that it has ended.
type inFlight struct {
	// queues is by the ID of a queue of the run, and active has those whose span has not been told in full.
	queues, active []*queue
	// tell is given the times in which untimed commands were in flight, up to the end.
	tell func(queue uint32, s span)
	end  int64
	// told is the latest end of those.
	told int64
}

type queue struct {
	*model.Queue
	// untimed is when its untimed commands may be running, if it is active.
	untimed span
	active  bool
	// The last of them was enqueued at lastEnqueue, on this one of the run's queues.
	lastEnqueue int64
	lastQueue   uint32
}

func newInFlight(run *analyze.Run, tell func(queue uint32, s span)) *inFlight {
	f := &inFlight{tell: tell}
	for id, q := range model.Queues(run) {
		if int(q.ID) == id {
			f.queues = append(f.queues, &queue{Queue: q})
		} else {
			f.queues = append(f.queues, f.queues[q.ID])
		}
	}
	return f
}

// begin starts a trace, of which the time up to end counts.
func (f *inFlight) begin(end int64) { f.end, f.told = end, 0 }

// add takes in an untimed command.
func (f *inFlight) add(c *model.Command) {
	q := f.queues[c.Queue]
	switch {
	case !q.active:
		f.active = append(f.active, q)
		q.untimed = c.Span
	case q.untimed.To < c.From || q.lastQueue != c.Queue:
		f.tellUpTo(q, c.From)
		q.untimed = c.Span
	case q.untimed.To == model.Never && q.InOrder:
		q.untimed.To = c.To
	default:
		q.untimed.To = max(q.untimed.To, c.To)
	}
	q.active = true
	q.lastEnqueue, q.lastQueue = c.From, c.Queue
}

// ended notes that the commands that were enqueued up to one time had ended by another.
func (q *queue) ended(upTo, by int64) {
	if q.active && upTo >= q.lastEnqueue {
		q.untimed.To = min(q.untimed.To, by)
	}
}

// busyAfter reports whether untimed commands may be running on the queue after a time.
func (q *queue) busyAfter(time int64) bool { return q.active && q.untimed.To > time }

// busyAfter reports whether they may be on any queue.
func (f *inFlight) busyAfter(time int64) bool {
	return slices.ContainsFunc(f.active, func(q *queue) bool { return q.busyAfter(time) })
}

func (f *inFlight) advance(horizon int64) {
	f.active = slices.DeleteFunc(f.active, func(q *queue) bool {
		f.tellUpTo(q, horizon)
		q.active = q.untimed.To > horizon
		return !q.active
	})
}

func (f *inFlight) tellUpTo(q *queue, horizon int64) {
	to := min(q.untimed.To, horizon, f.end)
	if to > q.untimed.From {
		f.tell(q.lastQueue, span{From: q.untimed.From, To: to})
		q.untimed.From = to
	}
	f.told = max(f.told, to)
}
