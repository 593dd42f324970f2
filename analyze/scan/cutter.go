package scan

import (
	"cmp"
	"container/heap"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"ptitrace/analyze"
	"ptitrace/format"
)

// An ordered scan sorts each chunk and takes it a piece at a time, always the
// piece that begins first. When it has taken enough rows, all that it has
// taken and that come before the next piece make a window. So the work for a
// row is the same whether two chunks overlap in time or thousands.
const (
	pieceRows = 256
	// A window has windowRows, or spanRows for each open piece if that is more.
	windowRows, spanRows = 4096, 16
)

var errCrowded = errors.New("too many events overlap in time to be put in order within 2 GiB: choose fewer with --rank or --process")

// position is a place in the order of rows: a Key, and then a chunk's turn.
type position struct {
	key  int64
	turn int
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.key, q.key), cmp.Compare(p.turn, q.turn))
}

var lastPosition = position{math.MaxInt64, math.MaxInt}

// cursor hands out the pieces of one chunk.
type cursor struct {
	// position is that of the next piece's first row.
	position
	job *job
	// Once it is loaded, rest is what is left of a whole chunk, and packed what is left of another.
	whole  *heldBatch
	rest   []int32
	packed []packedPiece
	head   Head
}

// piece is the rows of a cursor's piece that no window has had.
type piece struct {
	Span
	turn int
	// last is set if they are the last rows of this memory.
	last *heldBatch
}

// cutter cuts a query's rows into windows.
type cutter struct {
	*plan

	// waiting are the chunks that have not been begun. loaded tells of each, in that order, when it is ready.
	waiting []*cursor
	loaded  chan struct{}
	stopped chan struct{}
	begun   cursors
	open    []piece
	err     error

	wholeCount, packedSize atomic.Int64
	packedLimit            int64
	chunks, pieces         [format.KindMarks + 1]sync.Pool
	unpacker               packer
}

func newCutter(r *analyze.Run, q Query) *cutter {
	m := &cutter{plan: newPlan(r, q), packedLimit: mostPacked, loaded: make(chan struct{}), stopped: make(chan struct{})}
	m.sort(RunTimeOrder)
	for i := range m.jobs {
		j := &m.jobs[i]
		turn := int(j.kind)*len(m.jobs) + j.number
		m.waiting = append(m.waiting, &cursor{position: position{Key(j.from, 0), turn}, job: j})
	}
	go m.loadAhead(m.waiting)
	return m
}

// cut fills w with the next window, and reports whether there was one.
func (m *cutter) cut(w *Window) bool {
	w.Spans, w.spent = w.Spans[:0], w.spent[:0]
	for len(w.Spans) == 0 && len(m.waiting)+len(m.begun) > 0 {
		for wanted := max(windowRows, spanRows*len(m.open)); wanted > 0 && len(m.waiting)+len(m.begun) > 0; {
			if wanted -= m.step(); m.packedSize.Load() > m.packedLimit {
				m.err = errCrowded
				return false
			}
		}
		m.takeBefore(m.next(), w)
	}
	return len(w.Spans) > 0
}

// next is the position of the first row that is in no piece yet.
func (m *cutter) next() position {
	next := lastPosition
	if len(m.begun) > 0 {
		next = m.begun[0].position
	}
	if len(m.waiting) > 0 && m.waiting[0].compare(next) < 0 {
		next = m.waiting[0].position
	}
	return next
}

// step begins a chunk or opens a piece, whichever comes first. It returns the piece's rows.
func (m *cutter) step() int {
	if len(m.waiting) > 0 && m.waiting[0].position == m.next() {
		c := m.waiting[0]
		<-m.loaded
		if m.waiting = m.waiting[1:]; c.locate() {
			heap.Push(&m.begun, c)
		}
		return 0
	}
	c := m.begun[0]
	p := m.nextPiece(c)
	if m.open = append(m.open, p); c.locate() {
		heap.Fix(&m.begun, 0)
	} else {
		heap.Pop(&m.begun)
		*c = cursor{}
	}
	return len(p.Rows)
}

// locate moves a cursor to its next piece, and reports whether it has one.
func (c *cursor) locate() bool {
	switch {
	case len(c.rest) > 0:
		c.key = c.whole.keys[c.rest[0]]
	case len(c.packed) > 0:
		c.key = c.packed[0].key
	default:
		return false
	}
	return true
}

func (m *cutter) nextPiece(c *cursor) piece {
	if c.whole != nil {
		p := piece{Span: c.whole.Span, turn: c.turn}
		p.Rows = c.rest[:min(len(c.rest), pieceRows)]
		if c.rest = c.rest[len(p.Rows):]; len(c.rest) == 0 {
			p.last = c.whole
		}
		return p
	}
	s := reuse(&m.pieces[c.job.kind], c.job.kind)
	if s.fields == nil {
		s.fields = s.Batch.fields()
	}
	m.unpacker.unpack(s.Batch, s.fields, c.head, c.packed[0], m.run)
	m.packedSize.Add(-c.packed[0].size())
	c.packed[0], c.packed = packedPiece{}, c.packed[1:]
	s.Rows, s.keys = countUp(s.Rows, s.Batch.Len()), fillKeys(s.keys, s.Batch, m.query.CommandOrder)
	return piece{s.Span, c.turn, s}
}

// takeBefore moves the open rows that come before limit into w.
func (m *cutter) takeBefore(limit position, w *Window) {
	slices.SortStableFunc(m.open, func(a, b piece) int { return cmp.Compare(a.turn, b.turn) })
	still := m.open[:0]
	for _, p := range m.open {
		taken := p.Span
		taken.Rows = p.Rows[:p.before(limit)]
		if len(taken.Rows) > 0 {
			w.Spans = append(w.Spans, taken)
		}
		if p.Rows = p.Rows[len(taken.Rows):]; len(p.Rows) > 0 {
			still = append(still, p)
		} else if p.last != nil {
			w.spent = append(w.spent, p.last)
		}
	}
	m.open, w.Until = still, limit.key>>keyBits
}

// before counts the rows that come before limit.
func (p *piece) before(limit position) int {
	n, tie := 0, p.turn <= limit.turn
	for _, row := range p.Rows {
		if key := p.keys[row]; key > limit.key || key == limit.key && !tie {
			break
		}
		n++
	}
	return n
}

// cursors is a heap with the earliest on top.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].compare(h[j].position) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
