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

// fours holds the four characters of each number below 1e4, the first lowest.
var fours [1e4]uint32

func init() {
	for v := range uint32(len(fours)) {
		fours[v] = v/1000 | v/100%10<<8 | v/10%10<<16 | v%10<<24 | zeros>>32
	}
}

// eight is the same for v below 1e8.
func eight(v uint32) uint64 { return uint64(fours[v/1e4]) | uint64(fours[v%1e4])<<32 }

// trimmed appends eight characters without their leading zeros.
func trimmed(b []byte, text uint64) []byte {
	skip := bits.TrailingZeros64(text^zeros|1<<56) &^ 7
	b = binary.LittleEndian.AppendUint64(b, text>>(skip&63))
	return b[:len(b)-skip/8]
}

// Uint appends v in decimal.
func Uint(b []byte, v uint64) []byte {
	switch {
	case v < 10:
		return append(b, '0'+byte(v))
	case v < 1e8:
		return trimmed(b, eight(uint32(v)))
	case v < 1e16:
		return binary.LittleEndian.AppendUint64(trimmed(b, eight(uint32(v/1e8))), eight(uint32(v%1e8)))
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
	n := len(b) + t.size
	b = slices.Grow(b, len(t.high)+4)[:n+4]
	*(*[16]byte)(b[n-t.size:][:16]) = t.high
	binary.LittleEndian.PutUint32(b[n:], fours[low])
	return b
}

// Thousandths appends v/1000 with three decimals.
func Thousandths(b []byte, v int64) []byte {
	size := uint64(v)
	if v < 0 {
		b, size = append(b, '-'), -size
	}
	if whole := size / 1000; whole < 1e8 {
		b = trimmed(b, eight(uint32(whole))) // as Uint does, without a call
	} else {
		b = Uint(b, whole)
	}
	return binary.LittleEndian.AppendUint32(b, fours[size%1000]-'0'+'.')
}

// nibbles is eight for hexadecimal digits.
func nibbles(v uint32) uint64 {
	x := uint64(v)
	x = (x | x<<16) & 0x0000ffff_0000ffff
	x = (x | x<<8) & 0x00ff00ff_00ff00ff
	x = bits.ReverseBytes64((x | x<<4) & 0x0f0f0f0f_0f0f0f0f)
	letters := (x + 0x06060606_06060606) >> 4 & 0x01010101_01010101
	return x + zeros + letters*('a'-'9'-1)
}

// Pointer appends v as C++ streams print a pointer: 0x and hexadecimal digits, or 0.
func Pointer(b []byte, v uint64) []byte {
	if v == 0 {
		return append(b, '0')
	}
	b = append(b, '0', 'x')
	if v>>32 == 0 {
		return trimmed(b, nibbles(uint32(v)))
	}
	return binary.LittleEndian.AppendUint64(trimmed(b, nibbles(uint32(v>>32))), nibbles(uint32(v)))
}
