package scan

import (
	"math"
	"slices"
	"sync"

	"ptitrace/format"
	"ptitrace/internal/parallel"
)

// The chunks of an ordered scan are loaded ahead of the cutting, and held until their last row is used.
const (
	// mostWhole is how many chunks are held as they were decoded. The others are packed: see pack.go.
	mostWhole = 12
	// mostPacked is the limit in bytes on packed chunks. It allows about 10,000 busy ranks.
	mostPacked = 2 << 30
	maxLoaders = 4
)

// heldBatch is a batch with the order of its rows. It is a whole chunk, or one piece that was unpacked.
type heldBatch struct {
	Span
	// home is the pool that it returns to.
	home *sync.Pool
	// whole is set if it counts towards mostWhole.
	whole bool
}

// spareBatches keeps a table's batches for reuse. Those of pieces are kept apart because they are much smaller.
type spareBatches struct{ chunks, pieces sync.Pool }

// loadAhead loads the chunks in parallel, and announces each on m.loaded in their order.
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

// load decodes and sorts a cursor's chunk. It leaves the cursor's position alone, which cut may be reading.
func (m *cutter) load(l *loader, c *cursor) {
	table := c.job.table
	columns := table.columnsIn(&m.query) | Time
	if table.Kind == format.KindCommands && m.query.CommandOrder != ByEnqueue {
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
		c.head = *b.head()
		c.packed = m.pack(l, b, rows)
		return
	}
	m.wholeCount.Add(1)
	// The chunk keeps the loader's memory, and the loader gets that of a chunk which is done with.
	held := reuse(&m.spares[table].chunks, table)
	held.Batch, l.decoded[table] = b, held.Batch
	held.keys, l.keys = l.keys, held.keys
	held.Rows = append(held.Rows[:0], rows...)
	held.whole = true
	c.whole, c.rest = held, held.Rows
}

func (m *cutter) pack(l *loader, b Batch, rows []int32) []packedPiece {
	pieces := make([]packedPiece, 0, len(rows)/pieceRows+1)
	for some := range slices.Chunk(rows, pieceRows) {
		p := l.packer.pack(b, some)
		p.key = l.keys[some[0]]
		pieces = append(pieces, p)
		m.packedSize.Add(p.size())
	}
	return pieces
}

func reuse(pool *sync.Pool, table *Table) *heldBatch {
	if held, ok := pool.Get().(*heldBatch); ok {
		return held
	}
	return &heldBatch{Span: Span{Batch: table.newBatch()}, home: pool}
}

func (m *cutter) recycle(spent []*heldBatch) {
	for _, held := range spent {
		if held.whole {
			m.wholeCount.Add(-1)
		}
		held.home.Put(held)
	}
}

// fillKeys gives each row its Key. No row is placed before the value of its Time
// column, because a chunk is begun only when the scan reaches the least of those.
func fillKeys(keys []int64, b Batch, order CommandOrder) []int64 {
	var stamps []int64
	var depths []uint8
	depth := uint8(math.MaxUint8) // at equal times, other tables come after calls
	switch b := b.(type) {
	case *Calls:
		depth = 0
		if b.columns&Nesting != 0 {
			depths = b.Depth
		}
	case *Commands:
		stamps = [][]int64{ByEnqueue: nil, ByStart: b.Start, ByEnd: b.End}[order]
	}
	keys = resize(keys, b.Len())
	for i, time := range b.head().times() {
		if stamps != nil {
			time = max(time, stamps[i])
		} else if depths != nil {
			depth = depths[i]
		}
		keys[i] = Key(time, depth)
	}
	return keys
}
