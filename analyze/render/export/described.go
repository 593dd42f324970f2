package export

import (
	"encoding/json"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/format"
)

// rowsOf adds columns to a record from a slice of structs.
type rowsOf[T any] struct {
	*builder
	items []T
}

// begin starts a table with those of the items that belong to the part.
func begin[T any](r *builder, all []T, traceOf func(T) *analyze.Trace) rowsOf[T] {
	items := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !r.holds(traceOf(item)) })
	t := rowsOf[T]{r, items}
	if r.reset(len(items)); !r.Partition {
		addEach(t, "trace", false, func(item T) int32 { return r.traceNumbers[traceOf(item).Index] })
		addEach(t, "rank", false, func(item T) int32 { return int32(traceOf(item).Header.Rank) })
	}
	return t
}

// addEach adds a column of integers, in which 0 stands for null if zeroIsNull.
func addEach[T any, V signed](t rowsOf[T], name string, zeroIsNull bool, value func(T) V) {
	values := each(t, value)
	if zeroIsNull {
		addKnown(&t.record, name, values)
	} else {
		addInts(&t.record, name, values, required)
	}
}

func each[T any, V signed](t rowsOf[T], value func(T) V) []V {
	values := scratch[V](&t.record, len(t.items))
	for i, item := range t.items {
		values[i] = value(item)
	}
	return values
}

func (t rowsOf[T]) text(name string, value func(T) string) {
	t.addText(name, func(text []byte, i int) []byte { return append(text, validText(value(t.items[i]))...) })
}

func (t rowsOf[T]) flag(name string, value func(T) bool) {
	t.addFlag(name, t.where(func(i int) bool { return value(t.items[i]) }))
}

func (t rowsOf[T]) time(name string, value func(T) int64) {
	t.addTimes(name, each(t, value), required)
}

func (t rowsOf[T]) pid(process func(T) uint32) {
	addEach(t, "pid", true, func(item T) int32 { return int32(t.run.Processes[process(item)].PID) })
}

func (r *builder) traceRows() {
	type row = *analyze.Trace
	t := begin(r, r.traces, func(t row) row { return t })
	t.text("job", func(t row) string { return t.Header.Job })
	addEach(t, "ranks", true, func(t row) int32 { return int32(t.Header.Ranks) })
	t.text("host", func(t row) string { return t.Header.Host })
	t.text("command", func(t row) string {
		if len(t.Header.Command) == 0 {
			return ""
		}
		words, _ := json.Marshal(t.Header.Command) // cannot fail for strings
		return string(words)
	})
	t.time("start_ns", func(t row) int64 { return t.Offset })
	addEach(t, "duration_ns", false, func(t row) int64 { return t.Duration })
	addEach(t, "start_unix_ns", false, func(t row) int64 { return t.Header.WallStart })
	exited := r.where(func(i int) bool { return t.items[i].End != nil && t.items[i].End.Signal == "" })
	addInts(&r.record, "exit_code", each(t, func(t row) int32 { return int32(endOf(t).ExitCode) }), exited)
	t.text("signal", func(t row) string { return endOf(t).Signal })
	addEach(t, "device_sample", true, func(t row) int32 { return int32(t.Header.DeviceSample) })
	t.flag("complete", func(t row) bool { return len(t.Losses()) == 0 })
	t.text("losses", func(t row) string { return strings.Join(t.Losses(), "\n") })
}

func endOf(t *analyze.Trace) format.End {
	if t.End == nil {
		return format.End{}
	}
	return *t.End
}

// shown returns a process's trace, or nil if --process leaves it out.
func (r *builder) shown(t *analyze.Trace, process uint32) *analyze.Trace {
	if !r.run.Filter.KeepsProcess(&r.run.Processes[process]) {
		return nil
	}
	return t
}

func (r *builder) processRows() {
	type row = analyze.Process
	t := begin(r, r.run.Processes, func(p row) *analyze.Trace { return r.shown(p.Trace, p.ID) })
	t.pid(func(p row) uint32 { return p.ID })
	addEach(t, "parent_pid", true, func(p row) int32 { return int32(p.Parent) })
	t.text("name", func(p row) string { return p.Name })
	t.time("start_ns", func(p row) int64 { return p.Start })
}

func (r *builder) deviceRows() {
	type row = analyze.Device
	t := begin(r, r.run.Devices, func(d row) *analyze.Trace { return r.shown(d.Trace, d.Process) })
	t.pid(func(d row) uint32 { return d.Process })
	addEach(t, "device_id", false, func(d row) int32 { return r.deviceNumbers[d.ID] })
	t.text("backend", func(d row) string { return d.Backend.String() })
	t.text("name", func(d row) string { return d.Name })
	t.text("vendor", func(d row) string { return d.Vendor })
	t.text("platform", func(d row) string { return d.Platform })
	t.text("version", func(d row) string { return d.Version })
	t.text("driver", func(d row) string { return d.Driver })
	addEach(t, "compute_units", true, func(d row) int64 { return int64(d.ComputeUnits) })
	addEach(t, "max_group_size", true, func(d row) int64 { return int64(d.MaxGroupSize) })
	addEach(t, "memory_bytes", true, func(d row) int64 { return int64(d.Memory) })
	addEach(t, "resolution_ns", true, func(d row) int64 { return int64(d.Resolution) })
}

// programRows has a row for each build, and one for each program that was never built.
func (r *builder) programRows() {
	type row struct {
		*analyze.Program
		build *analyze.Build
	}
	var rows []row
	built := make([]bool, len(r.run.Programs))
	for i := range r.run.Builds {
		b := &r.run.Builds[i]
		rows, built[b.Program] = append(rows, row{&r.run.Programs[b.Program], b}), true
	}
	for i := range r.run.Programs {
		if !built[i] {
			rows = append(rows, row{&r.run.Programs[i], new(analyze.Build)})
		}
	}
	t := begin(r, rows, func(p row) *analyze.Trace { return r.shown(p.Trace, p.Process) })
	t.pid(func(p row) uint32 { return p.Process })
	t.text("program", func(p row) string { return p.Hash })
	t.text("origin", func(p row) string { return string(p.Origin) })
	addEach(t, "bytes", true, func(p row) int64 { return p.Content.Size })
	t.time("created_at_ns", func(p row) int64 { return p.Time })
	r.addTimes("built_at_ns", each(t, func(p row) int64 { return p.build.Time }), r.where(func(i int) bool { return t.items[i].build.ID != 0 }))
	t.text("options", func(p row) string { return p.build.Options })
	t.flag("failed", func(p row) bool { return p.build.Failed })
}
