package format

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

// fill replaces the rows by all those of a reader.
func (t *CallArgs) fill(r *ArgReader) {
	t.Reset()
	for r.Next() {
		t.Append(r.Values(), r.Long())
	}
}
