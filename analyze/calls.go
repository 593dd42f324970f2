package analyze

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"ptitrace/format"
)

// Calls is a batch of API calls. One that never returned has the Duration
// format.Unreturned. A call that named no device has its process's Backend.
type Calls struct {
	Head
	format.Calls

	args      format.CallArgs
	functions []format.Function
}

// Len is the number of rows.
func (b *Calls) Len() int { return b.rows }

// Record views the batch as an Arrow record.
func (b *Calls) Record() arrow.Record { return record(b) }

// Args returns the arguments of row i. The query must have asked for Arguments.
func (b *Calls) Args(i int) format.Args { return b.args.Row(i, &b.functions[b.Function[i]]) }

// Values is Args(i).Values, for a loop that needs no more.
func (b *Calls) Values(i int) []uint64 { return b.args.Values[b.args.ValueAt[i]:b.args.ValueAt[i+1]] }

// Unfolded returns the first row from i on that FoldedArguments left its values, or Len.
func (b *Calls) Unfolded(i int) int {
	const step = 8
	at := b.args.ValueAt[:b.rows+1]
	for i+step < len(at) && at[i+step] == at[i] {
		i += step
	}
	for i+1 < len(at) && at[i+1] == at[i] {
		i++
	}
	return i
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
	b.functions = l.run.Functions
	if columns&Time != 0 {
		columns |= Durations
	}
	if l.job.chunk == checkpointCalls {
		b.fillOpen(t)
	} else {
		if err := l.decoder.Table(&b.Calls, stored(b, columns)...); err != nil {
			return err
		}
		if err := b.decodeArgs(&l.decoder, columns); err != nil {
			return err
		}
	}
	shift(b.Start, t.Offset)
	t.ids.threads.apply(b.Thread)
	t.ids.kernels.apply(b.Kernel)
	if err := b.placeBackends(l); err != nil {
		return err
	}
	return t.translateFunctions(b.Function)
}

func (b *Calls) decodeArgs(d *format.Decoder, columns Columns) error {
	switch api := b.Trace.Header.API; {
	case columns&folded != 0:
		return d.FoldedArgs(&b.args, &b.Calls, api)
	case columns&Arguments != 0:
		return d.Args(&b.args, b.Function, api)
	default:
		return nil
	}
}

// placeBackends gives the calls that have no backend that of their process.
func (b *Calls) placeBackends(l *loader) error {
	threads := b.Thread
	for i := 0; i < len(b.Backend); i++ {
		if b.Backend[i]-1 < format.Accelerator {
			i += RunLength(b.Backend[i:]) - 1
			continue
		}
		if len(threads) == 0 {
			if err := l.decoder.Table(&l.threads, "thread"); err != nil {
				return err
			}
			threads = l.threads.Thread
			b.Trace.ids.threads.apply(threads)
		}
		b.Backend[i] = l.run.Processes[l.run.Threads[threads[i]].Process].Backend
	}
	return nil
}

// fillOpen makes rows of the calls that were running at the trace's last checkpoint.
func (b *Calls) fillOpen(t *Trace) {
	b.Calls, b.args = format.Calls{}, format.CallArgs{ValueAt: []int32{0}, LongAt: []int32{0}}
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
		b.appendArgs(format.Args{Values: values})
	}
}

func (b *Calls) appendArgs(row format.Args) {
	a := &b.args
	a.Values, a.Long = append(a.Values, row.Values...), append(a.Long, row.Long...)
	a.ValueAt, a.LongAt = append(a.ValueAt, int32(len(a.Values))), append(a.LongAt, int32(len(a.Long)))
}

func (b *Calls) takeArgs(from *Calls, rows []int32) {
	a := &b.args
	a.Values, a.Long, a.ValueAt, a.LongAt = a.Values[:0], a.Long[:0], append(a.ValueAt[:0], 0), append(a.LongAt[:0], 0)
	b.functions, a.Values = from.functions, slices.Grow(a.Values, len(from.args.Values)*len(rows)/from.rows)
	for _, row := range rows {
		b.appendArgs(from.args.Row(int(row), nil))
	}
}

// translateFunctions turns indexes of the trace's API table into the run's.
func (t *Trace) translateFunctions(column []uint16) error {
	if !allBelow(column, len(t.functions)) {
		return errors.New("it names a function that the trace's table lacks")
	}
	if !t.sameFunctions {
		for i, f := range column {
			column[i] = t.functions[f]
		}
	}
	return nil
}

// allBelow looks at four values at a time. The limit must be below 1<<15.
func allBelow(column []uint16, limit int) bool {
	const lanes, top = 0x0001000100010001, 1 << 15
	var over uint64
	raw, lift := arrow.GetBytes(column), uint64(top-limit)*lanes
	for ; len(raw) >= 8; raw = raw[8:] {
		four := binary.NativeEndian.Uint64(raw)
		over |= four | (four + lift)
	}
	for _, v := range column[len(column)&^3:] {
		over |= uint64(v) | (uint64(v) + lift)
	}
	return over&(top*lanes) == 0
}
