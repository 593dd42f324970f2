// Package columnar makes Arrow records of Go slices without copying them. Arrow's own
// builders copy every value, and allocate anew for every record.
package columnar

import (
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Builder gathers the columns of a record. It also lends the memory for values that
// must be computed, which it takes back at the next Reset.
type Builder struct {
	rows   int
	fields []arrow.Field
	arrays []arrow.Array

	// buffers is the memory, of which the first so many are lent.
	buffers [][]byte
	lent    int
}

// Column is an array, and whether the schema must allow it nulls.
type Column struct {
	Data     arrow.ArrayData
	Nullable bool
}

// Reset begins a record of so many rows. The record before it may no longer be used.
func (b *Builder) Reset(rows int) { *b = Builder{rows: rows, buffers: b.buffers} }

// Add appends a column. One of times or sizes, which its name tells, is given its unit.
func (b *Builder) Add(name string, c Column) {
	field := arrow.Field{Name: name, Type: c.Data.DataType(), Nullable: c.Nullable}
	if strings.HasSuffix(name, "_ns") {
		field.Metadata = inNanoseconds
	} else if strings.HasSuffix(name, "bytes") {
		field.Metadata = inBytes
	}
	b.fields = append(b.fields, field)
	b.arrays = append(b.arrays, array.MakeFromData(c.Data))
}

var (
	inNanoseconds = arrow.NewMetadata([]string{"unit"}, []string{"ns"})
	inBytes       = arrow.NewMetadata([]string{"unit"}, []string{"bytes"})
)

// Record returns the columns that were added.
func (b *Builder) Record() arrow.Record {
	return array.NewRecord(arrow.NewSchema(b.fields, nil), b.arrays, int64(b.rows))
}

// lend returns n values, which are undefined.
func lend[T Integer](b *Builder, n int) []T {
	if b.lent == len(b.buffers) {
		b.buffers = append(b.buffers, nil)
	}
	size := n * int(reflect.TypeFor[T]().Size())
	// Go aligns an allocation of whole words for any integer.
	buffer := slices.Grow(b.buffers[b.lent][:0], (size+8)&^7)[:size]
	b.buffers[b.lent] = buffer
	b.lent++
	return arrow.GetData[T](buffer)
}

// Integer is the types of the slices that columns are made from.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Signed is the types of columns of numbers. Spark has no unsigned integers, and differences of them wrap.
type Signed interface {
	int8 | int16 | int32 | int64
}

func newColumn(kind arrow.DataType, rows int, v Validity, buffers [][]byte, children ...arrow.ArrayData) Column {
	wrapped := []*memory.Buffer{nil}
	if v.nulls > 0 {
		wrapped[0] = memory.NewBufferBytes(v.bits)
	}
	for _, buffer := range buffers {
		wrapped = append(wrapped, memory.NewBufferBytes(buffer))
	}
	return Column{array.NewData(kind, rows, wrapped, children, v.nulls, 0), v.bits != nil}
}

// Ints is a column whose buffer is values.
func Ints[T Signed](values []T, v Validity) Column {
	return newColumn(arrow.GetDataType[T](), len(values), v, [][]byte{arrow.GetBytes(values)})
}

// NonZero is Ints for values in which 0 stands for null.
func NonZero[T Signed](b *Builder, values []T) Column { return Ints(values, Unless(b, values, 0)) }

// Dictionary is a column whose buffer is indexes into values.
func Dictionary[T Integer](indexes []T, values arrow.ArrayData, v Validity) Column {
	kind := &arrow.DictionaryType{IndexType: indexTypes[reflect.TypeFor[T]().Kind()], ValueType: values.DataType()}
	c := newColumn(kind, len(indexes), v, [][]byte{arrow.GetBytes(indexes)})
	c.Data.(*array.Data).SetDictionary(values)
	return c
}

var indexTypes = map[reflect.Kind]arrow.DataType{
	reflect.Int8: arrow.PrimitiveTypes.Int8, reflect.Uint8: arrow.PrimitiveTypes.Uint8,
	reflect.Int16: arrow.PrimitiveTypes.Int16, reflect.Uint16: arrow.PrimitiveTypes.Uint16,
	reflect.Int32: arrow.PrimitiveTypes.Int32, reflect.Uint32: arrow.PrimitiveTypes.Uint32,
}

// Bools is a column that is true in the rows that v has as valid.
func (b *Builder) Bools(v Validity) Column {
	return newColumn(arrow.FixedWidthTypes.Boolean, b.rows, Required, [][]byte{v.bits})
}

// Triples is a column of lists, whose three elements come from three slices. It is null where the first is 0.
func Triples[T Signed](b *Builder, elements *[3][]int64) Column {
	v := Unless(b, elements[0], 0)
	offsets := lend[int32](b, b.rows+1)
	values := lend[T](b, 3*(b.rows-v.nulls))[:0]
	for i := range b.rows {
		offsets[i] = int32(len(values))
		if bitutil.BitIsSet(v.bits, i) {
			values = append(values, T(elements[0][i]), T(elements[1][i]), T(elements[2][i]))
		}
	}
	offsets[b.rows] = int32(len(values))
	kind := arrow.ListOfField(arrow.Field{Name: "element", Type: arrow.GetDataType[T]()})
	return newColumn(kind, b.rows, v, [][]byte{arrow.GetBytes(offsets)}, Ints(values, Required).Data)
}

// Text is a column of strings, each of which write appends as UTF-8. An empty one is null.
func (b *Builder) Text(write func(text []byte, row int) []byte) Column {
	offsets := lend[int32](b, b.rows+1)
	offsets[0] = 0
	lend[byte](b, 0)
	slot := b.lent - 1
	text := b.buffers[slot]
	for i := range b.rows {
		text = write(text, i)
		offsets[i+1] = int32(len(text))
	}
	b.buffers[slot] = text // the next record starts with the room that this one grew to
	v := b.Where(func(i int) bool { return offsets[i+1] > offsets[i] })
	return newColumn(arrow.BinaryTypes.String, b.rows, v, [][]byte{arrow.GetBytes(offsets), text})
}

// Strings is Text for strings of any bytes. It replaces those that are not
// UTF-8 as the JSON reports do, so that names match theirs.
func (b *Builder) Strings(value func(row int) string) Column {
	return b.Text(func(text []byte, row int) []byte { return append(text, string([]rune(value(row)))...) })
}
