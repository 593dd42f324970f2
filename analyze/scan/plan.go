package scan

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"ptitrace/analyze"
	"ptitrace/format"
)

// checkpointCalls stands for the calls that were open at a trace's last checkpoint.
const checkpointCalls = -1

// job is one chunk to read.
type job struct {
	trace *analyze.Trace
	chunk int
	kind  format.Kind
	rows  int
	// number is its place in FileOrder.
	number int
	// from and to bound its time column, in the run's time.
	from, to int64
}

func (j *job) namesKernels() bool { return j.kind == format.KindCalls || j.kind == format.KindCommands }

// plan is the chunks that a query reads, and how far it has come.
type plan struct {
	run       *analyze.Run
	jobs      []job
	query     Query
	selection selection

	counting    sync.Mutex
	done, total int64
}

func newPlan(r *analyze.Run, q Query) *plan {
	filter := q.Filter
	if filter == nil {
		filter = &r.Filter
	}
	p := &plan{run: r, query: q, selection: selection(r.Select(filter))}
	clocksOf(r).catchUp(r)
	add := func(t *analyze.Trace, i int, c format.Chunk) {
		j := job{t, i, c.Kind, c.Rows, len(p.jobs), c.From + t.Offset, c.To + t.Offset}
		if q.columns(c.Kind) != 0 && c.Rows > 0 && j.to >= p.selection.Since && j.from < p.selection.Until && (q.Only == nil || q.Only(t, i)) {
			p.jobs, p.total = append(p.jobs, j), p.total+int64(c.Rows)
		}
	}
	for _, t := range r.Traces {
		if !filter.Ranks.Has(t.Header.Rank) {
			continue
		}
		for i, c := range t.Chunks() {
			if (!q.Fresh || t.IsFresh(i)) && t.HasPossibleTimes(i) {
				add(t, i, c)
			}
		}
		if last := t.Checkpoint; last != nil {
			open := format.Chunk{Kind: format.KindCalls, Rows: len(last.Open), From: last.Time}
			for _, c := range last.Open {
				open.From, open.To = min(open.From, c.Start), max(open.To, c.Start)
			}
			add(t, checkpointCalls, open)
		}
	}
	return p
}

func (p *plan) sort(order Order) {
	slices.SortStableFunc(p.jobs, func(a, b job) int {
		switch order {
		case TraceTimeOrder:
			return cmp.Or(cmp.Compare(a.trace.Index, b.trace.Index), cmp.Compare(a.from, b.from))
		case RunTimeOrder:
			return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.kind, b.kind))
		default:
			return 0
		}
	})
}

func (p *plan) horizon(job int, order Order) int64 {
	next := job + 1
	if next == len(p.jobs) || order == TraceTimeOrder && p.jobs[next].trace != p.jobs[job].trace {
		return Never
	}
	return p.jobs[next].from
}

func (p *plan) advance(j *job) {
	p.counting.Lock()
	defer p.counting.Unlock()
	p.done += int64(j.rows)
	if p.run.Progress != nil && p.done < p.total {
		p.run.Progress(p.done, p.total)
	}
}

// finish ends the progress report, and returns the error that a scan's caller should see.
func (p *plan) finish(err error) error {
	if p.run.Progress != nil {
		p.run.Progress(p.total, p.total)
	}
	if errors.Is(err, ErrStop) {
		return nil
	}
	return err
}
