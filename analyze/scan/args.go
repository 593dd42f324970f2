package scan

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"ptitrace/format"
)

// argsAsJSON is the column args: each call's arguments as a JSON object, which every engine can query.
func (b *Calls) argsAsJSON() column {
	w := argWriter{keys: make([][]string, len(b.functions))}
	return b.builder.Text(func(text []byte, i int) []byte {
		if b.Trace.Header.Redacted {
			return text
		}
		return w.append(text, b.Args(i), b.Function[i], b.Duration[i] != format.Unreturned)
	})
}

// longestKey keeps a damaged table of functions from multiplying a batch's size.
const longestKey = 64

// argWriter writes a call's arguments as a JSON object, which every engine can query.
type argWriter struct {
	// keys is, by function and parameter, the text that comes before the value.
	keys  [][]string
	short [format.ShortData]byte
}

func (w *argWriter) keysOf(id uint16, f *format.Function) []string {
	if w.keys[id] == nil {
		for _, p := range f.Params {
			w.keys[id] = append(w.keys[id], string(quote(nil, p.Name[:min(len(p.Name), longestKey)]))+":")
		}
	}
	return w.keys[id]
}

func quote(text []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return append(text, quoted...)
}

func (w *argWriter) append(text []byte, args format.Args, id uint16, returned bool) []byte {
	f := args.Function
	text = append(text, '{')
	for i, key := range w.keysOf(id, f) {
		p := &f.Params[i]
		text = append(text, key...)
		if p.Data == "" {
			text = appendNumber(text, p.Type, args.Values[i])
		} else if data, kept := args.Data(i, &w.short); kept {
			text = appendData(text, p.Data, data)
		} else {
			text = append(text, "null"...)
		}
		text = append(text, ',')
	}
	if returned && f.Result != "status" && f.Result != "void" {
		text = append(strconv.AppendUint(append(text, `"result":`...), args.Result(), 10), ',')
	}
	return closeList(text, '}')
}

// closeList ends an object or an array whose items each end with a comma.
func closeList(text []byte, end byte) []byte {
	if last := len(text) - 1; text[last] == ',' {
		text = text[:last]
	}
	return append(text, end)
}

func appendNumber(text []byte, typ string, v uint64) []byte {
	if typ == "i32" {
		return strconv.AppendInt(text, int64(int32(v)), 10)
	}
	return strconv.AppendUint(text, v, 10)
}

func appendData(text []byte, typ string, data []byte) []byte {
	switch typ {
	case "string":
		return quote(text, string(data))
	case "bytes":
		return append(hex.AppendEncode(append(text, '"'), data), '"')
	}
	text = append(text, '[')
	for size := format.SizeOf(typ); len(data) >= size; data = data[size:] {
		var element [8]byte
		copy(element[:], data[:size])
		text = append(appendNumber(text, typ, binary.LittleEndian.Uint64(element[:])), ',')
	}
	return closeList(text, ']')
}
