package calltext

import (
	"ptitrace/analyze/render/fasttext"
	"ptitrace/format"
)

// appendDescriptor spells the members that lie within the data, and then a chained descriptor's pNext if that is set.
func appendDescriptor(text, data []byte, members []format.Member, chained bool) []byte {
	separator := ""
	for _, m := range members {
		if m.Offset+m.Size > len(data) {
			break
		}
		text = append(append(append(text, separator...), m.Name...), " = "...)
		separator = ", "
		unnamed := asUnsigned
		if m.Pointer {
			unnamed = asPointer
		}
		text = familyNamed(m.Enum).appendNameOr(unnamed, text, littleEndian(data[m.Offset:][:m.Size]))
	}
	const nextAt, nextEnd = 8, 16
	if chained && len(data) >= nextEnd && littleEndian(data[nextAt:]) != 0 {
		text = fasttext.Pointer(append(text, separator+"pNext = "...), littleEndian(data[nextAt:]))
	}
	return text
}
