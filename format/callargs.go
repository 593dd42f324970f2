package format

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// CallArgs holds the arguments of a chunk of calls, for access by row.
type CallArgs struct {
	// Row i has Values[ValueAt[i]:ValueAt[i+1]] and Long[LongAt[i]:LongAt[i+1]].
	Values          []uint64
	Long            []byte
	ValueAt, LongAt []int32

	// ints is the chunk's stream: for each row a lane, a mask, and a difference for each bit of the mask.
	ints []uint64
	// last is, by function and lane, where its latest row is in Values.
	last [][lanes]int32
	// row, next and long count the rows, ints and bytes of Long that have been decoded.
	row, next int
	long      uint64
}

// Row returns the arguments of row i, which is a call of f.
func (t *CallArgs) Row(i int, f *Function) Args {
	return Args{f, t.Values[t.ValueAt[i]:t.ValueAt[i+1]], t.Long[t.LongAt[i]:t.LongAt[i+1]]}
}

var errArgs = errors.New("the arguments do not fit the calls")

// block is how many values are copied at a time. Values has that much room to spare,
// since copying too many costs less than a copy of unforeseeable length.
const block = 8

// begin reads the integers in b, and makes room for so many rows.
func (t *CallArgs) begin(b []byte, rows int, api *API) error {
	count, b, err := msgp.ReadArrayHeaderBytes(b)
	if err != nil {
		return err
	}
	if int(count) > min(len(b), rows*(2+MaxValues)) {
		return errArgs
	}
	t.ints, t.last = resize(t.ints, int(count)), resize(t.last, len(api.Functions))
	// Row 0 comes after a vector of zeros, which is where each lane starts.
	t.Values, t.ValueAt, t.LongAt = resize(t.Values, MaxValues), resize(t.ValueAt, rows+1), resize(t.LongAt, rows+1)
	t.ValueAt[0], t.LongAt[0], t.row, t.next, t.long = MaxValues, 0, 0, 0, 0
	clear(t.Values)
	clear(t.last)
	_, err = readInts(t.ints, b)
	return err
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// fill makes the next rows, each from the last one of its function and lane.
func (t *CallArgs) fill(functions []uint16, api *API) error {
	ints, values, at, long := t.ints[t.next:], t.Values[:cap(t.Values)], len(t.Values), t.long
	valueAt, longAt := t.ValueAt[t.row+1:][:len(functions)], t.LongAt[t.row+1:][:len(functions)]
	for i, id := range functions {
		if int(id) >= len(api.Functions) {
			return errArgs
		}
		f := &api.Functions[id]
		if len(ints) < 2 || ints[0] >= lanes || ints[1]>>(f.values&63) != 0 {
			return errArgs
		}
		if len(values)-at < MaxValues+block {
			values = append(values, make([]uint64, len(values)+block)...)
		}
		last, changed := &t.last[id][ints[0]], ints[1]
		for k, from := 0, int(*last); k < f.values; k += block {
			src, dst := (*[block]uint64)(values[from+k:]), (*[block]uint64)(values[at+k:])
			dst[0], dst[1], dst[2], dst[3] = src[0], src[1], src[2], src[3]
			dst[4], dst[5], dst[6], dst[7] = src[4], src[5], src[6], src[7]
		}
		row := values[at:][:f.values]
		for *last, ints = int32(at), ints[2:]; changed != 0; changed &= changed - 1 {
			if len(ints) == 0 {
				return errArgs
			}
			row[bits.TrailingZeros64(changed)] += ints[0]
			ints = ints[1:]
		}
		for k := len(f.Params) + 1; k < len(row); k += 2 {
			if row[k] > ShortData+1 {
				if row[k]-1 > uint64(len(t.Long))-long {
					return errArgs
				}
				long += row[k] - 1
			}
		}
		at += f.values
		valueAt[i], longAt[i] = int32(at), int32(long)
	}
	t.Values, t.row, t.next, t.long = values[:at], t.row+len(functions), len(t.ints)-len(ints), long
	return nil
}

// leastStretch is the fewest like calls among which folding saves time.
const leastStretch = 8

// fillFolded makes all rows, as Decoder.FoldedArgs describes.
func (t *CallArgs) fillFolded(c *Calls, api *API) error {
	functions, sameUntil := c.Function, [3]int{}
	for from := 0; from+leastStretch <= len(functions); {
		if functions[from] != functions[from+leastStretch-1] || c.Kernel[from] != c.Kernel[from+leastStretch-1] {
			from++
			continue
		}
		to := min(runEnd(&sameUntil[0], c.Thread, from), runEnd(&sameUntil[1], c.Status, from), runEnd(&sameUntil[2], c.Kernel, from))
		if to = from + runLength(functions[from:to]); to-from >= leastStretch {
			if err := t.fill(functions[t.row:from+1], api); err != nil {
				return err
			}
			if err := t.foldStretch(functions[:to-1], t.ValueAt[from], api); err != nil {
				return err
			}
		}
		from = to
	}
	return t.fill(functions[t.row:], api)
}

// runEnd returns the end of the run of equal values that row is in, which it keeps in end for later rows.
func runEnd[T integer](end *int, column []T, row int) int {
	if *end <= row {
		*end = row + runLength(column[row:])
	}
	return *end
}

// foldStretch makes the rest of the rows of functions, which are alike. The first of their stretch is at first in Values.
func (t *CallArgs) foldStretch(functions []uint16, first int32, api *API) error {
	id, long := functions[len(functions)-1], uint64(t.LongAt[t.row-1])
	f := &api.Functions[id]
	for t.row < len(functions) {
		if t.long == long && f.values > len(f.Params)+1 {
			t.fold(len(functions), &t.last[id], first, f.values-1)
		}
		if err := t.fill(functions[t.row:min(t.row+1, len(functions))], api); err != nil {
			return err
		}
	}
	return nil
}

// fold goes on up to row to, as long as each row changes no value but one, of an earlier row that is at first or later.
func (t *CallArgs) fold(to int, last *[lanes]int32, first int32, value int) {
	ints, values, next, bit := t.ints, t.Values[value:], t.next, uint64(1)<<(value&63)
	valueAt, longAt := t.ValueAt[t.row+1:to+1], t.LongAt[t.row+1:to+1]
	at, long, n := int32(len(t.Values)), int32(t.long), 0
	for ; n < len(valueAt) && next+2 < len(ints); n++ {
		lane, changed := ints[next], ints[next+1]
		if lane >= lanes || last[lane] < first {
			break
		}
		if changed == bit {
			values[last[lane]] += ints[next+2]
			next++
		} else if changed != 0 {
			break
		}
		valueAt[n], longAt[n], next = at, long, next+2
	}
	t.row, t.next = t.row+n, next
}
