package calltext

import (
	"encoding/hex"
	"math"
	"strconv"

	"ptitrace/analyze/render/fasttext"
)

// appendUntyped spells bytes whose type the API does not tell, such as a
// kernel's argument. Where more than one reading is likely it gives each.
func appendUntyped(text, data []byte) []byte {
	v := littleEndian(data)
	switch len(data) {
	case 1, 2:
		return fasttext.Uint(text, v)
	case 4:
		text = fasttext.Int(text, int64(int32(v)))
		return appendFloat(text, " or float ", float64(math.Float32frombits(uint32(v))), 32)
	case 8:
		if signed := int64(v); signed == int64(int32(v)) {
			text = fasttext.Int(text, signed)
			if signed < 1<<16 {
				return text
			}
			text = append(text, " or "...) // a program that is not position-independent has low handles
		}
		return appendFloat(fasttext.Pointer(text, v), " or double ", math.Float64frombits(v), 64)
	}
	text = append(text, "bytes"...)
	for len(data) > 0 {
		n := min(4, len(data))
		text, data = hex.AppendEncode(append(text, ' '), data[:n]), data[n:]
	}
	return text
}

// appendFloat leaves out what integers and pointers look like as floats: tiny numbers and NaNs.
func appendFloat(text []byte, label string, v float64, bits int) []byte {
	if math.Abs(v) >= 1e-30 {
		return strconv.AppendFloat(append(text, label...), v, 'g', -1, bits)
	}
	return text
}
