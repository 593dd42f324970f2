// Package fasttext makes text at gigabytes a second, for the outputs that have
// a line for every event. strconv and bufio would take most of their time.
package fasttext

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

const zeros = 0x3030303030303030

// eight spreads v, which is below 1e8, over eight bytes of one decimal digit
// each, the first digit lowest. Each step halves all the fields at once.
func eight(v uint64) uint64 {
	fours := v/10000 | v%10000<<32
	high := fours * 10486 >> 20 & 0x7f_0000007f // each field / 100
	twos := high | (fours-high*100)<<16
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f // each field / 10
	return high | (twos-high*10)<<8
}

// trimmed appends eight digits without their leading zeros, given their values and their characters.
func trimmed(b []byte, values, text uint64) []byte {
	skip := bits.TrailingZeros64(values|1<<56) &^ 7
	b = binary.LittleEndian.AppendUint64(b, text>>(skip&63))
	return b[:len(b)-skip/8]
}

// Uint appends v in decimal.
func Uint(b []byte, v uint64) []byte {
	switch {
	case v < 10:
		return append(b, '0'+byte(v))
	case v < 100:
		return append(b, '0'+byte(v/10), '0'+byte(v%10))
	case v < 1e8:
		digits := eight(v)
		return trimmed(b, digits, digits|zeros)
	case v < 1e16:
		digits := eight(v / 1e8)
		return binary.LittleEndian.AppendUint64(trimmed(b, digits, digits|zeros), eight(v%1e8)|zeros)
	default:
		return strconv.AppendUint(b, v, 10)
	}
}

// Int appends v in decimal.
func Int(b []byte, v int64) []byte {
	if v < 0 {
		b, v = append(b, '-'), -v
	}
	return Uint(b, uint64(v))
}

// Times appends numbers that are close to each other, as the times of a log
// are. It keeps the text of all but their last four digits.
type Times struct {
	base uint64
	size int
	high [16]byte
}

// Append appends v in decimal.
func (t *Times) Append(b []byte, v int64) []byte {
	low := uint64(v) - t.base
	if low >= 1e4 || t.size == 0 {
		if v < 1e4 {
			return Int(b, v)
		}
		low, t.size = uint64(v%1e4), len(Uint(t.high[:0], uint64(v/1e4)))
		t.base = uint64(v) - low
	}
	twos := uint32(low)/100 | uint32(low)%100<<16
	tens := twos * 103 >> 10 & 0x000f_000f
	n := len(b) + t.size
	b = slices.Grow(b, len(t.high)+4)[:n+4]
	*(*[16]byte)(b[n-t.size:][:16]) = t.high
	binary.LittleEndian.PutUint32(b[n:], tens|(twos-tens*10)<<8|zeros>>32)
	return b
}

// Thousandths appends v/1000 with three decimals.
func Thousandths(b []byte, v int64) []byte {
	size := uint64(v)
	if v < 0 {
		b, size = append(b, '-'), -size
	}
	digits, skip := eight(size%1e8), 0
	if size >= 1e8 {
		b = Uint(b, size/1e8)
	} else {
		skip = bits.TrailingZeros64(digits|1<<32) &^ 7
	}
	text := digits | zeros
	b = binary.LittleEndian.AppendUint64(b, text>>(skip&63))
	return binary.LittleEndian.AppendUint32(b[:len(b)-3-skip/8], '.'|uint32(text>>40)<<8)
}

// nibbles is eight for hexadecimal digits. It also returns their characters.
func nibbles(v uint32) (values, text uint64) {
	x := uint64(v)
	x = (x | x<<16) & 0x0000ffff_0000ffff
	x = (x | x<<8) & 0x00ff00ff_00ff00ff
	x = bits.ReverseBytes64((x | x<<4) & 0x0f0f0f0f_0f0f0f0f)
	letters := (x + 0x06060606_06060606) >> 4 & 0x01010101_01010101
	return x, x + zeros + letters*('a'-'9'-1)
}

// Pointer appends v as C++ streams print a pointer: 0x and hexadecimal digits, or 0.
func Pointer(b []byte, v uint64) []byte {
	if v == 0 {
		return append(b, '0')
	}
	b = append(b, '0', 'x')
	values, text := nibbles(uint32(v))
	if v>>32 == 0 {
		return trimmed(b, values, text)
	}
	values, high := nibbles(uint32(v >> 32))
	return binary.LittleEndian.AppendUint64(trimmed(b, values, high), text)
}
