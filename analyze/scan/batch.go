package scan

import (
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Columns is a set of columns to read. Those that a table lacks are ignored.
// What a batch holds in the columns that were not asked for is undefined.
type Columns uint32

// The columns, with the fields of the batches that they fill.
const (
	// Time is Start of Calls and Marks, Enqueue of Commands, and Time of Objects.
	Time Columns = 1 << iota
	// Durations is Duration of Calls and Marks, and Enqueued and Seen of Commands.
	Durations
	// Threads is Thread.
	Threads
	// Functions is Function.
	Functions
	// Kernels is Kernel, and Operation of Commands.
	Kernels
	// IDs is Command of Calls, ID of Commands, and ID and Handle of Objects.
	IDs
	// Backends is Backend of Calls.
	Backends
	// Statuses is Status of Calls.
	Statuses
	// Nesting is Depth and Nested of Calls.
	Nesting
	// Queues is Queue and Device of Commands.
	Queues
	// Intervals is Timing and Flags of Commands, and Queued, Submit, Start and
	// End on the device's clock: only their differences mean anything.
	Intervals
	// Sizes is Bytes and Direction of Commands, and Size of Objects.
	Sizes
	// Shapes is SIMD, Global and Local of Commands.
	Shapes
	// Kinds is Type and Change of Objects, and Kind of Marks.
	Kinds
	aligned
	// Arguments makes Calls.Args work.
	Arguments

	// Stamps is Intervals on the host's clock.
	Stamps = Intervals | aligned
	// All is everything but Arguments.
	All = Arguments - 1
)

// A Batch is rows of one table from one trace: a *Calls, *Commands, *Objects or
// *Marks. Its columns are Arrow buffers, which its fields view as typed slices
// and Record views as an Arrow record. They are reused once the consumer returns.
type Batch interface {
	Len() int
	// Record views the columns that were asked for, under their names in the
	// trace, without copying them.
	Record() arrow.Record
	// Source is Head.Trace.
	Source() *analyze.Trace

	head() *Head
	fields() []field
	keys() keys
	// decode fills at least these columns from the chunk that l has loaded.
	decode(l *loader, columns Columns) error
}

// Head is what all batches have.
type Head struct {
	Trace *analyze.Trace
	// Chunk tells the batches of a trace apart, for Query.Only.
	Chunk int

	rows    int
	columns Columns
}

func (h *Head) head() *Head { return h }

// Source is the trace that the rows are from.
func (h *Head) Source() *analyze.Trace { return h.Trace }

// keys are the columns that filters look at.
type keys struct {
	time           []int64
	thread, kernel []uint32
	function       []uint16
}

type field struct {
	in     Columns
	name   string
	values vector
}

type vector interface {
	// take fills it with these rows of another of its type.
	take(from vector, rows []int32)
	// extend keeps its first n values, and adds all of another of its type.
	extend(n int, from vector)
	// appendSteps appends how each of these rows differs from the one before it, and sumSteps fills it from those.
	appendSteps(steps []int64, rows []int32) []int64
	sumSteps(steps []int64)
	view(rows int) arrow.Array
}

type integer interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int32 | ~int64
}

type slice[T integer] struct{ values *[]T }

func column[T integer](in Columns, name string, values *[]T) field {
	return field{in, name, slice[T]{values}}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (s slice[T]) take(from vector, rows []int32) {
	src, dst := *from.(slice[T]).values, resize(*s.values, len(rows))
	for i, row := range rows {
		dst[i] = src[row]
	}
	*s.values = dst
}

var arrowTypes = map[reflect.Kind]arrow.DataType{
	reflect.Uint8: arrow.PrimitiveTypes.Uint8, reflect.Uint16: arrow.PrimitiveTypes.Uint16,
	reflect.Uint32: arrow.PrimitiveTypes.Uint32, reflect.Uint64: arrow.PrimitiveTypes.Uint64,
	reflect.Int32: arrow.PrimitiveTypes.Int32, reflect.Int64: arrow.PrimitiveTypes.Int64,
}

func (s slice[T]) view(rows int) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes((*s.values)[:rows]))}
	return array.MakeFromData(array.NewData(arrowTypes[reflect.TypeFor[T]().Kind()], rows, buffers, nil, 0, 0))
}

func record(b Batch) arrow.Record {
	var (
		fields []arrow.Field
		arrays []arrow.Array
	)
	for _, f := range b.fields() {
		if f.in&b.head().columns != 0 {
			values := f.values.view(b.Len())
			fields, arrays = append(fields, arrow.Field{Name: f.name, Type: values.DataType()}), append(arrays, values)
		}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(b.Len()))
}

// take fills dst with these rows of src, a batch of the same table.
func take(dst, src Batch, rows []int32) {
	h := dst.head()
	*h = *src.head()
	h.rows = len(rows)
	from := src.fields()
	for i, f := range dst.fields() {
		if f.in&h.columns != 0 {
			f.values.take(from[i].values, rows)
		}
	}
	if calls, ok := dst.(*Calls); ok {
		calls.takeArgs(src.(*Calls), rows)
	}
}

func newBatch(kind format.Kind) Batch {
	switch kind {
	case format.KindCalls:
		return new(Calls)
	case format.KindCommands:
		return new(Commands)
	case format.KindObjects:
		return new(Objects)
	default:
		return new(Marks)
	}
}

// stored lists the names of the columns that are wanted, but for those derived from others.
func stored(b Batch, columns Columns) []string {
	names := []string{""} // no name at all would mean every column
	for _, f := range b.fields() {
		if f.in&columns != 0 {
			names = append(names, f.name)
		}
	}
	return names
}

func shift(times []int64, by int64) {
	if by == 0 {
		return
	}
	for i := range times {
		times[i] += by
	}
}
