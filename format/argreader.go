package format

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

var errArgs = errors.New("the arguments do not fit the calls")

// ArgReader walks the arguments of a chunk of calls. It is much quicker than a CallArgs
// where few rows are wanted. Decoder.ReadArgs starts it, and reuses its memory.
type ArgReader struct {
	// Row is the one that Next came to.
	Row int

	// stream has, for each row, a lane, a mask, and a difference for each bit of the mask: see argEncoder.
	// It ends with padding.
	stream []byte
	at     uint
	// data is the chunk's long data, and dataAt where that of the next row begins.
	data   []byte
	dataAt uint64

	column    []uint16
	functions []Function
	// wanted is by function, and kept by row. Each is nil for all.
	wanted, kept []bool
	// last is by function and lane, and points into vectors, of which the first used are taken.
	last    []*vector
	vectors []*vector
	used    int
	// key is the place in last of the vector of Row.
	key    uint
	failed bool
}

// padding is bytes that begin no integer, and enough of them that one load holds any integer before them.
const padding = "\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1\xc1"

// vector is the arguments of the latest call of one function and lane.
type vector struct {
	// sizes has a bit for each value that is the size of some data, and long sums the sizes that are not short.
	sizes, long uint64
	width       uint
	wanted      bool
	values      [64]uint64
}

func (r *ArgReader) begin(array []byte, column []uint16, functions []Function, wanted []bool) error {
	_, ints, err := msgp.ReadArrayHeaderBytes(array)
	*r = ArgReader{
		Row:       -1,
		stream:    append(append(r.stream[:0], ints...), padding...),
		data:      r.data,
		column:    column,
		functions: functions,
		wanted:    wanted,
		last:      slices.Grow(r.last[:0], len(functions)*lanes)[:len(functions)*lanes],
		vectors:   r.vectors,
	}
	clear(r.last)
	return err
}

// Keep has Next pass over the rows that are not marked, and stop after the last mark.
func (r *ArgReader) Keep(rows []bool) { r.kept, r.column = rows, r.column[:len(rows)] }

func (r *ArgReader) current() *vector { return r.last[r.key] }

// Args are the row's arguments. They must not be changed, and last until Next.
func (r *ArgReader) Args() Args { return Args{&r.functions[r.column[r.Row]], r.Values(), r.Long()} }

// Values are the row's Args.Values. They must not be changed.
func (r *ArgReader) Values() []uint64 { return r.current().values[:r.current().width&63] }

// Long is the row's Args.Long.
func (r *ArgReader) Long() []byte { return r.data[r.dataAt-r.current().long : r.dataAt] }

// Next goes to the next row of a wanted function, and reports whether there is one.
func (r *ArgReader) Next() bool {
again:
	// This loop calls nothing, so that its state stays in registers.
	b, at := r.stream, r.at
	row := r.Row + 1
	for ; uint(row) < uint(len(r.column)); row++ {
		lane := uint(b[at])
		key := uint(r.column[row])*lanes + lane
		if lane >= lanes || key >= uint(len(r.last)) || r.last[key] == nil {
			break
		}
		r.key = key
		v, changed := r.last[key], uint64(b[at+1])
		at += 2
		if changed >= 0x80 {
			size := intSizes[changed]
			if size == 0 {
				return r.fail()
			}
			changed, at = wideInt(b[at-1:], size), at+uint(size)
		}
		for rest := changed; rest != 0; rest &= rest - 1 {
			difference := uint64(int8(b[at]))
			at++
			if int64(difference) < -32 {
				size := intSizes[byte(difference)]
				if size == 0 {
					return r.fail()
				}
				difference, at = wideInt(b[at-1:], size), at+uint(size)
			}
			v.values[bits.TrailingZeros64(rest)&63] += difference
		}
		if changed&v.sizes != 0 {
			v.sumLong()
		}
		r.dataAt += v.long
		if r.dataAt > uint64(len(r.data)) || changed>>(v.width&63) != 0 {
			return r.fail()
		}
		if v.wanted && (r.kept == nil || r.kept[row]) {
			r.at, r.Row = at, row
			return true
		}
	}
	r.at, r.Row = at, row-1
	if row < len(r.column) && r.prepare() {
		goto again
	}
	r.failed = r.failed || row < len(r.column) || r.at > uint(len(r.stream)-len(padding))
	return false
}

func (r *ArgReader) fail() bool {
	r.failed, r.Row = true, len(r.column)
	return false
}

// intSizes is, by its leading byte, how many more a msgpack integer has.
var intSizes = [256]uint8{uint8Lead: 1, 2, 4, 8, 1, 2, 4, 8}

// wideInt returns the integer at the start of b, which has size bytes after its leading one.
func wideInt(b []byte, size uint8) uint64 {
	w, unused := binary.BigEndian.Uint64(b[1:9]), (64-8*size)&63
	if b[0] >= int8Lead {
		return uint64(int64(w) >> unused)
	}
	return w >> unused
}

// prepare readies the next row for Next, if it can: it makes the row's vector, or
// skips the leading bytes of a lane that is written in more bytes than it needs.
func (r *ArgReader) prepare() bool {
	id, lane := int(r.column[r.Row+1]), r.stream[r.at]
	if size := intSizes[lane]; size > 0 && wideInt(r.stream[r.at:], size) < lanes {
		r.at += uint(size)
		return true
	}
	if id >= len(r.functions) || lane >= lanes {
		return false
	}
	if r.used == len(r.vectors) {
		r.vectors = append(r.vectors, new(vector))
	}
	v, f := r.vectors[r.used], &r.functions[id]
	*v = vector{width: uint(f.values), wanted: r.wanted == nil || r.wanted[id]}
	for _, at := range f.Sizes() {
		v.sizes |= 1 << at
	}
	r.last[id*lanes+int(lane)] = v
	r.used++
	return true
}

func (v *vector) sumLong() {
	v.long = 0
	for sizes := v.sizes; sizes != 0; sizes &= sizes - 1 {
		// The limit keeps the sum from wrapping, and is still more than any chunk holds.
		v.long += min(longSize(v.values[bits.TrailingZeros64(sizes)&63]), MaxPartSize+1)
	}
}
