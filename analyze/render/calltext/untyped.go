package calltext

import (
	"encoding/hex"

	"ptitrace/analyze/render/fasttext"
	"ptitrace/internal/number"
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
		return appendIfFloat(text, " or float ", data)
	case 8:
		if signed := int64(v); signed == int64(int32(v)) {
			text = fasttext.Int(text, signed)
			if signed < 1<<16 {
				return text
			}
			text = append(text, " or "...) // a program that is not position-independent has low handles
		}
		return appendIfFloat(fasttext.Pointer(text, v), " or double ", data)
	}
	text = append(text, "bytes"...)
	for len(data) > 0 {
		n := min(4, len(data))
		text = hex.AppendEncode(append(text, ' '), data[:n])
		data = data[n:]
	}
	return text
}

func appendIfFloat(text []byte, label string, data []byte) []byte {
	if float, likely := number.LikelyFloat(data); likely {
		return number.Append(append(text, label...), float, data)
	}
	return text
}
