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
	t.Values, t.Long, t.ValueAt, t.LongAt = t.Values[:0], t.Long[:0], append(t.ValueAt[:0], 0), append(t.LongAt[:0], 0)
}

// Append adds a row.
func (t *CallArgs) Append(values []uint64, long []byte) {
	if t.Values = append(t.Values, values...); len(long) > 0 {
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
	valueAt, longAt := slices.Grow(t.ValueAt, len(r.column))[:len(r.column)+1], slices.Grow(t.LongAt, len(r.column))[:len(r.column)+1]
	values, at := t.Values[:cap(t.Values)], uint(0)
	for r.Next() {
		v := r.current()
		if uint(len(values)) < at+uint(len(v.values)) {
			values = append(values, make([]uint64, len(values)+len(v.values))...)
		}
		for k := uint(0); k < v.width; k += block {
			src, dst := (*[block]uint64)(v.values[k:]), (*[block]uint64)(values[at+k:])
			dst[0], dst[1], dst[2], dst[3] = src[0], src[1], src[2], src[3]
			dst[4], dst[5], dst[6], dst[7] = src[4], src[5], src[6], src[7]
		}
		at += v.width
		valueAt[r.Row+1], longAt[r.Row+1] = int32(at), int32(r.dataAt)
	}
	t.Values, t.ValueAt, t.LongAt = values[:at], valueAt, longAt
}
