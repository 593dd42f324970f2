package scan

import (
	"cmp"
	"math"

	"ptitrace/analyze"
	"ptitrace/internal/parallel"
)

// CommandOrder is the time by which an ordered scan places a command. An
// untimed command always goes by its enqueue.
type CommandOrder uint8

// The orders. The last two need Stamps.
const (
	ByEnqueue CommandOrder = iota
	ByStart
	ByEnd
)

// Key orders rows by time and, within one time, by depth. Only a coarse clock
// gives a call and one inside it the same start. Key(time, 0)-1 is no row's.
func Key(time int64, depth uint8) int64 {
	const farthest = math.MaxInt64 >> (keyBits + 1) // 18 years
	return min(max(time, -farthest), farthest)<<keyBits | int64(min(depth, 1<<keyBits-2))
}

const keyBits = 3

// Window is some thousand rows, none of which comes before a row of an earlier window.
type Window struct {
	// Spans are in the order that decides between rows of equal Key: by table, trace and chunk.
	Spans []Span
	// Until is a time before which no later window has a row.
	Until int64

	// spent is the memory that no later window uses.
	spent []*heldBatch
}

// Span is rows of one batch, in time order. Its other rows are not the reader's.
type Span struct {
	Batch Batch
	Rows  []int32

	keys []int64 // by row
}

// A WindowStage takes windows, on one goroutine. It must not keep them.
type WindowStage interface {
	// Prepare runs in parallel with other stages.
	Prepare(w *Window)
	// Emit follows it, for one window at a time and in their order. It may return ErrStop.
	Emit(w *Window) error
}

// Windows is Rows for one who has much to do for each row. It makes a stage for each worker.
func Windows(r *analyze.Run, q Query, newStage func() WindowStage) error {
	m := newCutter(r, q)
	stages := make([]WindowStage, min(parallel.Workers(len(m.jobs)), maxStages))
	for i := range stages {
		stages[i] = newStage()
	}
	return m.feed(stages)
}

// maxStages is about as many as one Emit at a time can keep busy.
const maxStages = 6

func (m *cutter) feed(stages []WindowStage) error {
	windows := make([]Window, len(stages))
	err := parallel.Do(len(stages), parallel.Steps{
		Take: func(worker int) bool { return m.cut(&windows[worker]) },
		Prepare: func(worker int) error {
			stages[worker].Prepare(&windows[worker])
			return nil
		},
		Finish: func(worker int) error {
			defer m.recycle(windows[worker].spent...)
			return stages[worker].Emit(&windows[worker])
		},
	})
	m.stop()
	return m.finish(cmp.Or(err, m.err))
}

// Rows passes rows from to to-1 of batch after batch to yield, so that all
// rows of all traces come in time order. Calls and marks go by their start. At
// equal times calls come before other tables, and with Nesting an outer call
// before those inside it. The Time column is always filled. Memory does not grow
// with the traces' length, and the first rows come at once. yield may return ErrStop.
func Rows(r *analyze.Run, q Query, yield func(b Batch, from, to int) error) error {
	return newCutter(r, q).feed([]WindowStage{&interleaver{yield: yield}})
}

// interleaver sorts the rows of a window's spans together.
type interleaver struct {
	yield func(b Batch, from, to int) error

	keys   []int64
	rows   []spanRow
	sorter Sorter
	order  []int32
}

type spanRow struct{ span, row int32 }

func (v *interleaver) Prepare(w *Window) {
	keys, rows := v.keys[:0], v.rows[:0]
	for i, s := range w.Spans {
		for _, row := range s.Rows {
			keys, rows = append(keys, s.keys[row]), append(rows, spanRow{int32(i), row})
		}
	}
	v.keys, v.rows, v.order = keys, rows, v.sorter.Order(keys)
}

func (v *interleaver) Emit(w *Window) error {
	for order := v.order; len(order) > 0; {
		first, n := v.rows[order[0]], int32(1)
		for int(n) < len(order) && v.rows[order[n]] == (spanRow{first.span, first.row + n}) {
			n++
		}
		if err := v.yield(w.Spans[first.span].Batch, int(first.row), int(first.row+n)); err != nil {
			return err
		}
		order = order[n:]
	}
	return nil
}
