package export

import (
	"ptitrace/analyze"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// idsPerTrace spaces the traces' IDs, so that a call finds its command by ID
// alone. Up to trace 90,000 they survive a conversion to float64.
const idsPerTrace = 100_000_000_000

// builder makes the records of a part, on one goroutine.
type builder struct {
	*part
	record
	args argWriter
}

// events fills the record from a batch.
func (r *builder) events(batch scan.Batch) {
	r.reset(batch.Len())
	switch b := batch.(type) {
	case *scan.Calls:
		r.calls(b)
	case *scan.Commands:
		r.commands(b)
	case *scan.Objects:
		r.objects(b)
	case *scan.Marks:
		r.marks(b)
	}
}

func (r *builder) calls(b *scan.Calls) {
	rec := &r.record
	returned := unless(rec, b.Duration, format.Unreturned)
	r.addPlace(b.Trace, b.Thread)
	addKnownNames(rec, "function", r.functions, b.Function)
	addKnownNames(rec, "backend", r.backends, b.Backend)
	addNames(rec, "kernel", r.kernels, b.Kernel)
	r.addTimes("start_ns", b.Start, required)
	addInts(rec, "duration_ns", subtract(rec, b.Duration, b.Nested), returned)
	addInts(rec, "nested_ns", b.Nested, required)
	addInts(rec, "depth", convert[int16](rec, b.Depth), required)
	addInts(rec, "status", b.Status, returned)
	r.addIDs("command_id", b.Trace, b.Command, unless(rec, b.Command, 0))
	if r.Args {
		r.addText("args", func(text []byte, i int) []byte {
			if b.Trace.Header.Redacted {
				return text
			}
			return r.args.append(text, b.Args(i), b.Function[i], b.Duration[i] != format.Unreturned)
		})
	}
}

func (r *builder) commands(b *scan.Commands) {
	rec := &r.record
	timed := unless(rec, b.Timing, scan.Timed).inverse(r.rows)
	r.addPlace(b.Trace, b.Thread)
	r.addIDs("id", b.Trace, b.ID, required)
	addKnownNames(rec, "backend", r.backends, lookUp(rec, r.deviceBackends, b.Device))
	addKnownNames(rec, "device", r.devices, b.Device)
	addKnown(rec, "device_id", lookUp(rec, r.deviceNumbers, b.Device))
	addKnown(rec, "queue", lookUp(rec, r.queueNumbers, b.Queue))
	addKnownNames(rec, "name", r.operations, b.Operation)
	addKnownNames(rec, "kind", r.kinds, b.Operation)
	addKnownNames(rec, "function", r.functions, b.Function)
	addKnownNames(rec, "timing", r.timings, b.Timing)
	r.addTimes("enqueue_at_ns", b.Enqueue, required)
	r.addTimes("queued_at_ns", b.Queued, timed)
	r.addTimes("submit_at_ns", b.Submit, timed)
	r.addTimes("start_ns", b.Start, timed)
	r.addTimes("end_ns", b.End, timed)
	addInts(rec, "duration_ns", subtract(rec, b.End, b.Start), timed)
	addKnown(rec, "bytes", b.Bytes)
	addNames(rec, "direction", r.directions, b.Direction)
	addKnown(rec, "simd", convert[int32](rec, b.SIMD))
	addTriples[int64](rec, "global_size", &b.Global, unless(rec, b.Global[0], 0))
	addTriples[int32](rec, "local_size", &b.Local, unless(rec, b.Local[0], 0))
	addNames(rec, "program", r.programs, b.Operation)
	addNames(rec, "options", r.options, b.Operation)
	r.addFlag("sampled", flagged(rec, b.Flags, format.Sampled))
	r.addFlag("captured", flagged(rec, b.Flags, format.Captured))
}

func (r *builder) objects(b *scan.Objects) {
	rec := &r.record
	r.addPlace(b.Trace, b.Thread)
	r.addIDs("id", b.Trace, b.ID, required)
	addNames(rec, "type", r.objectTypes, b.Type)
	addInts(rec, "handle", convert[int64](rec, b.Handle), required)
	addKnownNames(rec, "function", r.functions, b.Function)
	r.addTimes("at_ns", b.Time, required)
	addInts(rec, "change", b.Change, required)
	addInts(rec, "bytes", b.Size, required)
}

func (r *builder) marks(b *scan.Marks) {
	r.addPlace(b.Trace, b.Thread)
	addNames(&r.record, "kind", r.markKinds, b.Kind)
	r.addTimes("start_ns", b.Start, required)
	addInts(&r.record, "duration_ns", b.Duration, required)
}

// addPlace adds the columns that say whose rows these are. t is nil for no rows.
func (r *builder) addPlace(t *analyze.Trace, threads []uint32) {
	rec := &r.record
	if !r.Partition {
		var number, rank int32
		if t != nil {
			number, rank = r.traceNumbers[t.Index], int32(t.Header.Rank)
		}
		addInts(rec, "trace", repeat(rec, number), required)
		addInts(rec, "rank", repeat(rec, rank), required)
	}
	addKnown(rec, "pid", lookUp(rec, r.pids, threads))
	addKnown(rec, "tid", lookUp(rec, r.tids, threads))
}

func (r *builder) addTimes(name string, times []int64, v validity) {
	addInts(&r.record, name, shifted(&r.record, times, r.run.WallStart-r.origin), v)
}

func (r *builder) addIDs(name string, t *analyze.Trace, ids []int64, v validity) {
	if t != nil {
		ids = shifted(&r.record, ids, int64(r.traceNumbers[t.Index])*idsPerTrace)
	}
	addInts(&r.record, name, ids, v)
}

// addKnown adds a column in which 0 stands for null.
func addKnown[T signed](r *record, name string, values []T) {
	addInts(r, name, values, unless(r, values, 0))
}

func flagged(r *record, flags []format.CommandFlags, flag format.CommandFlags) validity {
	masked := scratch[format.CommandFlags](r, len(flags))
	for i, f := range flags {
		masked[i] = f & flag
	}
	return unless(r, masked, 0)
}
