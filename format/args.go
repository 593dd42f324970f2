package format

import (
	"encoding/binary"
	"math/bits"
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
