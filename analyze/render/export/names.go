package export

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// dictionary turns a batch's IDs into a dictionary-coded column. An Arrow file
// has one dictionary for each column, so all the names are settled beforehand.
type dictionary[C signed] struct {
	// codes is, by ID, an index into values, or -1 for null.
	codes  []C
	values *array.Data
}

// newDictionary names IDs 0 to n-1. Those without a name are null.
func newDictionary[C signed](n int, name func(id int) string) *dictionary[C] {
	names, codes := make([]string, n), map[string]C{}
	for id := range names {
		names[id] = validText(name(id))
		codes[names[id]] = -1
	}
	delete(codes, "")
	sorted := slices.Sorted(maps.Keys(codes))
	for i, name := range sorted {
		codes[name] = C(i)
	}
	codes[""] = -1
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(sorted, nil)
	d := &dictionary[C]{make([]C, n), builder.NewArray().Data().(*array.Data)}
	for id, name := range names {
		d.codes[id] = codes[name]
	}
	return d
}

func addNames[C signed, I integer](r *record, name string, d *dictionary[C], ids []I) {
	codes := lookUp(r, d.codes, ids)
	v := unless(r, codes, -1)
	if v.nulls > 0 {
		// Polars checks even the codes of null rows.
		for i, code := range codes {
			codes[i] = max(code, 0)
		}
	}
	d.add(r, name, codes, v)
}

// addKnownNames is addNames for a dictionary that names every ID in use.
func addKnownNames[C signed, I integer](r *record, name string, d *dictionary[C], ids []I) {
	d.add(r, name, lookUp(r, d.codes, ids), required)
}

func (d *dictionary[C]) add(r *record, name string, codes []C, v validity) {
	kind := &arrow.DictionaryType{IndexType: typeOf[C](), ValueType: arrow.BinaryTypes.String}
	data := newData(kind, r.rows, v, [][]byte{arrow.GetBytes(codes)})
	data.SetDictionary(d.values)
	r.addData(name, v, data)
}

// names is what the IDs in a run's batches stand for.
type names struct {
	functions                                                    *dictionary[int16]
	kernels, operations, programs, options, devices              *dictionary[int32]
	backends, kinds, timings, directions, objectTypes, markKinds *dictionary[int8]

	// These are by thread, device and queue. 0 is not known.
	pids, tids, deviceNumbers, queueNumbers []int32
	deviceBackends                          []format.Backend
	// traceNumbers is by Trace.Index: the rank, unless that is taken.
	traceNumbers []int32
}

const unknown = "(unknown)"

var markKinds = map[format.MarkKind]string{
	format.Stall: "stall", format.Bookkeeping: "bookkeeping",
	format.CollectionOff: "collection_off", format.CollectionOn: "collection_on",
}

func newNames(run *analyze.Run) (*names, error) {
	if len(run.Functions) > math.MaxInt16 {
		return nil, errors.New("the traces name over 32,767 different functions")
	}
	used, err := functionsUsed(run)
	if err != nil {
		return nil, err
	}
	enqueues := map[string]bool{}
	n := &names{functions: newDictionary[int16](len(used), func(id int) string {
		if !used[id] {
			return ""
		}
		enqueues[run.Functions[id].Name] = true
		return cmp.Or(run.Functions[id].Name, unknown)
	})}
	ops := run.Operations
	n.operations = newDictionary[int32](len(ops), func(id int) string {
		if id > 0 && ops[id].Kernel == 0 && !enqueues[ops[id].Name] {
			return ""
		}
		return cmp.Or(ops[id].Name, unknown)
	})
	n.kinds = newDictionary[int8](len(ops), func(id int) string {
		if kind := ops[id].Kind; kind == format.KernelCommand || kind == format.TransferCommand {
			return kind
		}
		return format.OtherCommand
	})
	n.programs = newDictionary[int32](len(ops), func(id int) string { return ops[id].Program })
	n.options = newDictionary[int32](len(ops), func(id int) string { return ops[id].Options })
	n.kernels = newDictionary[int32](len(run.Kernels), func(id int) string { return run.Kernels[id].Name })
	n.devices = newDictionary[int32](len(run.Devices), func(id int) string { return cmp.Or(run.Devices[id].Name, unknown) })
	n.nameConstants()
	n.number(run)
	return n, nil
}

func (n *names) nameConstants() {
	const anyByte = 256
	n.backends = newDictionary[int8](anyByte, func(id int) string { return format.Backend(id).String() })
	n.timings = newDictionary[int8](int(scan.Timings), func(id int) string { return scan.Timing(id).String() })
	n.directions = newDictionary[int8](anyByte, func(id int) string { return format.Direction(id).String() })
	n.objectTypes = newDictionary[int8](anyByte, func(id int) string { return format.ObjectType(id).String() })
	n.markKinds = newDictionary[int8](anyByte, func(id int) string { return markKinds[format.MarkKind(id)] })
}

// number counts devices and queues within their process, as the reports do, so
// that a rank's numbers do not depend on which others are exported with it.
func (n *names) number(run *analyze.Run) {
	for _, t := range run.Threads {
		n.pids, n.tids = append(n.pids, int32(t.PID)), append(n.tids, int32(t.TID))
	}
	devices, queues := make([]int32, len(run.Processes)), make([]int32, len(run.Processes))
	n.deviceNumbers, n.deviceBackends, n.queueNumbers = []int32{0}, []format.Backend{format.NoBackend}, []int32{0}
	for _, d := range run.Devices[1:] {
		devices[d.Process]++
		n.deviceNumbers, n.deviceBackends = append(n.deviceNumbers, devices[d.Process]), append(n.deviceBackends, d.Backend)
	}
	for _, q := range run.Queues[1:] {
		queues[q.Process]++
		n.queueNumbers = append(n.queueNumbers, queues[q.Process])
	}
	last := int32(-1)
	for _, t := range run.Traces {
		last = max(last+1, int32(t.Header.Rank))
		n.traceNumbers = append(n.traceNumbers, last)
	}
}

// functionsUsed reads the function columns ahead of the export. Without that,
// pandas would count and list hundreds of functions that were never called.
func functionsUsed(run *analyze.Run) (census, error) {
	q := scan.Query{Calls: scan.Functions, Commands: scan.Functions, Objects: scan.Functions}
	parts, err := scan.Each(run, q, func() census { return make(census, len(run.Functions)) })
	for _, part := range parts[1:] {
		for id, used := range part {
			parts[0][id] = parts[0][id] || used
		}
	}
	return parts[0], err
}

// census marks, by function, those that some row names.
type census []bool

func (c census) Consume(batch scan.Batch) error {
	var functions []uint16
	switch b := batch.(type) {
	case *scan.Calls:
		functions = b.Function
	case *scan.Commands:
		functions = b.Function
	case *scan.Objects:
		functions = b.Function
	}
	for _, f := range functions {
		c[f] = true
	}
	return nil
}
