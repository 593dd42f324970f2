package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"ptitrace/analyze/words"
)

// WriteJSON writes any value as the JSON of a result.
func WriteJSON(w io.Writer, v any) error {
	return json.NewEncoder(laidOut{bufio.NewWriterSize(w, 1<<16)}).Encode(v)
}

// laidOut is the writer of a json.Encoder, which writes a whole value at once. Marshal would copy a large result.
type laidOut struct{ out *bufio.Writer }

func (l laidOut) Write(compact []byte) (int, error) {
	layOut(l.out, bytes.TrimSpace(compact))
	return len(compact), l.out.Flush()
}

// layOut puts each key of the outer object, and each element of its arrays, on a
// line of its own. It also escapes the characters that JSON allows and a terminal acts on.
// json.Indent does neither: it would give every figure of every row a line.
func layOut(out *bufio.Writer, compact []byte) {
	const indents = "\n    "
	depth := 0
	var quoted, escaped bool
	for i, r := range string(compact) {
		switch {
		case quoted && r >= 0x7f && !strconv.IsPrint(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(out, `\u%04x`, unit)
			}
			continue
		case quoted:
			quoted = r != '"' || escaped
			escaped = r == '\\' && !escaped
		case r == '"':
			quoted = true
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
			if depth < 2 && compact[i-1] != '{' && compact[i-1] != '[' {
				out.WriteString(indents[:1+2*depth])
			}
		}
		out.WriteRune(r)
		if quoted {
			continue
		}
		opensFilled := (r == '{' || r == '[') && compact[i+1] != '}' && compact[i+1] != ']'
		switch {
		case depth <= 2 && (r == ',' || opensFilled):
			out.WriteString(indents[:1+2*depth])
		case r == ',' || r == ':':
			out.WriteByte(' ')
		}
	}
	out.WriteByte('\n')
}

func writeJSON(out *bufio.Writer, tables []*Table) {
	b := []byte{'{'}
	for _, t := range tables {
		if len(t.Columns) == 0 {
			continue
		}
		b = append(appendJSON(comma(b), t.Name), ":["...)
		for _, row := range t.Rows {
			b = append(comma(b), '{')
			for i, c := range t.Columns {
				if c.Key != "" {
					b = appendJSON(append(appendJSON(comma(b), c.Key), ':'), row[i])
				}
			}
			b = append(b, '}')
		}
		b = append(b, ']')
	}
	layOut(out, append(b, '}'))
}

func comma(b []byte) []byte {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return append(b, ',')
}

func appendJSON(b []byte, cell any) []byte {
	cell, _ = uncolored(cell)
	text, err := json.Marshal(cell)
	if err != nil { // not a number, or infinite
		return append(b, "null"...)
	}
	return append(b, text...)
}

var plainInJSON = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// EscapeJSON returns what stands between the quotes of a JSON string, for outputs that are streamed.
func EscapeJSON(s string) string {
	plain := 0
	for plain < len(s) && plainInJSON[s[plain]] {
		plain++
	}
	if plain == len(s) {
		return s
	}
	var text strings.Builder
	_ = WriteJSON(&text, s) // neither a string nor a Builder can fail
	return text.String()[1 : text.Len()-len("\"\n")]
}

// EscapeCSV is the same for a quoted cell of CSV.
func EscapeCSV(s string) string { return strings.ReplaceAll(csvCell(s), `"`, `""`) }

func writeCSV(out *bufio.Writer, tables []*Table) {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *Table) bool { return len(t.Columns) == 0 })
	var keys []string
	if len(tables) > 1 {
		keys = append(keys, "section")
	}
	for _, t := range tables {
		for _, c := range t.Columns {
			if c.Key != "" && !slices.Contains(keys, c.Key) {
				keys = append(keys, c.Key)
			}
		}
	}
	// out keeps the first error, for its Flush to return.
	w := csv.NewWriter(out)
	_ = w.Write(keys)
	for _, t := range tables {
		record := make([]string, len(keys))
		places := make([]int, len(t.Columns))
		for i, c := range t.Columns {
			places[i] = slices.Index(keys, c.Key)
		}
		if len(tables) > 1 {
			record[0] = t.Name
		}
		for _, row := range t.Rows {
			for i, place := range places {
				if place >= 0 {
					record[place] = csvCell(row[i])
				}
			}
			_ = w.Write(record)
		}
	}
	w.Flush()
}

func csvCell(cell any) string {
	cell, _ = uncolored(cell)
	switch v := cell.(type) {
	case nil:
		return ""
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return ""
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []string:
		return csvCell(strings.Join(v, "; "))
	case string:
		// A spreadsheet would run such a cell as a formula.
		if lead := strings.TrimLeft(v, " "); lead != "" && strings.IndexByte("=+-@", lead[0]) >= 0 {
			return "'" + words.Safe(v)
		}
		return words.Safe(v)
	default:
		return words.Safe(fmt.Sprint(v))
	}
}
