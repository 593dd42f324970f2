package drain

import (
	"cmp"
	"slices"
	"sync"

	"ptitrace/format"
	"ptitrace/record/ring"
)

// joiner makes one row of a command's two records. They may come from
// different threads, and so be read in either order.
type joiner struct {
	out *output

	mu      sync.Mutex
	waiting map[int64]*halfCommand
	spare   []*halfCommand
	table   format.CommandEncoder
	placer  placer
}

type halfCommand struct {
	format.Command
	process           uint32
	enqueued, stamped bool
	raw               rawStamps // of a Level Zero command
}

func (j *joiner) half(t *thread, id int64) *halfCommand {
	c := j.waiting[id]
	if c != nil {
		return c
	}
	if n := len(j.spare); n > 0 {
		c, j.spare = j.spare[n-1], j.spare[:n-1]
	} else {
		c = &halfCommand{}
	}
	*c = halfCommand{process: t.Process}
	c.ID, c.Outcome = id, format.Pending
	j.waiting[id] = c
	return c
}

func (j *joiner) enqueued(t *thread, h ring.Header, v []uint64, clock line) {
	j.mu.Lock()
	defer j.mu.Unlock()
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
}

func (j *joiner) stamped(t *thread, h ring.Header, v []uint64, clock line) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := j.half(t, int64(v[0]))
	c.Outcome, c.Seen = format.Outcome(h.A()), clock.at(v[1])
	c.Queued, c.Submit, c.Start, c.End = int64(v[2]), int64(v[3]), int64(v[4]), int64(v[5])
	if c.stamped = true; c.enqueued {
		j.add(c)
	}
}

func (j *joiner) add(c *halfCommand) {
	delete(j.waiting, c.ID)
	j.spare = append(j.spare, c)
	if c.enqueued {
		if c.raw.device != 0 {
			j.placer.place(&c.Command, &c.raw)
		}
		j.table.Append(&c.Command)
		j.out.writeIfFull(&j.table)
	}
}

// abandon writes the commands of ended processes as pending, and reports whether there were any.
func (j *joiner) abandon(ended map[uint32]bool) bool {
	var left []*halfCommand
	for _, c := range j.waiting {
		if ended[c.process] {
			left = append(left, c)
		}
	}
	slices.SortFunc(left, func(a, b *halfCommand) int { return cmp.Compare(a.Enqueue, b.Enqueue) })
	for _, c := range left {
		j.add(c)
	}
	return len(left) > 0
}
