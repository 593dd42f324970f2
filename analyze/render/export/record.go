package export

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// record builds an Arrow record column by column. It copies no slice that it is
// given, and reuses its own memory from one batch to the next. The code that
// fills a table is also its only definition: given no rows, it yields the schema.
type record struct {
	rows    int
	fields  []arrow.Field
	columns []arrow.Array

	buffers [][]byte
	taken   int
}

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

func (r *record) reset(rows int) {
	r.rows, r.fields, r.columns, r.taken = rows, r.fields[:0], r.columns[:0], 0
}

// bytes returns n bytes of any value, which last until reset.
func (r *record) bytes(n int) []byte {
	if r.taken == len(r.buffers) {
		r.buffers = append(r.buffers, nil)
	}
	b := slices.Grow(r.buffers[r.taken][:0], (n+8)&^7)[:n]
	r.buffers[r.taken], r.taken = b, r.taken+1
	return b
}

func scratch[T integer](r *record, n int) []T {
	return arrow.GetData[T](r.bytes(n * int(reflect.TypeFor[T]().Size())))
}

// validity says which rows of a column are not null.
type validity struct {
	bits  []byte
	nulls int
}

// required is the validity of a column that is never null.
var required validity

// unless makes null the rows whose value is missing.
func unless[T integer](r *record, values []T, missing T) validity {
	bits := r.bytes((len(values) + 7) / 8)
	if constant(values) {
		fill(bits, 0xff*bit(values[0] != missing))
		return validity{bits, len(values) * int(bit(values[0] == missing))}
	}
	whole := len(values) / 8
	for i := range whole {
		v := (*[8]T)(values[8*i:])
		bits[i] = bit(v[0] != missing) | bit(v[1] != missing)<<1 | bit(v[2] != missing)<<2 | bit(v[3] != missing)<<3 |
			bit(v[4] != missing)<<4 | bit(v[5] != missing)<<5 | bit(v[6] != missing)<<6 | bit(v[7] != missing)<<7
	}
	clear(bits[whole:])
	for i, v := range values[8*whole:] {
		bits[whole] |= bit(v != missing) << i
	}
	return validity{bits, len(values) - bitutil.CountSetBits(bits, 0, len(values))}
}

func (v validity) inverse(rows int) validity {
	for i := range v.bits {
		v.bits[i] ^= 0xff
	}
	return validity{v.bits, rows - v.nulls}
}

// constant reports whether there are values and all are the same, as in most
// columns of most batches. It compares memory, at a fraction of a loop's cost.
func constant[T integer](values []T) bool {
	return len(values) > 0 && bytes.Equal(arrow.GetBytes(values[1:]), arrow.GetBytes(values[:len(values)-1]))
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// where makes null the rows for which known is false.
func (r *record) where(known func(row int) bool) validity {
	flags := r.bytes(r.rows)
	for i := range flags {
		flags[i] = bit(known(i))
	}
	return unless(r, flags, 0)
}

func (r *record) add(name string, kind arrow.DataType, v validity, buffers [][]byte, children ...arrow.ArrayData) {
	r.addData(name, v, newData(kind, r.rows, v, buffers, children...))
}

func (r *record) addData(name string, v validity, data arrow.ArrayData) {
	r.fields = append(r.fields, arrow.Field{Name: name, Type: data.DataType(), Nullable: v.bits != nil, Metadata: unitOf(name)})
	r.columns = append(r.columns, array.MakeFromData(data))
}

func newData(kind arrow.DataType, rows int, v validity, buffers [][]byte, children ...arrow.ArrayData) *array.Data {
	wrapped := []*memory.Buffer{nil}
	if v.nulls > 0 {
		wrapped[0] = memory.NewBufferBytes(v.bits)
	}
	for _, b := range buffers {
		wrapped = append(wrapped, memory.NewBufferBytes(b))
	}
	return array.NewData(kind, rows, wrapped, children, v.nulls, 0)
}

var (
	inNanoseconds = arrow.NewMetadata([]string{"unit"}, []string{"ns"})
	inBytes       = arrow.NewMetadata([]string{"unit"}, []string{"bytes"})
)

func unitOf(column string) arrow.Metadata {
	switch {
	case strings.HasSuffix(column, "_ns"):
		return inNanoseconds
	case strings.HasSuffix(column, "bytes"):
		return inBytes
	default:
		return arrow.Metadata{}
	}
}

// signed is the types of the columns. Spark has no unsigned integers, and differences of them wrap.
type signed interface {
	int8 | int16 | int32 | int64
}

func typeOf[T signed]() arrow.DataType { return arrow.GetDataType[T]() }

func addInts[T signed](r *record, name string, values []T, v validity) {
	r.add(name, typeOf[T](), v, [][]byte{arrow.GetBytes(values)})
}

// addFlag adds a column that is true where v is valid.
func (r *record) addFlag(name string, v validity) {
	r.add(name, arrow.FixedWidthTypes.Boolean, required, [][]byte{v.bits})
}

// addTriples adds a column of lists, whose three elements come from three columns.
func addTriples[T signed](r *record, name string, columns *[3][]int64, v validity) {
	offsets, values := scratch[int32](r, r.rows+1), scratch[T](r, 3*(r.rows-v.nulls))
	n := 0
	for i := range r.rows {
		if offsets[i] = int32(n); bitutil.BitIsSet(v.bits, i) {
			values[n], values[n+1], values[n+2] = T(columns[0][i]), T(columns[1][i]), T(columns[2][i])
			n += 3
		}
	}
	offsets[r.rows] = int32(n)
	elements := newData(typeOf[T](), n, required, [][]byte{arrow.GetBytes(values)})
	kind := arrow.ListOfField(arrow.Field{Name: "element", Type: typeOf[T]()})
	r.add(name, kind, v, [][]byte{arrow.GetBytes(offsets)}, elements)
}

// addText adds a column of strings, each of which write appends. An empty one is null.
func (r *record) addText(name string, write func(text []byte, row int) []byte) {
	offsets := scratch[int32](r, r.rows+1)
	text, slot := r.bytes(0), r.taken-1
	offsets[0] = 0
	for i := range r.rows {
		text = write(text, i)
		offsets[i+1] = int32(len(text))
	}
	r.buffers[slot] = text
	v := r.where(func(i int) bool { return offsets[i+1] > offsets[i] })
	r.add(name, arrow.BinaryTypes.String, v, [][]byte{arrow.GetBytes(offsets), text})
}

// validText replaces bytes that are not UTF-8 as the JSON reports do, so that names match theirs.
func validText(s string) string { return string([]rune(s)) }

func repeat[T integer](r *record, value T) []T { return fill(scratch[T](r, r.rows), value) }

func fill[T any](values []T, value T) []T {
	if len(values) > 0 {
		values[0] = value
	}
	for n := 1; n < len(values); n *= 2 {
		copy(values[n:], values[:n])
	}
	return values
}

func lookUp[T, I integer](r *record, table []T, ids []I) []T {
	if constant(ids) {
		return repeat(r, table[ids[0]])
	}
	values := scratch[T](r, len(ids))[:len(ids)]
	for i, id := range ids {
		values[i] = table[id]
	}
	return values
}

func convert[T, F integer](r *record, from []F) []T {
	if constant(from) {
		return repeat(r, T(from[0]))
	}
	values := scratch[T](r, len(from))[:len(from)]
	for i, v := range from {
		values[i] = T(v)
	}
	return values
}

func subtract(r *record, a, b []int64) []int64 {
	if constant(b) {
		return shifted(r, a, -b[0])
	}
	values, b := scratch[int64](r, len(a))[:len(a)], b[:len(a)]
	for i, v := range a {
		values[i] = v - b[i]
	}
	return values
}

func shifted(r *record, from []int64, by int64) []int64 {
	if by == 0 {
		return from
	}
	values := scratch[int64](r, len(from))[:len(from)]
	for i, v := range from {
		values[i] = v + by
	}
	return values
}
