package format

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/tinylib/msgp/msgp"
)

// coding is how a column's values become the integers that are stored.
type coding uint8

const (
	plain coding = iota // the values
	runs                // pairs of a count and a value
	delta               // each value less the one before
	since               // each value less the same row of another column
	after               // each value less the one before and that row's other column
	ids                 // as delta, but 0 stands for 0 and is left out of the chain
)

var errColumnLength = errors.New("its length is not the chunk's row count")

func (s *slice[T]) decode(b []byte, rows int, c coding, against Vector) error {
	values := s.resize(rows)[:rows]
	if b == nil {
		clear(values)
		return nil
	}
	n, b, err := msgp.ReadArrayHeaderBytes(b)
	switch {
	case err != nil:
		return err
	case c == runs:
		return readRuns(values, b, n)
	case int(n) != rows:
		return errColumnLength
	}
	if _, err := readInts(values, b); err != nil {
		return err
	}
	var last T
	switch c {
	case delta:
		for i, v := range values {
			last += v
			values[i] = last
		}
	case since:
		for i, other := range ValuesOf[T](against)[:rows] {
			values[i] += other
		}
	case after:
		for i, other := range ValuesOf[T](against)[:rows] {
			last += values[i]
			values[i] = last
			last += other
		}
	case ids:
		sumIDs(values)
	default:
	}
	return nil
}

// The leading bytes of msgpack's integers that do not fit in one byte.
const (
	uint8Lead, uint16Lead, uint32Lead = 0xcc, 0xcd, 0xce
	int8Lead, int16Lead               = 0xd0, 0xd1
)

// readInts fills dst from the integers at the start of b and returns the rest of b.
// Neighbours tend to have the same width, so it takes as many as one load holds.
func readInts[T Integer](dst []T, b []byte) ([]byte, error) {
	for i, at := 0, 0; ; {
	usual:
		for at+8 <= len(b) && i+8 <= len(dst) {
			w, d := binary.BigEndian.Uint64(b[at:at+8:at+8]), dst[i:i+8:i+8]
			switch lead := byte(w >> 56); {
			case w&0x8080808080808080 == 0:
				d[0], d[1], d[2], d[3] = T(byte(w>>56)), T(byte(w>>48)), T(byte(w>>40)), T(byte(w>>32))
				d[4], d[5], d[6], d[7] = T(byte(w>>24)), T(byte(w>>16)), T(byte(w>>8)), T(byte(w))
				i, at = i+8, at+8
			case w&0xff0000ff00000000 == uint16Lead<<56|uint16Lead<<32:
				d[0], d[1] = T(uint16(w>>40)), T(uint16(w>>16))
				i, at = i+2, at+6
			case lead < 0x80:
				// The values from the first wide integer on are wrong, and a later round overwrites them.
				d[0], d[1], d[2], d[3] = T(lead), T(byte(w>>48)), T(byte(w>>40)), T(byte(w>>32))
				d[4], d[5], d[6] = T(byte(w>>24)), T(byte(w>>16)), T(byte(w>>8))
				n := bits.LeadingZeros64(w&0x8080808080808080) / 8
				i, at = i+n, at+n
			case lead-uint8Lead <= uint32Lead-uint8Lead:
				size := 1 << (lead & 3)
				d[0] = T(w << 8 >> ((64 - 8*size) & 63))
				i, at = i+1, at+1+size
			case lead-int8Lead <= int16Lead-int8Lead:
				size := 1 << (lead & 3)
				d[0] = T(int64(w<<8) >> ((64 - 8*size) & 63))
				i, at = i+1, at+1+size
			case int8(lead) >= -32:
				d[0] = T(int8(lead))
				i, at = i+1, at+1
			default:
				break usual
			}
		}
		if i == len(dst) {
			return b[at:], nil
		}
		v, rest, err := msgp.ReadInt64Bytes(b[at:])
		if err != nil {
			return nil, err
		}
		dst[i] = T(v)
		i, at = i+1, len(b)-len(rest)
	}
}

// readRuns fills dst from the n integers, in pairs, that are all of b.
func readRuns[T Integer](dst []T, b []byte, n uint32) (err error) {
	var block [512]int64
	for ; n > 0 && n%2 == 0; n -= min(n, uint32(len(block))) {
		pairs := block[:min(n, uint32(len(block)))]
		b, err = readInts(pairs, b)
		if err != nil {
			return err
		}
		for ; len(pairs) >= 2; pairs = pairs[2:] {
			run, v := pairs[0], T(pairs[1])
			if run < 1 || run > int64(len(dst)) {
				return errColumnLength
			}
			if run <= 8 && len(dst) >= 8 {
				// Writing too many values costs less than a loop of unforeseeable length.
				dst[0], dst[1], dst[2], dst[3], dst[4], dst[5], dst[6], dst[7] = v, v, v, v, v, v, v, v
			} else {
				fill(dst[:run], v)
			}
			dst = dst[run:]
		}
	}
	if len(b)+len(dst) > 0 {
		return errColumnLength
	}
	return nil
}

func fill[T any](dst []T, v T) {
	n := min(len(dst), 16)
	for i := range n {
		dst[i] = v
	}
	for n < len(dst) {
		n += copy(dst[n:], dst[:n])
	}
}

// sumIDs turns the stored integers of the coding ids into the IDs.
func sumIDs[T Integer](dst []T) {
	var last T
	for i, step := range dst {
		if step > 0 {
			last += step - 1
		} else {
			last += step
		}
		if step != 0 {
			dst[i] = last
		}
	}
}
