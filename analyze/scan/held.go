package scan

import (
	"math"
	"sync"

	"ptitrace/format"
	"ptitrace/internal/parallel"
)

// The chunks of an ordered scan are loaded ahead of the cutting, and held until their last row is used.
const (
	// mostWhole is how many chunks are held as they were decoded. The others are packed.
	mostWhole = 12
	// mostPacked bytes hold about 10,000 busy ranks.
	mostPacked = 2 << 30
	maxLoaders = 4
)

// heldBatch is a batch with the order of its rows: a whole chunk, or a piece that was packed.
type heldBatch struct {
	Span
	home *sync.Pool
	// whole is set if it counts towards mostWhole.
	whole bool
	// fields are those of a piece's batch.
	fields []field
}

func (m *cutter) loadAhead(cursors []*cursor) {
	defer close(m.loaded)
	_ = m.inOrder(min(parallel.Workers(len(cursors)), maxLoaders),
		func(_ int, l *loader, job int) error {
			m.load(l, cursors[job])
			return nil
		},
		func(int, int) error {
			select {
			case m.loaded <- struct{}{}:
				return nil
			case <-m.stopped:
				return ErrStop
			}
		})
}

// stop waits until no chunk is being loaded.
func (m *cutter) stop() {
	close(m.stopped)
	for range m.loaded {
		continue
	}
}

// load decodes and sorts a cursor's chunk. It leaves the position alone, which cut may be reading.
func (m *cutter) load(l *loader, c *cursor) {
	kind := c.job.kind
	columns := m.query.columns(kind) | Time
	if kind == format.KindCommands && m.query.CommandOrder != ByEnqueue {
		columns |= Stamps
	}
	b, rows := l.load(m.plan, c.job, columns)
	if b == nil {
		return
	}
	if rows == nil {
		rows = l.allRows(b.Len())
	}
	l.keys = fillKeys(l.keys, b, m.query.CommandOrder)
	rows = l.sorter.Sort(rows, l.keys)
	if m.wholeCount.Load() >= mostWhole {
		c.head, c.packed = *b.head(), m.pack(l, b, rows, c.turn)
		return
	}
	m.wholeCount.Add(1)
	s := reuse(&m.chunks[kind], kind)
	s.Batch, l.decoded[kind] = b, s.Batch
	s.keys, l.keys = l.keys, s.keys
	s.Rows, s.whole = append(s.Rows[:0], rows...), true
	c.whole, c.rest = s, s.Rows
}

func (m *cutter) pack(l *loader, b Batch, rows []int32, turn int) []packedPiece {
	pieces, fields := make([]packedPiece, 0, len(rows)/pieceRows+2), b.fields()
	// First pieces of many sizes keep like ranks from all needing their next at once.
	for n := 1 + turn*97%pieceRows; len(rows) > 0; n = pieceRows {
		n = min(n, len(rows))
		p := l.packer.pack(b, fields, rows[:n])
		p.key, rows = l.keys[rows[0]], rows[n:]
		pieces = append(pieces, p)
		m.packedSize.Add(p.size())
	}
	return pieces
}

func reuse(pool *sync.Pool, kind format.Kind) *heldBatch {
	if s, ok := pool.Get().(*heldBatch); ok {
		return s
	}
	return &heldBatch{Span: Span{Batch: newBatch(kind)}, home: pool}
}

func (m *cutter) recycle(spent ...*heldBatch) {
	for _, s := range spent {
		if s.whole {
			m.wholeCount.Add(-1)
		}
		s.home.Put(s)
	}
}

// fillKeys gives each row the Key of its place. None is before the Time column,
// on which the beginning of chunks depends.
func fillKeys(keys []int64, b Batch, order CommandOrder) []int64 {
	keys = resize(keys, b.Len())
	var (
		later  []int64
		depths []uint8
		depth  uint8 = math.MaxUint8 // other tables come after calls
	)
	switch b := b.(type) {
	case *Calls:
		if depth = 0; b.columns&Nesting != 0 {
			depths = b.Depth
		}
	case *Commands:
		later = [][]int64{ByStart: b.Start, ByEnd: b.End}[order]
	}
	for i, time := range b.keys().time {
		if later != nil {
			time = max(time, later[i])
		} else if depths != nil {
			depth = depths[i]
		}
		keys[i] = Key(time, depth)
	}
	return keys
}
