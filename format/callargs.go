package format

import "slices"

// CallArgs holds the arguments of a chunk of calls, for access by row.
type CallArgs struct {
	// Row i has Values[ValueAt[i]:ValueAt[i+1]] and Long[LongAt[i]:LongAt[i+1]].
	Values          []uint64
	Long            []byte
	ValueAt, LongAt []int32
}

// Row returns the arguments of row i, which is a call of f.
func (t *CallArgs) Row(i int, f *Function) Args {
	return Args{f, t.Values[t.ValueAt[i]:t.ValueAt[i+1]], t.Long[t.LongAt[i]:t.LongAt[i+1]]}
}

// Reset removes all rows.
func (t *CallArgs) Reset() {
	t.Values, t.Long = t.Values[:0], t.Long[:0]
	t.ValueAt, t.LongAt = append(t.ValueAt[:0], 0), append(t.LongAt[:0], 0)
}

// Append adds a row.
func (t *CallArgs) Append(values []uint64, long []byte) {
	t.Values = append(t.Values, values...)
	if len(long) > 0 {
		t.Long = append(t.Long, long...)
	}
	t.ValueAt, t.LongAt = append(t.ValueAt, int32(len(t.Values))), append(t.LongAt, int32(len(t.Long)))
}

// fill is a quicker Append for all the rows of a reader.
func (t *CallArgs) fill(r *ArgReader) {
	// Copying too many values costs less than a copy of unforeseeable length.
	const block = 8
	t.Reset()
	t.Long = append(t.Long, r.data...)
	valueAt := slices.Grow(t.ValueAt, len(r.column))[:len(r.column)+1]
	longAt := slices.Grow(t.LongAt, len(r.column))[:len(r.column)+1]
	values, at := t.Values[:cap(t.Values)], uint(0)
	for r.Next() {
		v := r.current()
		if uint(len(values)) < at+uint(len(v.values)) {
			values = append(values, make([]uint64, len(values)+len(v.values))...)
		}
		for k := uint(0); k < v.width; k += block {
			src, dst := (*[block]uint64)(v.values[k:]), (*[block]uint64)(values[at+k:])
			copied := *src // by way of a variable, since the compiler calls memmove for arrays that might overlap
			*dst = copied
		}
		at += v.width
		valueAt[r.Row+1], longAt[r.Row+1] = int32(at), int32(r.dataAt)
	}
	t.Values = values[:at]
	t.ValueAt, t.LongAt = valueAt, longAt
}
