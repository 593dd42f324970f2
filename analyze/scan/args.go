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
	w := argWriter{calls: b, members: make([][]member, len(b.run.Functions))}
	return b.builder.Text(w.appendRow)
}

// longestKey keeps a damaged table of functions from multiplying a batch's size.
const longestKey = 64

type argWriter struct {
	calls *Calls
	// members is by function and parameter.
	members [][]member
	short   [format.ShortData]byte
}

// member is a parameter in the JSON object.
type member struct {
	// key is the text before the value.
	key string
	// text is the key and the number that the parameter had last, if it has no data. Handles
	// and pointers are long, and mostly the same as in the function's last call.
	text   []byte
	number uint64
}

func (w *argWriter) membersOf(id uint16) []member {
	if w.members[id] == nil {
		for _, p := range w.calls.run.Functions[id].Params {
			key := quote(nil, p.Name[:min(len(p.Name), longestKey)])
			w.members[id] = append(w.members[id], member{key: string(key) + ":"})
		}
	}
	return w.members[id]
}

func quote(text []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return append(text, quoted...)
}

func (w *argWriter) appendRow(text []byte, row int) []byte {
	b := w.calls
	if b.Trace.Header.Redacted {
		return text
	}
	id := b.Function[row]
	f := &b.run.Functions[id]
	values := b.Values(row)
	// Calling b.Args would copy the struct, which costs a fifth of this function's time.
	args := format.Args{Function: f, Values: values, Long: b.args.Long[b.args.LongAt[row]:b.args.LongAt[row+1]]}
	text = append(text, '{')
	members := w.membersOf(id)
	for i := range members {
		m, p := &members[i], &f.Params[i]
		if p.Data == "" {
			if m.text == nil || m.number != values[i] {
				m.number = values[i]
				m.text = appendNumber(append(m.text[:0], m.key...), p.Type, m.number)
			}
			text = append(text, m.text...)
		} else if data, kept := args.Data(i, &w.short); kept {
			text = appendData(append(text, m.key...), p.Data, data)
		} else {
			text = append(append(text, m.key...), "null"...)
		}
		text = append(text, ',')
	}
	if b.Duration[row] != format.Unreturned && f.Result != "status" && f.Result != "void" {
		text = append(strconv.AppendUint(append(text, `"result":`...), values[f.ResultAt()], 10), ',')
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
