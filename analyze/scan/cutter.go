package scan

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync/atomic"
)

// Windows come about in two steps. An InOrder scan sorts each chunk by itself, and makes a cursor of it (cursor.go).
// The cutter then looks ahead in the cursors, a step at a time and always in the one that is furthest behind. A window
// is the rows that come before all that it has not seen, so it can be sorted without looking at any other.
const (
	stepRows = 256
	// For each window the cutter looks at windowRows more rows, or spanRows for each open cursor if that is more.
	windowRows, spanRows = 4096, 16
	// mostHeld is the limit in bytes on the rows that wait for their windows. It allows thousands of busy ranks.
	mostHeld = 2 << 30
)

var errCrowded = errors.New(
	"too many events overlap in time to be put in order within 2 GiB: choose fewer with --rank or --process")

// cutter cuts a query's rows into windows. One goroutine at a time may call cut, while others load chunks.
type cutter struct {
	*plan
	// loaded receives the chunks, the earliest first. Closing stopped ends the loading.
	loaded  chan loadedChunk
	stopped chan struct{}
	// horizon is the least Key that a chunk which has not been received can have, or Never.
	horizon int64
	// open has the cursors that have rows left, in the order of Window.Spans.
	open []*cursor
	// loader and refilling make the further parts of chunks.
	loader    loader
	refilling cursorStage
	err       error

	// held counts the bytes of all cursors. Chunks are held whole up to wholeLimit, and past limit the scan fails.
	held              atomic.Int64
	wholeLimit, limit int64
	spare             map[*Table]*spareParts
}

// loadedChunk has no cursor if the chunk has no rows to give.
type loadedChunk struct {
	cursor  *cursor
	horizon int64
}

func newCutter(p *plan) *cutter {
	m := &cutter{
		plan: p, loaded: make(chan loadedChunk), stopped: make(chan struct{}), horizon: math.MinInt64,
		wholeLimit: mostWhole, limit: mostHeld, spare: map[*Table]*spareParts{},
	}
	m.refilling.cutter = m
	p.listsRows = true
	for _, t := range Tables {
		m.spare[t] = new(spareParts)
		if asked := t.asked(&p.query); *asked != 0 {
			*asked |= Time
		}
	}
	if p.query.CommandOrder == ByStart {
		p.query.Commands |= Stamps
	}
	return m
}

// cut fills w with the next window, and reports whether there was one.
func (m *cutter) cut(w *Window) bool {
	m.lookAhead(max(windowRows, spanRows*len(m.open)))
	if m.err != nil {
		return false
	}
	first, limit := m.firstUnseen()
	*w = Window{Spans: w.Spans[:0], Until: limit >> depthBits}
	// Rows that have the limit as their key come before that row only in its own cursor and in earlier ones.
	winsTies := first != nil
	for _, c := range m.open {
		if span := c.takeBefore(limit, winsTies); len(span.Rows) > 0 {
			w.Spans = append(w.Spans, span)
		}
		winsTies = winsTies && c != first
		if len(c.Rows) == 0 {
			w.spent = append(w.spent, c.part)
			m.refill(c)
		}
	}
	m.open = slices.DeleteFunc(m.open, func(c *cursor) bool { return len(c.Rows) == 0 })
	return len(w.Spans) > 0
}

// lookAhead sees so many more rows. It stops early at the end of the scan, or where a cursor must be refilled.
func (m *cutter) lookAhead(wanted int) {
	for wanted > 0 && m.err == nil {
		switch c, key := m.firstUnseen(); {
		case c == nil && key != Never:
			m.receive()
		case c == nil || c.seen == len(c.Rows):
			return
		default:
			step := min(stepRows, len(c.Rows)-c.seen)
			c.seen += step
			wanted -= step
		}
	}
}

// firstUnseen returns the least key that an unseen row can have, and that row's cursor unless it is yet to come.
func (m *cutter) firstUnseen() (first *cursor, key int64) {
	key = m.horizon
	for _, c := range m.open {
		if next := c.unseenKey(); next < key {
			first, key = c, next
		}
	}
	return first, key
}

// receive waits for the next chunk, and opens its cursor.
func (m *cutter) receive() {
	chunk, more := <-m.loaded
	m.horizon = Never
	if more && chunk.horizon != Never {
		m.horizon = Key(chunk.horizon, 0)
	}
	if chunk.cursor != nil {
		at, _ := slices.BinarySearchFunc(m.open, chunk.cursor.job, func(c *cursor, j *job) int {
			return cmp.Or(cmp.Compare(c.job.table.Kind, j.table.Kind), cmp.Compare(c.job.number, j.number))
		})
		m.open = slices.Insert(m.open, at, chunk.cursor)
	}
	if m.held.Load() > m.limit {
		m.err = errCrowded
	}
}

// refill gives a cursor that has run out the next part of its chunk, if there is one.
func (m *cutter) refill(c *cursor) {
	m.held.Add(-c.part.size)
	if c.left == 0 {
		return
	}
	if b := m.loader.load(m.plan, c.job); b != nil {
		m.refilling.fill(c, b)
	}
}
