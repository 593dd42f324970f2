package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"ptitrace/format"
)

// Query says what a scan reads.
type Query struct {
	// A table is read if any of its columns is asked for.
	Calls, Commands, Objects, Marks Columns
	// Filter, if set, replaces the run's.
	Filter *Filter
	// Fresh keeps to the chunks that the last Refresh added, and the calls that are still running.
	Fresh bool
	// Only, if set, chooses chunks, such as those where an earlier scan found something.
	Only func(t *Trace, chunk int) bool
	// ByTime has Scan start each trace's chunks in order of their earliest row, and set Head.Horizon.
	ByTime bool
	// CommandOrder is for Run.Ordered and Run.Windows.
	CommandOrder CommandOrder
}

func (q *Query) columns(kind format.Kind) Columns {
	switch kind {
	case format.KindCalls:
		return q.Calls
	case format.KindCommands:
		return q.Commands
	case format.KindObjects:
		return q.Objects
	case format.KindMarks:
		return q.Marks
	default:
		return 0
	}
}

// Consumer takes batches, on one goroutine. It must not keep them.
type Consumer interface{ Consume(Batch) error }

// ErrStop ends a scan early without an error, when a consumer returns it.
var ErrStop = errors.New("the scan was stopped")

// Scan reads the run in parallel. It makes a consumer for each worker, at least
// one, and returns them to be merged. Batches are never empty, and are started
// in the order of the traces and of their chunks. A damaged chunk is skipped,
// and leaves the run incomplete.
func Scan[C Consumer](r *Run, q Query, newConsumer func() C) ([]C, error) {
	p := r.plan(q)
	n := workers(len(p.jobs))
	if q.ByTime {
		// Such consumers wait for their turns, and spare workers keep the cores busy meanwhile.
		n = min(n+3, max(1, len(p.jobs)))
		slices.SortStableFunc(p.jobs, func(a, b job) int {
			return cmp.Or(cmp.Compare(a.trace.Index, b.trace.Index), cmp.Compare(a.from, b.from))
		})
	}
	consumers := make([]C, n)
	loaders := make([]loader, len(consumers))
	for i := range consumers {
		consumers[i], loaders[i].run = newConsumer(), r
	}
	turns := newTurns(len(p.jobs))
	err := inParallel(len(consumers), len(p.jobs), func(worker, i int) error {
		l, j := &loaders[worker], &p.jobs[i]
		defer turns.finish(i, func() { p.advance(j) })
		b, rows := l.load(p, j, q.columns(j.kind))
		if b == nil {
			return nil
		}
		if rows != nil {
			kept := l.kept.of(j.kind)
			take(kept, b, rows)
			b = kept
		}
		b.head().job, b.head().turns, b.head().Horizon = i, turns, math.MaxInt64
		if i+1 < len(p.jobs) && p.jobs[i+1].trace == j.trace {
			b.head().Horizon = p.jobs[i+1].from
		}
		return consumers[worker].Consume(b)
	})
	return consumers, p.finish(err)
}

// checkpointCalls stands for the calls that were open at a trace's last checkpoint.
const checkpointCalls = -1

// job is one chunk to read.
type job struct {
	trace *Trace
	chunk int
	kind  format.Kind
	rows  int
	// from and to bound its time column, in the run's time.
	from, to int64
}

func (j *job) namesKernels() bool { return j.kind == format.KindCalls || j.kind == format.KindCommands }

// plan is the chunks that a query reads, and how far it has come.
type plan struct {
	run         *Run
	jobs        []job
	sieve       sieve
	done, total int64
}

func (r *Run) plan(q Query) *plan {
	filter := q.Filter
	if filter == nil {
		filter = &r.Filter
	}
	p := &plan{run: r, sieve: r.newSieve(filter)}
	add := func(t *Trace, i int, c format.Chunk) {
		j := job{t, i, c.Kind, c.Rows, c.From + t.Offset, c.To + t.Offset}
		if q.columns(c.Kind) != 0 && c.Rows > 0 && j.to >= p.sieve.since && j.from < p.sieve.until && (q.Only == nil || q.Only(t, i)) {
			p.jobs, p.total = append(p.jobs, j), p.total+int64(c.Rows)
		}
	}
	for _, t := range r.Traces {
		if !filter.Ranks.Has(t.Header.Rank) {
			continue
		}
		for i, c := range t.reader.Chunks {
			if (!q.Fresh || i >= t.fresh) && possibleTimes(c.From, c.To) {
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

func (p *plan) advance(j *job) {
	if p.done += int64(j.rows); p.run.Progress != nil && p.done < p.total {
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

// batches holds a batch for each table.
type batches [format.KindMarks + 1]Batch

func (s *batches) of(kind format.Kind) Batch {
	if s[kind] == nil {
		s[kind] = newBatch(kind)
	}
	return s[kind]
}

// loader decodes chunks for one goroutine, reusing its memory.
type loader struct {
	run           *Run
	job           *job
	decoder       format.Decoder
	decoded, kept batches
	rows          []int32
	// These are for ordered scans.
	keys   []int64
	sorter Sorter
	packer packer
	// These hold columns that a few chunks turn out to need, though they were not asked for.
	threads   format.Calls
	hostTimes format.Commands
	// earlier reads the chunks that aligning a clock needs and the scan does not.
	earlier *loader
}

// load decodes a chunk. It returns the rows that pass the filter, or nil for
// all. It returns no batch if there are none or the chunk is damaged.
func (l *loader) load(p *plan, j *job, columns Columns) (Batch, []int32) {
	tests := p.sieve.needs(j)
	b := l.decoded.of(j.kind)
	if !l.begin(b, j) || !l.ok(b.decode(l, columns|tests)) {
		return nil, nil
	}
	b.head().columns = columns
	if tests == 0 {
		return b, nil
	}
	switch rows := p.sieve.keep(l.allRows(j.rows), b, tests); len(rows) {
	case 0:
		return nil, nil
	case j.rows:
		return b, nil
	default:
		return b, rows
	}
}

// begin reads j's chunk, to be decoded into b, and reports whether its checksum holds.
func (l *loader) begin(b Batch, j *job) bool {
	l.job, *b.head() = j, Head{Trace: j.trace, Chunk: j.chunk, rows: j.rows}
	return j.chunk == checkpointCalls || j.trace.load(&l.decoder, j.chunk)
}

// ok keeps an error from decoding as damage to the current chunk.
func (l *loader) ok(err error) bool {
	if _, known := errors.AsType[*format.Damage](err); err != nil && !known {
		c := l.job.trace.reader.Chunks[l.job.chunk]
		err = &format.Damage{Offset: c.Offset, Problem: fmt.Sprintf("chunk %d is damaged: %v", c.Seq, err), Lost: &c}
	}
	return l.job.trace.ok(err)
}

func (l *loader) allRows(n int) []int32 {
	l.rows = countUp(l.rows, n)
	return l.rows
}
