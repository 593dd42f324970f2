package analyze

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"sort"
	"sync"

	"ptitrace/format"
)

// CommandOrder is the time by which Run.Ordered places a command. An untimed
// command always goes by its enqueue.
type CommandOrder uint8

// The orders. The last two need Stamps.
const (
	ByEnqueue CommandOrder = iota
	ByStart
	ByEnd
)

const (
	// heldRows is about how many rows an ordered scan holds. When more chunks
	// overlap in time than fit, it holds a piece of each and decodes it again for the next.
	heldRows = 1 << 20
	minPiece = 128
)

// Ordered passes rows from to to-1 of batch after batch to yield, so that all
// rows of all traces come in time order. Calls and marks go by their start. At
// equal times calls come before other tables, and with Nesting an outer call
// before those inside it. The Time column is always filled. Memory is bounded, and the
// first rows come at once. yield may return ErrStop.
func (r *Run) Ordered(q Query, yield func(b Batch, from, to int) error) error {
	m := &merger{plan: r.plan(q), query: q, loader: loader{run: r}}
	slices.SortStableFunc(m.jobs, func(a, b job) int { return cmp.Compare(a.from, b.from) })
	m.piece = max(minPiece, heldRows/max(1, mostOverlapping(m.jobs)))

	// The next chunks are decoded while the rows of these are being used.
	ready, stop := make(chan *cursor, 2), make(chan struct{})
	go func() {
		defer close(ready)
		l := loader{run: r}
		for i := range m.jobs {
			c := &cursor{job: &m.jobs[i], order: i}
			m.fill(&l, c)
			select {
			case ready <- c:
			case <-stop:
				return
			}
		}
	}()
	err := m.merge(ready, yield)
	close(stop)
	for range ready { // waits for the decoding to end
	}
	return m.finish(err)
}

// mostOverlapping is the most jobs whose times overlap. They must be sorted by from.
func mostOverlapping(jobs []job) int {
	ends := make([]int64, len(jobs))
	for i, j := range jobs {
		ends[i] = j.to
	}
	slices.Sort(ends)
	most, ended := 0, 0
	for i, j := range jobs {
		for ended < i && ends[ended] < j.from {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

// cursor walks the rows of one chunk in time order, a piece at a time.
type cursor struct {
	job   *job
	order int
	*piece
	// at is the next row of the piece. taken counts the chunk's rows up to the piece's end.
	at, taken int
	more      bool
}

type piece struct {
	batch Batch
	times []int64
}

type merger struct {
	*plan
	query  Query
	piece  int
	loader loader
	open   cursors
	spare  [format.KindMarks + 1]sync.Pool
}

func (m *merger) merge(ready <-chan *cursor, yield func(Batch, int, int) error) error {
	for waiting := m.jobs; len(waiting)+len(m.open) > 0; {
		if len(waiting) > 0 && (len(m.open) == 0 || waiting[0].from <= m.open[0].next()) {
			if c := <-ready; c.piece != nil {
				heap.Push(&m.open, c)
			}
			m.advance(&waiting[0])
			waiting = waiting[1:]
			continue
		}
		// The first cursor may go on until another's turn, or until a chunk that is not yet open begins.
		c, limit := m.open[0], int64(math.MaxInt64)
		if len(waiting) > 0 {
			limit = waiting[0].from - 1
		}
		for _, other := range m.open[1:min(3, len(m.open))] {
			if c.winsTies(other) {
				limit = min(limit, other.next())
			} else {
				limit = min(limit, other.next()-1)
			}
		}
		from := c.at
		for c.at++; c.at < len(c.times) && c.times[c.at] <= limit; {
			c.at++
		}
		if err := yield(c.batch, from, c.at); err != nil {
			return err
		}
		if c.at == len(c.times) {
			m.spare[c.job.kind].Put(c.piece)
			if c.piece = nil; c.more {
				m.fill(&m.loader, c)
			}
		}
		if c.piece == nil {
			heap.Pop(&m.open)
		} else if len(m.open) > 1 {
			heap.Fix(&m.open, 0)
		}
	}
	return nil
}

// fill gives c its next piece, if there is one.
func (m *merger) fill(l *loader, c *cursor) {
	kind := c.job.kind
	columns := m.query.columns(kind) | Time
	if kind == format.KindCommands && m.query.CommandOrder != ByEnqueue {
		columns |= Stamps
	}
	b, rows := l.load(m.plan, c.job, columns)
	if b == nil {
		return
	}
	times := l.orderTimes(b, m.query.CommandOrder)
	p, _ := m.spare[kind].Get().(*piece)
	if p == nil {
		p = &piece{batch: newBatch(kind)}
	}
	c.piece, c.at = p, 0
	// The loader's batch has room for a whole chunk, so it is handed over only if whole chunks may be held.
	if rows == nil && max(len(times), format.ChunkRows) <= m.piece && ascends(times) {
		p.batch, l.decoded[kind] = b, p.batch
		p.times = append(p.times[:0], times...)
		return
	}
	if rows == nil {
		rows = l.allRows(b.Len())
	}
	rows = l.sorter.Sort(rows, times)
	if calls, ok := b.(*Calls); ok && columns&Nesting != 0 {
		outerFirst(rows, calls)
	}
	rows = rows[min(c.taken, len(rows)):]
	c.more, rows = len(rows) > m.piece, rows[:min(len(rows), m.piece)]
	if c.taken += len(rows); len(rows) == 0 {
		c.piece = nil
		return
	}
	take(p.batch, b, rows)
	slice[int64]{&p.times}.take(slice[int64]{&times}, rows)
}

// ascends reports whether each time is greater than the one before.
func ascends(times []int64) bool {
	for i := 1; i < len(times); i++ {
		if times[i] <= times[i-1] {
			return false
		}
	}
	return true
}

// outerFirst puts the outermost first among sorted calls that start together. Only
// a coarse clock gives a call and one inside it the same start.
func outerFirst(rows []int32, b *Calls) {
	for i := 1; i < len(rows); i++ {
		if b.Start[rows[i]] != b.Start[rows[i-1]] {
			continue
		}
		tied := rows[i-1:]
		tied = tied[:sort.Search(len(tied), func(k int) bool { return b.Start[tied[k]] != b.Start[tied[0]] })]
		slices.SortStableFunc(tied, func(x, y int32) int { return cmp.Compare(b.Depth[x], b.Depth[y]) })
		i += len(tied) - 2
	}
}

// orderTimes returns the time by which each row is placed. None is before the
// Time column, on which the opening of chunks depends.
func (l *loader) orderTimes(b Batch, order CommandOrder) []int64 {
	commands, ok := b.(*Commands)
	if !ok || order == ByEnqueue {
		return b.keys().time
	}
	stamps := commands.Start
	if order == ByEnd {
		stamps = commands.End
	}
	l.times = resize(l.times, len(stamps))
	for i, stamp := range stamps {
		l.times[i] = max(stamp, commands.Enqueue[i])
	}
	return l.times
}

func (c *cursor) next() int64 { return c.times[c.at] }

func (c *cursor) winsTies(other *cursor) bool {
	return cmp.Or(cmp.Compare(c.job.kind, other.job.kind), cmp.Compare(c.order, other.order)) < 0
}

// cursors is a heap with the earliest next row on top.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursors) Less(i, j int) bool {
	a, b := h[i].next(), h[j].next()
	return a < b || a == b && h[i].winsTies(h[j])
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// Sorter is a stable merge sort of row numbers that makes use of the stretches
// already in order: a chunk is made of a few from each thread.
type Sorter struct {
	spare  []int32
	bounds []int
}

// Sort returns the rows in order of their times, in its own memory or theirs.
func (s *Sorter) Sort(rows []int32, times []int64) []int32 {
	bounds := append(s.bounds[:0], 0)
	for i := 1; i < len(rows); i++ {
		if times[rows[i]] < times[rows[i-1]] {
			bounds = append(bounds, i)
		}
	}
	bounds = append(bounds, len(rows))
	s.bounds, s.spare = bounds, resize(s.spare, len(rows))
	for into := s.spare; len(bounds) > 2; rows, into = into, rows {
		n := 1
		for i := 0; i+1 < len(bounds); i += 2 {
			from, middle, to := bounds[i], bounds[i+1], bounds[min(i+2, len(bounds)-1)]
			mergeRows(into[from:to], rows[from:middle], rows[middle:to], times)
			bounds[n], n = to, n+1
		}
		bounds = bounds[:n]
	}
	return rows
}

func mergeRows(into, a, b []int32, times []int64) {
	for len(a) > 0 && len(b) > 0 {
		if times[b[0]] < times[a[0]] {
			into[0], b = b[0], b[1:]
		} else {
			into[0], a = a[0], a[1:]
		}
		into = into[1:]
	}
	copy(into[copy(into, a):], b)
}
