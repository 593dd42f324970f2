package scan

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync/atomic"
)

// Windows come about in two steps. An InOrder scan sorts each chunk by itself, and makes a cursor of it (cursor.go).
// The cutter then looks a few rows ahead in every open cursor. The earliest row that it sees there ends the
// window, so no later row can come before any of the window's, and a window can be sorted by itself.
const (
	// The cutter looks windowRows ahead in all cursors together, but at least leastAhead in each.
	windowRows, leastAhead = 8192, 64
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
	// horizon is that of the last chunk that was received.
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
	last, ahead := m.lastRow()
	for m.horizon != Never && (last == nil || Key(m.horizon, 0) <= last.keyAhead(ahead)) {
		m.receive()
		last, ahead = m.lastRow()
		if m.held.Load() > m.limit {
			m.err = errCrowded
			return false
		}
	}
	if last == nil {
		return false
	}
	limit := last.keyAhead(ahead)
	*w = Window{Spans: w.Spans[:0], Until: limit >> depthBits}
	for _, c := range m.open {
		if span := c.takeUpTo(limit, ahead); len(span.Rows) > 0 {
			w.Spans = append(w.Spans, span)
		}
		if c == last {
			limit-- // at an equal key, the rows of the further cursors come after the window's last
		}
		if len(c.Rows) == 0 {
			w.spent = append(w.spent, c.part)
			m.refill(c)
		}
	}
	m.open = slices.DeleteFunc(m.open, func(c *cursor) bool { return len(c.Rows) == 0 })
	return true
}

// lastRow finds the cursor, if any is open, whose row so far ahead would end the next window.
func (m *cutter) lastRow() (last *cursor, ahead int) {
	if len(m.open) == 0 {
		return nil, 0
	}
	ahead = max(windowRows/len(m.open), leastAhead)
	byKey := func(a, b *cursor) int { return cmp.Compare(a.keyAhead(ahead), b.keyAhead(ahead)) }
	return slices.MinFunc(m.open, byKey), ahead
}

// receive waits for the next chunk, and opens its cursor.
func (m *cutter) receive() {
	chunk, more := <-m.loaded
	m.horizon = chunk.horizon
	if !more {
		m.horizon = Never
	}
	if chunk.cursor != nil {
		at, _ := slices.BinarySearchFunc(m.open, chunk.cursor.job, func(c *cursor, j *job) int {
			return cmp.Or(cmp.Compare(c.job.table.Kind, j.table.Kind), cmp.Compare(c.job.number, j.number))
		})
		m.open = slices.Insert(m.open, at, chunk.cursor)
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
