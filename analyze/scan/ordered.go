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

// The orders.
const (
	ByEnqueue CommandOrder = iota
	ByStart
)

// Key packs a time and a call's depth into one number, which orders rows by time and then by depth.
// The depth matters only where a coarse clock gives a call and one inside it the same start.
// The greatest depth is left unused, so Key(time, 0)-1 lies between the rows of two times and equals none.
func Key(time int64, depth uint8) int64 {
	const farthest = math.MaxInt64 >> (depthBits + 1) // 18 years
	const deepest = 1<<depthBits - 2
	return min(max(time, -farthest), farthest)<<depthBits | int64(min(depth, deepest))
}

const depthBits = 3

// Window is some thousand rows, none of which comes before a row of an earlier window.
type Window struct {
	// Spans are in the order that decides between rows of equal Key: by table, trace and chunk.
	Spans []Span
	// Until is a time before which no later window has a row.
	Until int64

	// spent is the parts that no later window has rows of.
	spent []*part
}

// Span is some rows of one batch, in time order. The batch's other rows belong to other windows or to none.
type Span struct {
	Batch Batch
	Rows  []int32

	// keys has the Key of each of the Rows.
	keys []int64
}

// A WindowStage takes windows, on one goroutine. It must not keep them.
type WindowStage interface {
	// Prepare runs in parallel with other stages.
	Prepare(w *Window)
	// Emit follows it, for one window at a time and in their order. It may return ErrStop.
	Emit(w *Window) error
}

// Windows cuts the rows of all traces into windows, and passes those to stages in time order. It makes a stage
// for each worker. Unlike Rows, it lets the work on the rows run in parallel.
func Windows(r *analyze.Run, q Query, newStage func() WindowStage) error {
	m := newCutter(newPlan(r, q))
	stages := make([]WindowStage, min(parallel.Workers(len(m.jobs)), maxStages))
	for i := range stages {
		stages[i] = newStage()
	}
	return m.feed(stages)
}

// maxStages is about as many as one Emit at a time can keep busy.
const maxStages = 6

// feed passes all windows to the stages, and ends the scan.
func (m *cutter) feed(stages []WindowStage) error {
	go func() {
		defer close(m.loaded)
		_ = m.inOrder(runTimeOrder, func() Stage { return &cursorStage{cutter: m} }) // those never fail
	}()
	windows := make([]Window, len(stages))
	err := parallel.Do(len(stages), parallel.Steps{
		Take: func(worker int) bool { return m.cut(&windows[worker]) },
		Prepare: func(worker int) error {
			stages[worker].Prepare(&windows[worker])
			return nil
		},
		Finish: func(worker int) error {
			err := stages[worker].Emit(&windows[worker])
			for _, p := range windows[worker].spent {
				p.home.Put(p)
			}
			return err
		},
	})
	close(m.stopped)
	for range m.loaded {
		continue // no chunk may still be loading when the scan returns
	}
	return cmp.Or(unlessStopped(err), m.err)
}

// Rows calls yield with one range of a batch's rows after another, from up to but not including to, so that all
// rows of all traces come in time order. Calls and marks go by their start. At
// equal times calls come before other tables, and with Nesting an outer call
// before those inside it. The Time column is always filled. Memory does not grow
// with the traces' length, and the first rows come at once. yield may return ErrStop.
func Rows(r *analyze.Run, q Query, yield func(b Batch, from, to int) error) error {
	return newCutter(newPlan(r, q)).feed([]WindowStage{&interleaver{yield: yield}})
}

// interleaver sorts the rows of a window's spans together.
type interleaver struct {
	yield func(b Batch, from, to int) error

	// keys and rows list the window's rows span by span, and order has their indexes in time order.
	keys   []int64
	rows   []spanRow
	order  []int32
	sorter Sorter
}

type spanRow struct{ span, row int32 }

func (v *interleaver) Prepare(w *Window) {
	keys, rows := v.keys[:0], v.rows[:0]
	for i, s := range w.Spans {
		keys = append(keys, s.keys...)
		for _, row := range s.Rows {
			rows = append(rows, spanRow{int32(i), row})
		}
	}
	v.keys, v.rows = keys, rows
	v.order = v.sorter.Order(keys)
}

// Emit yields together the rows that are neighbours both in time and in their batch.
func (v *interleaver) Emit(w *Window) error {
	for order := v.order; len(order) > 0; {
		first := v.rows[order[0]]
		n := int32(1)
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
