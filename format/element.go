package format

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Element is the type of the numbers in a kernel argument's memory.
type Element struct {
	// Class is 'f', 'i' or 'u', as in NumPy.
	Class byte
	// Size is that of one number, in bytes.
	Size int
	// Lanes is how many numbers lie in one vector or pixel. A float3 takes up 4.
	Lanes int
}

// Byte is the Element of memory whose type is unknown.
var Byte = Element{'u', 1, 1}

var numberTypes = map[string]Element{
	"char": {'i', 1, 1}, "short": {'i', 2, 1}, "int": {'i', 4, 1}, "long": {'i', 8, 1},
	"uchar": {'u', 1, 1}, "ushort": {'u', 2, 1}, "uint": {'u', 4, 1}, "ulong": {'u', 8, 1},
	"half": {'f', 2, 1}, "float": {'f', 4, 1}, "double": {'f', 8, 1},
}

var vectorLanes = map[string]int{"": 1, "2": 2, "3": 4, "4": 4, "8": 8, "16": 16}

// ParseElement reads an OpenCL C type such as "float4" or "uint*".
func ParseElement(name string) (Element, bool) {
	name = strings.TrimPrefix(strings.TrimSuffix(name, "*"), "atomic_")
	scalar := strings.TrimRight(name, "0123456789")
	e, ok := numberTypes[scalar]
	if e.Lanes = vectorLanes[name[len(scalar):]]; !ok || e.Lanes == 0 {
		return Byte, false
	}
	return e, true
}

// channelTypes has the values of Image.ChannelType that give each channel whole bytes.
var channelTypes = map[uint32]string{
	0x10D0: "char", 0x10D1: "short", 0x10D2: "uchar", 0x10D3: "ushort", // normalised
	0x10D7: "char", 0x10D8: "short", 0x10D9: "int", 0x10DA: "uchar", 0x10DB: "ushort", 0x10DC: "uint",
	0x10DD: "half", 0x10DE: "float",
}

// Element returns the type of the argument's memory, or Byte and false.
func (a *LaunchArg) Element() (Element, bool) {
	if a.Image == nil {
		return ParseElement(a.Type)
	}
	e, ok := ParseElement(channelTypes[a.Image.ChannelType])
	if a.Image.PixelSize%uint64(e.Size) != 0 {
		e, ok = Byte, false
	}
	e.Lanes = int(a.Image.PixelSize) / e.Size
	return e, ok
}

// bits returns the number at the start of data, sign-extended if it has a sign.
func (e Element) bits(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data[:e.Size])
	bits := binary.LittleEndian.Uint64(word[:])
	if unused := 64 - 8*e.Size; e.Class == 'i' {
		return uint64(int64(bits<<unused) >> unused)
	}
	return bits
}

// Value returns the number at the start of data.
func (e Element) Value(data []byte) float64 {
	switch {
	case e.Class == 'i':
		return float64(int64(e.bits(data)))
	case e.Class == 'u':
		return float64(e.bits(data))
	case e.Size == 2:
		return halfValue(binary.LittleEndian.Uint16(data))
	case e.Size == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data))
}

// Format prints the number at the start of data with all the digits that tell it from its neighbours.
func (e Element) Format(data []byte) string {
	switch e.Class {
	case 'i':
		return strconv.FormatInt(int64(e.bits(data)), 10)
	case 'u':
		return strconv.FormatUint(e.bits(data), 10)
	}
	return strconv.FormatFloat(e.Value(data), 'g', -1, max(8*e.Size, 32))
}

// Distance returns how far apart two integers are. Value would round large ones.
func (e Element) Distance(a, b []byte) uint64 {
	x, y := e.bits(a), e.bits(b)
	if e.Class == 'i' {
		x, y = x^1<<63, y^1<<63
	}
	return max(x, y) - min(x, y)
}

// Position says where the n-th number of the argument's memory lies: "element 7",
// "element 7, lane 2" in a vector, or "pixel (3, 4), channel 2" in an image.
func (a *LaunchArg) Position(e Element, n int) string {
	where, part, lane := fmt.Sprintf("element %d", n/e.Lanes), "lane", n%e.Lanes
	if im := a.Image; im != nil {
		row, inRow := uint64(n*e.Size)/im.RowPitch, uint64(n*e.Size)%im.RowPitch
		at := []any{inRow / im.PixelSize, row % im.Extent[1], row / im.Extent[1]}
		where, part, lane = fmt.Sprintf("pixel (%d, %d)", at[:2]...), "channel", int(inRow%im.PixelSize)/e.Size
		if im.Extent[2] > 1 {
			where = fmt.Sprintf("pixel (%d, %d, %d)", at...)
		}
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
