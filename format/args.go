package format

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

const (
	// MaxValues is the most values that one call's arguments may take.
	MaxValues = 62
	// ShortData is the size up to which pointed-to data is stored as a value.
	ShortData = 8
	// MaxData is how many bytes are kept of what one argument points to.
	MaxData = 1 << 20

	lanes = 16
)

// Args are one call's arguments.
type Args struct {
	Function *Function
	// Values holds one value per parameter, then the result, then two for each
	// parameter that has data: the data's size plus one (0 if it was not read),
	// and the data itself, little-endian, if it is short.
	Values []uint64
	// Long joins the data that is not short, in order.
	Long []byte
}

// Result is the handle or pointer that the call returned.
func (a Args) Result() uint64 { return a.Values[len(a.Function.Params)] }

// Data returns what parameter i pointed to, if that was kept. Short data is placed in buf.
func (a Args) Data(i int, buf *[ShortData]byte) ([]byte, bool) {
	items, long := a.Values[len(a.Function.Params)+1:], a.Long
	for j := range i + 1 {
		if a.Function.Params[j].Data == "" {
			continue
		}
		size := items[0] - 1
		switch {
		case items[0] == 0:
		case size > ShortData && j == i:
			return long[:size], true
		case size > ShortData:
			long = long[size:]
		case j == i:
			binary.LittleEndian.PutUint64(buf[:], items[1])
			return buf[:size], true
		}
		items = items[2:]
	}
	return nil, false
}

// history holds the last values seen for each function and lane. A call stores
// only how it differs from them, which in a loop is next to nothing.
type history struct {
	at     []int32 // by function and lane: 1 + an index into values
	values []uint64
}

func (h *history) of(function uint16, lane, n int) []uint64 {
	key := int(function)*lanes + lane
	if key >= len(h.at) || h.at[key] == 0 {
		h.add(key, n)
	}
	return h.values[h.at[key]-1:][:n]
}

func (h *history) add(key, n int) {
	if key >= len(h.at) {
		h.at = append(h.at, make([]int32, key+1-len(h.at))...)
	}
	h.at[key] = int32(len(h.values) + 1)
	h.values = append(h.values, make([]uint64, n)...)
}

func (h *history) reset() {
	clear(h.at)
	h.values = h.values[:0]
}

type argWriter struct {
	history
	ints  []byte
	count int
	long  []byte
}

// append adds the values of some calls of one function, which has width of them.
func (w *argWriter) append(function uint16, width int, all []uint64) {
	b, count := w.ints, w.count
	var last []uint64
	for lane := -1; len(all) > 0; all = all[width:] {
		values := all[:width]
		if lane >= 0 && width == 7 && onlyLastDiffers((*[7]uint64)(values), (*[7]uint64)(last)) {
			b, last[6] = appendInt(append(b, byte(lane), 1<<6), int64(values[6]-last[6])), values[6]
			count += 3
			continue
		}
		// Where kernel arguments are set, the second value is the index: each
		// index gets a history of its own.
		next := 0
		if width > 1 && values[1] < 1<<10 {
			next = int(values[1] % lanes)
		}
		if next != lane {
			lane, last = next, w.of(function, next, width)
		}
		last = last[:len(values)]
		var changed uint64
		for i, v := range values {
			if v != last[i] {
				changed |= 1 << (i & 63)
			}
		}
		b = appendInt(append(b, byte(lane)), int64(changed))
		for count += 2; changed != 0; changed &= changed - 1 {
			i := bits.TrailingZeros64(changed)
			b, last[i] = appendInt(b, int64(values[i]-last[i])), values[i]
			count++
		}
	}
	w.ints, w.count = b, count
}

// onlyLastDiffers spots a kernel argument that is set to one value after another.
func onlyLastDiffers(a, b *[7]uint64) bool {
	return (a[0]^b[0])|(a[1]^b[1])|(a[2]^b[2])|(a[3]^b[3])|(a[4]^b[4])|(a[5]^b[5]) == 0
}

func (w *argWriter) reset() {
	w.history.reset()
	w.ints, w.count, w.long = w.ints[:0], 0, w.long[:0]
}

// CallArgs holds the arguments of a chunk of calls, for access by row.
type CallArgs struct {
	// Row i has Values[ValueAt[i]:ValueAt[i+1]] and Long[LongAt[i]:LongAt[i+1]].
	Values          []uint64
	Long            []byte
	ValueAt, LongAt []int32

	ints []uint64
	// last is, by function and lane, where its latest row is in Values.
	last []int32
}

// Row returns the arguments of row i, which is a call of f.
func (t *CallArgs) Row(i int, f *Function) Args {
	return Args{f, t.Values[t.ValueAt[i]:t.ValueAt[i+1]], t.Long[t.LongAt[i]:t.LongAt[i+1]]}
}

var errArgs = errors.New("the arguments do not fit the calls")

// block is how many values are copied at a time. Values has that much room to spare,
// since copying too many costs less than a copy of unforeseeable length.
const block = 8

// decode reads the integers in b, given t.Long and each row's function.
func (t *CallArgs) decode(b []byte, functions []uint16, api *API) error {
	count, b, err := msgp.ReadArrayHeaderBytes(b)
	if err != nil {
		return err
	}
	if int(count) > min(len(b), len(functions)*(2+MaxValues)) {
		return errArgs
	}
	t.ints = slices.Grow(t.ints[:0], int(count))[:count]
	if _, err := readInts(t.ints, b); err != nil {
		return err
	}
	// Row 0 comes after a vector of zeros, which is where each lane starts.
	size := int32(MaxValues)
	t.ValueAt = slices.Grow(t.ValueAt[:0], len(functions)+1)[:len(functions)+1]
	t.LongAt = slices.Grow(t.LongAt[:0], len(functions)+1)[:len(functions)+1]
	t.ValueAt[0], t.LongAt[0] = size, 0
	highest := 0
	for i, id := range functions {
		if int(id) >= len(api.Functions) {
			return errArgs
		}
		size, highest = size+int32(api.Functions[id].values), max(highest, int(id))
		t.ValueAt[i+1] = size
	}
	t.Values = slices.Grow(t.Values[:0], int(size)+block)[:size]
	t.last = slices.Grow(t.last[:0], (highest+1)*lanes)[:(highest+1)*lanes]
	clear(t.Values[:MaxValues])
	clear(t.last)
	return t.fill(functions, api)
}

// fill makes each row from the last one of its function and lane.
func (t *CallArgs) fill(functions []uint16, api *API) error {
	ints, values, valueAt, longAt := t.ints, t.Values[:cap(t.Values)], t.ValueAt[:len(functions)], t.LongAt[1:][:len(functions)]
	var long uint64
	for i, id := range functions {
		f := &api.Functions[id]
		if len(ints) < 2 || ints[0] >= lanes || ints[1]>>(f.values&63) != 0 {
			return errArgs
		}
		last, changed, at := &t.last[int(id)*lanes+int(ints[0])], ints[1], int(valueAt[i])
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
		longAt[i] = int32(long)
	}
	return nil
}
