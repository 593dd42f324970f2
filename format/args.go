package format

import "encoding/binary"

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
