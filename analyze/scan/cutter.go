package scan

import (
	"cmp"
	"container/heap"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"ptitrace/analyze"
)

// An ordered scan works in three units:
//
//   - Each chunk is sorted by itself, and a cursor goes through it.
//   - A piece is the next few hundred rows of one cursor. The cutter always opens the piece that begins first.
//   - A window is all the rows of open pieces that come before the first piece that is not yet open.
//     No later row can come before them, so a window can be sorted without looking at any other.
//
// So the work for a row is the same whether two chunks overlap in time or thousands.
const (
	pieceRows = 256
	// For each window the cutter opens windowRows more rows, or spanRows for each open piece if that is more.
	windowRows, spanRows = 4096, 16
)

var errCrowded = errors.New(
	"too many events overlap in time to be put in order within 2 GiB: choose fewer with --rank or --process")

// position is a place in the order of rows.
type position struct {
	// key is a row's Key.
	key int64
	// tieBreak numbers the chunks by table, then by trace, then in file order. It orders rows of equal key.
	tieBreak int
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.key, q.key), cmp.Compare(p.tieBreak, q.tieBreak))
}

var lastPosition = position{math.MaxInt64, math.MaxInt}

// cursor hands out the pieces of one chunk. Once it is loaded, the chunk is either whole or packed.
type cursor struct {
	// position is that of the next piece's first row.
	position
	job *job

	// whole is the chunk as it was decoded, and rest is its rows that are in no piece yet.
	whole *heldBatch
	rest  []int32

	// packed is the pieces that are left, and head is that of the batch that they were made from.
	packed []packedPiece
	head   Head
}

// piece is an open piece. Its Rows are those that no window has taken yet.
type piece struct {
	Span
	tieBreak int
	// lastOf is the batch that can be reused once these rows are done with, if there is one.
	lastOf *heldBatch
}

// cutter cuts a query's rows into windows. One goroutine at a time may call cut, while others load chunks.
type cutter struct {
	*plan

	// waiting is the chunks that have not been begun, the earliest first.
	waiting []*cursor
	// loaded receives a value for each of them, in that order, when it is ready. Closing stopped ends the loading.
	loaded, stopped chan struct{}
	begun           cursorHeap
	open            []piece
	unpacker        packer
	err             error

	// These count the chunks that are held whole, and the bytes of those that are packed.
	wholeCount, packedSize atomic.Int64
	packedLimit            int64
	spares                 map[*Table]*spareBatches
}

func newCutter(r *analyze.Run, q Query) *cutter {
	m := &cutter{
		plan: newPlan(r, q), packedLimit: mostPacked, spares: map[*Table]*spareBatches{},
		loaded: make(chan struct{}), stopped: make(chan struct{}),
	}
	for _, t := range Tables {
		m.spares[t] = new(spareBatches)
	}
	m.sort(RunTimeOrder)
	for i := range m.jobs {
		j := &m.jobs[i]
		first := position{key: Key(j.from, 0), tieBreak: int(j.table.Kind)*len(m.jobs) + j.number}
		m.waiting = append(m.waiting, &cursor{position: first, job: j})
	}
	go m.loadAhead(m.waiting)
	return m
}

// cut fills w with the next window, and reports whether there was one.
func (m *cutter) cut(w *Window) bool {
	w.Spans, w.spent = w.Spans[:0], w.spent[:0]
	for len(w.Spans) == 0 && m.hasUnopened() {
		wanted := max(windowRows, spanRows*len(m.open))
		for wanted > 0 && m.hasUnopened() {
			if len(m.waiting) > 0 && m.waiting[0].position == m.firstUnopened() {
				m.beginChunk()
			} else {
				wanted -= m.openPiece()
			}
			if m.packedSize.Load() > m.packedLimit {
				m.err = errCrowded
				return false
			}
		}
		m.takeBefore(m.firstUnopened(), w)
	}
	return len(w.Spans) > 0
}

func (m *cutter) hasUnopened() bool { return len(m.waiting)+len(m.begun) > 0 }

// firstUnopened is the position before which every row is in a piece that has been opened.
func (m *cutter) firstUnopened() position {
	first := lastPosition
	if len(m.begun) > 0 {
		first = m.begun[0].position
	}
	if len(m.waiting) > 0 && m.waiting[0].compare(first) < 0 {
		first = m.waiting[0].position
	}
	return first
}

// beginChunk waits for the earliest waiting chunk to be loaded, and adds it to those begun if it has rows.
func (m *cutter) beginChunk() {
	c := m.waiting[0]
	m.waiting = m.waiting[1:]
	<-m.loaded
	if c.locate() {
		heap.Push(&m.begun, c)
	}
}

// openPiece opens the earliest piece of the chunks that are begun, and returns its number of rows.
func (m *cutter) openPiece() int {
	c := m.begun[0]
	p := m.nextPiece(c)
	m.open = append(m.open, p)
	if c.locate() {
		heap.Fix(&m.begun, 0)
	} else {
		heap.Pop(&m.begun)
		*c = cursor{} // lets go of the chunk's memory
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
		p := piece{Span: c.whole.Span, tieBreak: c.tieBreak}
		p.Rows = c.rest[:min(len(c.rest), pieceRows)]
		c.rest = c.rest[len(p.Rows):]
		if len(c.rest) == 0 {
			p.lastOf = c.whole
		}
		return p
	}
	packed := c.packed[0]
	c.packed[0] = packedPiece{} // lets go of the piece's memory
	c.packed = c.packed[1:]
	m.packedSize.Add(-packed.size())

	held := reuse(&m.spares[c.job.table].pieces, c.job.table)
	m.unpacker.unpack(held.Batch, c.head, packed)
	held.Rows = countUp(held.Rows, held.Batch.Len())
	held.keys = fillKeys(held.keys, held.Batch, m.query.CommandOrder)
	return piece{Span: held.Span, tieBreak: c.tieBreak, lastOf: held}
}

// takeBefore moves the open rows that come before limit into w.
func (m *cutter) takeBefore(limit position, w *Window) {
	slices.SortStableFunc(m.open, func(a, b piece) int { return cmp.Compare(a.tieBreak, b.tieBreak) })
	stillOpen := m.open[:0]
	for _, p := range m.open {
		n := p.rowsBefore(limit)
		if n > 0 {
			w.Spans = append(w.Spans, Span{Batch: p.Batch, Rows: p.Rows[:n], keys: p.keys})
		}
		p.Rows = p.Rows[n:]
		if len(p.Rows) > 0 {
			stillOpen = append(stillOpen, p)
		} else if p.lastOf != nil {
			w.spent = append(w.spent, p.lastOf)
		}
	}
	m.open = stillOpen
	w.Until = limit.key >> depthBits
}

// rowsBefore counts the rows that come before limit.
func (p *piece) rowsBefore(limit position) int {
	winsTies := p.tieBreak <= limit.tieBreak
	for n, row := range p.Rows {
		if key := p.keys[row]; key > limit.key || key == limit.key && !winsTies {
			return n
		}
	}
	return len(p.Rows)
}

// cursorHeap has the earliest cursor on top.
type cursorHeap []*cursor

func (h cursorHeap) Len() int           { return len(h) }
func (h cursorHeap) Less(i, j int) bool { return h[i].compare(h[j].position) < 0 }
func (h cursorHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
