package scan

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Calls is a batch of API calls. One that never returned has the Duration
// format.Unreturned. A call that named no device has its process's Backend.
type Calls struct {
	Head
	format.Calls

	args      format.CallArgs
	functions []format.Function
	// For ReadArgs: loader holds the chunk. If a filter left some of its rows out, whole has all, and kept lists the others.
	loader *loader
	whole  *Calls
	kept   []int32
}

// Len is the number of rows.
func (b *Calls) Len() int { return b.rows }

// Record views the batch as an Arrow record.
func (b *Calls) Record() arrow.Record { return record(b) }

// Args returns the arguments of row i. The query must have asked for Arguments.
func (b *Calls) Args(i int) format.Args { return b.args.Row(i, &b.functions[b.Function[i]]) }

// Values is Args(i).Values, for a loop that needs no more.
func (b *Calls) Values(i int) []uint64 { return b.args.Values[b.args.ValueAt[i]:b.args.ValueAt[i+1]] }

// Running reports whether these are the calls that were running at the trace's last checkpoint. Args always works for them.
func (b *Calls) Running() bool { return b.Chunk == checkpointCalls }

// ReadArgs has read walk the arguments of the rows whose function is wanted, unless the calls are Running. It is for a
// Scan that asked for Functions, and is much quicker than asking for Arguments. The reader's rows are those of whole,
// which also has those that the filter left out.
func (b *Calls) ReadArgs(wanted []bool, read func(whole *Calls, r *format.ArgReader)) {
	if b.Running() {
		return
	}
	whole := cmp.Or(b.whole, b)
	l := whole.loader
	l.ok(l.decoder.ReadArgs(whole.Function, b.functions, wanted, func(r *format.ArgReader) {
		if whole != b {
			kept := make([]bool, b.kept[len(b.kept)-1]+1)
			for _, row := range b.kept {
				kept[row] = true
			}
			r.Keep(kept)
		}
		read(whole, r)
	}))
}

func (b *Calls) keys() keys { return keys{b.Start, b.Thread, b.Kernel, b.Function} }

func (b *Calls) fields() []field {
	return []field{
		column(Time, "start", &b.Start),
		column(Durations, "duration", &b.Duration),
		column(Threads, "thread", &b.Thread),
		column(Functions|Arguments, "function", &b.Function),
		column(Kernels, "kernel", &b.Kernel),
		column(IDs, "command", &b.Command),
		column(Backends, "backend", &b.Backend),
		column(Statuses, "status", &b.Status),
		column(Nesting, "depth", &b.Depth),
		column(Nesting, "nested", &b.Nested),
	}
}

func (b *Calls) decode(l *loader, columns Columns) error {
	t := b.Trace
	b.functions, b.loader, b.whole = l.run.Functions, l, nil
	if columns&Time != 0 {
		columns |= Durations
	}
	if l.job.chunk == checkpointCalls {
		b.fillOpen(t)
	} else {
		if err := l.decoder.Table(&b.Calls, stored(b, columns)...); err != nil {
			return err
		}
		if columns&Arguments != 0 {
			if err := l.decoder.Args(&b.args, b.Function, t.Header.API); err != nil {
				return err
			}
		}
	}
	shift(b.Start, t.Offset)
	t.TranslateThreads(b.Thread)
	t.TranslateKernels(b.Kernel)
	if err := b.placeBackends(l); err != nil {
		return err
	}
	return t.TranslateFunctions(b.Function)
}

// placeBackends gives the calls that have no backend that of their process.
func (b *Calls) placeBackends(l *loader) error {
	threads := b.Thread
	for i := 0; i < len(b.Backend); i++ {
		if b.Backend[i]-1 < format.Accelerator {
			i += analyze.RunLength(b.Backend[i:]) - 1
			continue
		}
		if len(threads) == 0 {
			if err := l.decoder.Table(&l.threads, "thread"); err != nil {
				return err
			}
			threads = l.threads.Thread
			b.Trace.TranslateThreads(threads)
		}
		b.Backend[i] = l.run.Processes[l.run.Threads[threads[i]].Process].Backend
	}
	return nil
}

// fillOpen makes rows of the calls that were running at the trace's last checkpoint.
func (b *Calls) fillOpen(t *analyze.Trace) {
	b.Calls = format.Calls{}
	b.args.Reset()
	depths := map[uint32]uint8{}
	for _, c := range t.Checkpoint.Open {
		f := &t.Header.API.Functions[c.Function]
		values := make([]uint64, f.Values())
		copy(values[:len(f.Params)], c.Args)
		b.Append(&format.Call{
			Start: c.Start, Duration: format.Unreturned, Thread: c.Thread, Kernel: c.Kernel,
			Function: c.Function, Depth: depths[c.Thread],
		})
		depths[c.Thread]++
		b.args.Append(values, nil)
	}
}

func (b *Calls) takeArgs(from *Calls, rows []int32) {
	if b.functions, b.whole, b.kept = from.functions, from, rows; b.columns&Arguments == 0 {
		return
	}
	b.args.Reset()
	b.args.Values = slices.Grow(b.args.Values, len(from.args.Values)*len(rows)/from.rows)
	for _, row := range rows {
		args := from.args.Row(int(row), nil)
		b.args.Append(args.Values, args.Long)
	}
}
