// Package number reads, compares and prints the numbers in a kernel argument's memory.
package number

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"ptitrace/format"
)

// bits returns the number at the start of data, sign-extended if it has a sign.
func bits(e format.Element, data []byte) uint64 {
	var word [8]byte
	copy(word[:], data[:e.Size])
	value := binary.LittleEndian.Uint64(word[:])
	if e.Class == 'i' {
		unused := 64 - 8*e.Size
		return uint64(int64(value<<unused) >> unused)
	}
	return value
}

// Value returns the number at the start of data.
func Value(e format.Element, data []byte) float64 {
	switch {
	case e.Class == 'i':
		return float64(int64(bits(e, data)))
	case e.Class == 'u':
		return float64(bits(e, data))
	case e.Size == 2:
		return halfValue(binary.LittleEndian.Uint16(data))
	case e.Size == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data))
}

// Format prints the number at the start of data, with all the digits that tell it from its neighbours.
func Format(e format.Element, data []byte) string { return string(Append(nil, e, data)) }

// Append is Format for text that is built in a buffer.
func Append(text []byte, e format.Element, data []byte) []byte {
	switch e.Class {
	case 'i':
		return strconv.AppendInt(text, int64(bits(e, data)), 10)
	case 'u':
		return strconv.AppendUint(text, bits(e, data), 10)
	}
	return strconv.AppendFloat(text, Value(e, data), 'g', -1, max(8*e.Size, 32))
}

// LikelyFloat guesses whether a scalar of unknown type could well be a float or a double, and returns that type.
// Read as floats, the usual integers and pointers are tiny numbers or NaNs, so those are not likely.
func LikelyFloat(data []byte) (e format.Element, likely bool) {
	e = format.Element{Class: 'f', Size: len(data), Lanes: 1}
	return e, (e.Size == 4 || e.Size == 8) && math.Abs(Value(e, data)) >= 1e-30
}

// Distance returns how far apart two integers are. Value would round large ones.
func Distance(e format.Element, a, b []byte) uint64 {
	x, y := bits(e, a), bits(e, b)
	if e.Class == 'i' {
		x, y = x^1<<63, y^1<<63
	}
	return max(x, y) - min(x, y)
}

// Position says where the n-th number of the argument's memory lies: "element 7",
// "element 7, lane 2" in a vector, or "pixel (3, 4), channel 2" in an image.
func Position(a *format.LaunchArg, e format.Element, n int) string {
	where := fmt.Sprintf("element %d", n/e.Lanes)
	part, lane := "lane", n%e.Lanes
	if im := a.Image; im != nil {
		row, inRow := uint64(n*e.Size)/im.RowPitch, uint64(n*e.Size)%im.RowPitch
		x, y := inRow/im.PixelSize, row%im.Extent[1]
		where = fmt.Sprintf("pixel (%d, %d)", x, y)
		if im.Extent[2] > 1 {
			where = fmt.Sprintf("pixel (%d, %d, %d)", x, y, row/im.Extent[1])
		}
		part, lane = "channel", int(inRow%im.PixelSize)/e.Size
	}
	if e.Lanes == 1 {
		return where
	}
	return fmt.Sprintf("%s, %s %d", where, part, lane)
}

// halfValue decodes IEEE 754's binary16.
func halfValue(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var value float64
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		value = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		value = math.Inf(1)
	default:
		value = math.NaN()
	}
	if bits>>15 != 0 {
		return -value
	}
	return value
}
