package calltext

import (
	"math/bits"

	"ptitrace/analyze/render/fasttext"
	"ptitrace/format"
	"ptitrace/format/constants"
)

// family is the constants that one kind of argument takes.
type family constants.Family

// familyNamed returns nil if there is none of that name.
func familyNamed(name string) *family { return (*family)(constants.Families()[name]) }

// familyOf returns the family of a parameter of f, or nil.
func familyOf(f *format.Function, p *format.Param) *family {
	if listed := familyNamed(p.Enum); listed != nil || p.Enum == "" {
		return listed
	}
	return familyNamed(f.API)
}

// appendName appends the name of v, or those of its bits, and reports whether there was any.
func (f *family) appendName(b []byte, v uint64) ([]byte, bool) {
	if f == nil {
		return b, false
	}
	if name, known := f.Names[int64(v)]; known || !f.Flags {
		return append(b, name...), known
	}
	start, unnamed := len(b), v
	for rest := v; rest != 0; rest &= rest - 1 {
		bit := uint64(1) << bits.TrailingZeros64(rest)
		if name, known := f.Names[int64(bit)]; known {
			b = append(append(b, name...), " | "...)
			unnamed &^= bit
		}
	}
	switch {
	case len(b) == start:
		return b, false
	case unnamed == 0:
		return b[:len(b)-len(" | ")], true
	default:
		return fasttext.Pointer(b, unnamed), true
	}
}

// appendNameOr appends the name of v, or else its number in that notation.
func (f *family) appendNameOr(unnamed notation, b []byte, v uint64) []byte {
	if named, ok := f.appendName(b, v); ok {
		return named
	}
	return unnamed.append(b, v)
}

// AppendStatus appends a result code with its name, as in "CL_INVALID_VALUE (-30)".
func AppendStatus(b []byte, f *format.Function, status int32) []byte {
	b = append(append(b, constants.Status(f.API, status)...), " ("...)
	if f.Conventions().HexStatus {
		b = fasttext.Pointer(b, uint64(uint32(status)))
	} else {
		b = fasttext.Int(b, int64(status))
	}
	return append(b, ')')
}
