package diff

import (
	"fmt"
	"io"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
)

// Write prints the comparison. JSON and CSV have every row.
func (r *Result) Write(w io.Writer, style table.Style) error {
	switch style.Format {
	case table.JSON:
		return table.WriteJSON(w, r)
	case table.CSV:
		return table.Write(w, style, r.flat())
	default:
	}
	if err := table.Write(w, style, r.page(style)...); err != nil {
		return err
	}
	for _, source := range r.Sources {
		if err := source.write(w, style); err != nil {
			return err
		}
	}
	return nil
}

// flat has the rows with a column for each figure.
func (r *Result) flat() *table.Table {
	t := &table.Table{Name: "rows"}
	keys := strings.Fields("section name variant kind verdict a b change_percent low_percent high_percent causes notes")
	for _, side := range []string{"a_", "b_"} {
		for key := range strings.FieldsSeq("calls errors bytes total_ns p50_ns p99_ns queued_ns submit_ns estimated estimated_error_ns") {
			keys = append(keys, side+key)
		}
	}
	for _, key := range keys {
		t.Columns = append(t.Columns, table.Column{Key: key})
	}
	for _, row := range r.Rows {
		var low, high any
		if i := row.Interval; i != nil {
			low, high = i[0], i[1]
		}
		cells := append(make([]any, 0, len(keys)), string(row.Section), row.Name, row.Variant, row.Kind, string(row.Verdict),
			orNil(row.A), orNil(row.B), orNil(row.Change), low, high, row.Causes, row.Notes)
		for _, s := range []*Stats{row.StatsA, row.StatsB} {
			if s == nil {
				cells = append(cells, make([]any, 10)...)
			} else {
				cells = append(cells, s.Calls, s.Errors, s.Bytes, s.TotalNS, s.P50NS, s.P99NS, s.QueuedNS, s.SubmitNS, s.Estimated, orNil(s.ErrorNS))
			}
		}
		t.Add(cells...)
	}
	return t
}

func orNil[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

var lineColors = map[byte]table.Color{'-': table.Red, '+': table.Green, '@': table.Faint}

func (s *SourceChange) write(w io.Writer, style table.Style) error {
	title := "Source of " + analyze.Demangle(s.Kernels[0])
	if more := len(s.Kernels) - 1; more > 0 {
		title += " and " + words.Counted(more, "more kernel")
	}
	var out strings.Builder
	out.WriteByte('\n')
	if err := table.Write(&out, style, &table.Table{Title: title}); err != nil {
		return err
	}
	text := words.SafeLines(s.Diff)
	if style.Format == table.Markdown {
		// No line of the source may close the block.
		longest, run := 2, 0
		for _, c := range []byte(text) {
			if run++; c != '`' {
				run = 0
			}
			longest = max(longest, run)
		}
		fmt.Fprintf(&out, "\n%sdiff\n%s%[1]s\n", strings.Repeat("`", longest+1), text)
	} else {
		for line := range strings.Lines(text) {
			out.WriteString(style.Paint(lineColors[line[0]], strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
