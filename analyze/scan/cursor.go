package scan

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// Putting rows in time order holds a chunk of every trace at once, since the ranks of a job all run at the same time.
// Decoded, that is megabytes for each rank, and a real job can have thousands of ranks. So beyond mostWhole bytes
// a cursor holds only a part of its chunk, and the chunk is decoded again for each further part.
const (
	mostWhole = 256 << 20
	// A chunk has at most mostParts, and a part at least leastPart rows.
	mostParts, leastPart = 16, 256
	// rowSize is about the bytes that a decoded row takes, without the long data of its arguments.
	rowSize = 128
)

// cursor goes through a chunk in time order. Its Span is those rows of part that are in no window yet.
type cursor struct {
	Span
	job  *job
	part *part
	// seen counts the Span's rows that the cutter has seen, and left the chunk's rows that come after the part.
	seen, left int
}

// part is the rows that a cursor holds: mostly its whole chunk.
type part struct {
	Span
	// size is what it adds to cutter.held.
	size int64
	// home is the pool to which it returns once its rows are done with.
	home *sync.Pool
}

// spareParts keeps a table's parts for reuse. Whole chunks are kept apart because they are much larger.
type spareParts struct{ whole, small sync.Pool }

func reuse(pool *sync.Pool, table *Table) *part {
	if p, ok := pool.Get().(*part); ok {
		return p
	}
	return &part{Span: Span{Batch: table.newBatch()}, home: pool}
}

// unseenKey returns the least key that the next unseen row can have, or Never if there is none.
func (c *cursor) unseenKey() int64 {
	if c.seen == len(c.keys) && c.left == 0 {
		return Never
	}
	return c.keys[min(c.seen, len(c.keys)-1)]
}

// takeBefore removes the seen rows whose keys are below the limit, or with winsTies equal to it.
func (c *cursor) takeBefore(limit int64, winsTies bool) Span {
	if winsTies {
		limit++
	}
	n, _ := slices.BinarySearch(c.keys[:c.seen], limit)
	c.seen -= n
	taken := Span{c.Batch, c.Rows[:n], c.keys[:n]}
	c.Rows, c.keys = c.Rows[n:], c.keys[n:]
	return taken
}

// cursorStage makes a cursor of each chunk, and passes it to the cutter.
type cursorStage struct {
	cutter *cutter
	cursor *cursor
	keys   []int64
	sorter Sorter
}

func (s *cursorStage) Prepare(b Batch) error {
	s.cursor = &cursor{job: b.head().job, left: cmp.Or(len(b.head().passing), b.Len())}
	s.fill(s.cursor, b)
	return nil
}

func (s *cursorStage) Emit(turn Turn) error {
	chunk := loadedChunk{s.cursor, turn.Horizon}
	s.cursor = nil
	select {
	case s.cutter.loaded <- chunk:
		return nil
	case <-s.cutter.stopped:
		return ErrStop
	}
}

// fill gives a cursor those rows of its chunk b that are left, or the first part of them.
func (s *cursorStage) fill(c *cursor, b Batch) {
	m, table := s.cutter, c.job.table
	s.keys = fillKeys(s.keys, b, m.query.CommandOrder)
	rows := b.head().passing
	if rows == nil {
		rows = s.sorter.Order(s.keys)
	} else {
		rows = s.sorter.Sort(rows, s.keys)
	}
	rows = rows[max(0, len(rows)-c.left):]
	var p *part
	if m.held.Load() < m.wholeLimit {
		p = reuse(&m.spare[table].whole, table)
		// The part keeps the batch, and the loader gets the part's old one.
		b.head().owner[table], p.Batch = p.Batch, b
		p.Rows = append(p.Rows[:0], rows...)
	} else {
		rows = rows[:min(len(rows), max(b.Len()/mostParts, leastPart))]
		p = reuse(&m.spare[table].small, table)
		take(p.Batch, b, rows)
		p.Rows = countUp(p.Rows, len(rows))
	}
	p.keys = resize(p.keys, len(rows))
	for i, row := range rows {
		p.keys[i] = s.keys[row]
	}
	p.size = int64(p.Batch.Len()) * rowSize
	if calls, ok := p.Batch.(*Calls); ok {
		p.size += int64(len(calls.args.Long))
	}
	m.held.Add(p.size)
	c.Span, c.part = p.Span, p
	c.left -= len(rows)
}

// fillKeys gives each row its Key. No row is placed before the value of its Time
// column, because a cursor is opened only when the scan reaches the least of those.
func fillKeys(keys []int64, b Batch, order CommandOrder) []int64 {
	var starts []int64
	var depths []uint8
	depth := uint8(math.MaxUint8) // at equal times, other tables come after calls
	switch b := b.(type) {
	case *Calls:
		depth = 0
		if b.columns&Nesting != 0 {
			depths = b.Depth
		}
	case *Commands:
		if order == ByStart {
			starts = b.Start
		}
	}
	keys = resize(keys, b.Len())
	for i, time := range b.head().times() {
		if starts != nil {
			time = max(time, starts[i])
		} else if depths != nil {
			depth = depths[i]
		}
		keys[i] = Key(time, depth)
	}
	return keys
}
