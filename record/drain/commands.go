package drain

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"ptitrace/format"
	"ptitrace/record/ring"
)

// joiner makes one row of a command's two records. They may come from
// different threads, and so be read in either order.
type joiner struct {
	out *output

	mu sync.Mutex
	// IDs are close to consecutive, so the commands that wait for their other record are in
	// recent, by ID. One that still waits when its place is wanted again moves to old.
	recent  [1 << 12]*halfCommand
	old     map[int64]*halfCommand
	waiting int
	spare   []*halfCommand

	table  format.CommandEncoder
	placer placer
}

func newJoiner(out *output) *joiner {
	return &joiner{out: out, old: map[int64]*halfCommand{}, placer: newPlacer(out)}
}

type halfCommand struct {
	format.Command
	process           uint32
	enqueued, stamped bool
	// byTimer is set for a Level Zero command, which has raw in place of its stamps.
	byTimer bool
	raw     rawStamps
}

func (j *joiner) home(id int64) **halfCommand { return &j.recent[uint64(id)%uint64(len(j.recent))] }

// half returns what is known of a command so far.
func (j *joiner) half(t *thread, id int64) *halfCommand {
	home := j.home(id)
	if c := *home; c != nil && c.ID == id {
		return c
	}
	if len(j.old) > 0 && j.old[id] != nil {
		return j.old[id]
	}
	if c := *home; c != nil {
		j.old[c.ID] = c
	}
	if n := len(j.spare); n > 0 {
		*home, j.spare = j.spare[n-1], j.spare[:n-1]
	} else {
		*home = &halfCommand{}
	}
	c := *home
	c.ID, c.Outcome, c.process, c.enqueued, c.stamped, c.byTimer = id, format.Pending, t.Process, false, false, false
	c.Seen, c.Queued, c.Submit, c.Start, c.End = 0, 0, 0, 0, 0
	j.waiting++
	return c
}

// enqueued reads a COMMAND.
func (j *joiner) enqueued(t *thread, h ring.Header, v *[ring.CommandWords]uint64, clock line) {
	j.mu.Lock()
	c := j.half(t, int64(v[0]))
	c.Thread, c.Function, c.Kernel = t.Thread, h.B(), h.C()
	c.Enqueue, c.Enqueued = t.timeOf(v[1], clock), clock.at(v[2])
	c.Queue, c.SIMD, c.Flags, c.Bytes = uint32(v[3]), uint32(v[4]), format.CommandFlags(v[5]), int64(v[6])
	c.Direction = format.Direction(v[5] >> 8)
	for d := range 3 {
		c.Global[d], c.Local[d] = int64(v[7+d]), int64(v[10+d])
	}
	if outcome := format.Outcome(h.A()); outcome != format.Pending {
		c.Outcome, c.stamped = outcome, true
	}
	if c.enqueued = true; c.stamped {
		j.add(c)
	}
	j.mu.Unlock()
}

// stamped reads a STAMPS.
func (j *joiner) stamped(t *thread, h ring.Header, v *[ring.StampsWords]uint64, clock line) {
	j.mu.Lock()
	c := j.half(t, int64(v[0]))
	c.Outcome, c.Seen = format.Outcome(h.A()), clock.at(v[1])
	c.Queued, c.Submit, c.Start, c.End = int64(v[2]), int64(v[3]), int64(v[4]), int64(v[5])
	if c.stamped = true; c.enqueued {
		j.add(c)
	}
	j.mu.Unlock()
}

// add stops waiting for a command, and writes it unless only its stamps ever came.
func (j *joiner) add(c *halfCommand) {
	if home := j.home(c.ID); *home == c {
		*home = nil
	} else {
		delete(j.old, c.ID)
	}
	j.spare, j.waiting = append(j.spare, c), j.waiting-1
	if !c.enqueued {
		return
	}
	if c.byTimer {
		j.placer.place(&c.Command, &c.raw)
	}
	j.table.Append(&c.Command)
	j.out.writeIfFull(&j.table)
}

// abandon writes the commands of ended processes as pending, and reports whether there were any.
func (j *joiner) abandon(ended map[uint32]bool) bool {
	if j.waiting == 0 {
		return false
	}
	left := slices.DeleteFunc(append(slices.Collect(maps.Values(j.old)), j.recent[:]...),
		func(c *halfCommand) bool { return c == nil || !ended[c.process] })
	slices.SortFunc(left, func(a, b *halfCommand) int { return cmp.Or(cmp.Compare(a.Enqueue, b.Enqueue), cmp.Compare(a.ID, b.ID)) })
	for _, c := range left {
		j.add(c)
	}
	return len(left) > 0
}
