package scan

import "reflect"

// Join appends a copy of b's rows to joined, which is nil at first, and returns it. It
// is for a consumer whose cost is by the batch. All must be of one scan, table and
// trace. The result may be kept; ReadArgs does not work on it.
func Join(joined, b Batch) Batch {
	if joined == nil {
		joined = reflect.New(reflect.TypeOf(b).Elem()).Interface().(Batch)
		take(joined, b, nil)
	}
	h, from := joined.head(), b.fields()
	for i, f := range joined.fields() {
		if f.in&h.columns != 0 {
			f.values.extend(h.rows, from[i].values)
		}
	}
	if calls, ok := b.(*Calls); ok && h.columns&Arguments != 0 {
		for i := range calls.Len() {
			args := calls.args.Row(i, nil)
			joined.(*Calls).args.Append(args.Values, args.Long)
		}
	}
	h.rows += b.Len()
	return joined
}

func (s slice[T]) extend(n int, from vector) {
	*s.values = append((*s.values)[:n], *from.(slice[T]).values...)
}
