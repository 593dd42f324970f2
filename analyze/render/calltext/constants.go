package calltext

import (
	_ "embed"
	"math/bits"
	"strconv"
	"strings"
	"sync"

	"ptitrace/analyze/render/fasttext"
	"ptitrace/format"
)

//go:embed constants.txt
var constantsText string

// family is the constants that one kind of argument takes.
type family struct {
	flags bool
	names map[int64]string
	// values names, for a key of a list of properties, the family of its value.
	values map[int64]string
}

var families = sync.OnceValue(func() map[string]*family {
	all := map[string]*family{}
	var f *family
	for line := range strings.Lines(constantsText) {
		switch line[0] {
		case '#', '\n':
		case '[':
			name, kind, _ := strings.Cut(line[1:], "]")
			f = &family{strings.TrimSpace(kind) == "flags", map[int64]string{}, map[int64]string{}}
			all[name] = f
		default:
			f.add(strings.Fields(line))
		}
	}
	return all
})

func (f *family) add(words []string) {
	value, err := strconv.ParseInt(words[0], 0, 64)
	if err != nil {
		panic(err) // the file is part of the program, and a test reads all of it
	}
	for _, word := range words[1:] {
		name, values, isKey := strings.Cut(word, "/")
		if f.names[value] = name; isKey {
			f.values[value] = values
		}
		switch {
		case f.flags:
			value *= 2
		case value < 0:
			value--
		default:
			value++
		}
	}
}

// familyOf returns the family of a parameter of f, or nil.
func familyOf(f *format.Function, p *format.Param) *family {
	if listed := families()[p.Enum]; listed != nil || p.Enum == "" {
		return listed
	}
	return families()[f.API]
}

// appendName appends the name of v, or those of its bits, and reports whether there was any.
func (f *family) appendName(b []byte, v uint64) ([]byte, bool) {
	if f == nil {
		return b, false
	}
	if name, known := f.names[int64(v)]; known || !f.flags {
		return append(b, name...), known
	}
	start, unnamed := len(b), v
	for rest := v; rest != 0; rest &= rest - 1 {
		bit := uint64(1) << bits.TrailingZeros64(rest)
		if name, known := f.names[int64(bit)]; known {
			b, unnamed = append(append(b, name...), " | "...), unnamed&^bit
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

// Status names a result code of an API, which is format.OpenCL or format.LevelZero.
// A code that has no name is "UNKNOWN".
func Status(api string, status int32) string {
	if f := families()[api+" status"]; f != nil && f.names[int64(status)] != "" {
		return f.names[int64(status)]
	}
	return "UNKNOWN"
}

// AppendStatus appends a result code with its name, as in "CL_INVALID_VALUE (-30)".
func AppendStatus(b []byte, api string, status int32) []byte {
	b = append(append(b, Status(api, status)...), " ("...)
	if api == format.LevelZero {
		b = fasttext.Pointer(b, uint64(uint32(status)))
	} else {
		b = fasttext.Int(b, int64(status))
	}
	return append(b, ')')
}
