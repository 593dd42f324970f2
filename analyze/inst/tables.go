package inst

import (
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/render/table"
	"ptitrace/analyze/words"
)

// View is a way to group the counts.
type View string

// The views.
const (
	ByInstruction View = "instruction"
	ByLine        View = "line"
	ByOpcode      View = "opcode"
)

// Tables returns one table for each kernel for people, and else one for all.
func (r *Report) Tables(view View, forPeople bool) []*table.Table {
	var tables []*table.Table
	all := &table.Table{Name: string(view), Columns: columns(view, false)}
	for _, k := range r.Kernels {
		if k.Collected == 0 {
			continue
		}
		t := all
		if forPeople {
			t = &table.Table{Title: k.title(), Columns: columns(view, k.needsFileNames()), Footer: k.footer()}
			tables = append(tables, t)
		}
		switch view {
		case ByInstruction:
			for _, in := range k.Instructions {
				t.Add(k.Name, k.Set, dimmed(in.Count), in.Offset, fmt.Sprintf("0x%06x", in.Offset), in.File, number(in.Line), in.Text)
			}
		case ByLine:
			k.addLines(t, forPeople)
		case ByOpcode:
			for _, o := range k.Opcodes {
				t.Add(k.Name, k.Set, o.Opcode, dimmed(o.Count), k.share(o.Count), float64(o.Count)/float64(max(k.WorkItems, 1)))
			}
		}
	}
	if !forPeople {
		return []*table.Table{all}
	}
	return tables
}

func columns(view View, showFile bool) []table.Column {
	file := table.Column{Key: "file", Drop: 1}
	if showFile {
		file.Title = "File"
	}
	line := table.Column{Key: "line", Title: "Line", Unit: words.ID}
	count := table.Column{Key: "count", Title: "Count", Unit: words.Count}
	share := table.Column{Key: "percent", Title: "Share", Unit: words.Percent}
	return append([]table.Column{{Key: "kernel"}, {Key: "instruction_set"}}, map[View][]table.Column{
		ByInstruction: {count, {Key: "offset"}, {Title: "Offset"}, file, line, {Key: "text", Title: "Instruction", Unit: words.Prose}},
		ByLine: {
			count, share, {Key: "times", Title: "Times", Unit: words.Count, Drop: 2}, file, line, {Key: "source", Title: "Source"},
		},
		ByOpcode: {{Key: "opcode", Title: "Opcode"}, count, share, {Key: "per_work_item", Title: "Per work-item", Unit: words.Count}},
	}[view]...)
}

// addLines also gives people the lines between those that have code, unless there are many.
func (k *Kernel) addLines(t *table.Table, forPeople bool) {
	const longestGap = 6
	shown := func(source string) string {
		if forPeople {
			return strings.ReplaceAll(source, "\t", "    ")
		}
		return source
	}
	for i, l := range k.Lines {
		if before := k.Lines[max(i-1, 0)]; forPeople && l.Line != nil && before.File == l.File && k.sources[l.File] != nil {
			if *l.Line-*before.Line-1 > longestGap {
				t.Add(k.Name, k.Set, "", "", "", "", "...", "")
			} else {
				for n := *before.Line + 1; n < *l.Line; n++ {
					t.Add(k.Name, k.Set, "", "", "", l.File, n, table.Colored{Value: shown(k.source(l.File, n)), Color: table.Faint})
				}
			}
		}
		if l.Line == nil && forPeople {
			l.Source = "(no source line)"
		}
		t.Add(k.Name, k.Set, dimmed(l.Count), k.share(l.Count), l.Times, l.File, number(l.Line), shown(l.Source))
	}
}

func dimmed(count int64) any {
	if count == 0 {
		return table.Colored{Value: count, Color: table.Faint}
	}
	return count
}

func number(line *int) any {
	if line == nil {
		return nil
	}
	return *line
}

func (k *Kernel) share(count int64) float64 { return 100 * float64(count) / float64(max(k.Total, 1)) }

// needsFileNames reports whether lines come from several files, or from one whose text is missing.
func (k *Kernel) needsFileNames() bool {
	return slices.ContainsFunc(k.Lines, func(l Line) bool { return l.Line != nil && (l.File != k.Lines[0].File || k.sources[l.File] == nil) })
}

func (k *Kernel) title() string {
	launches := words.Counted(k.Runs, "launch")
	if k.Collected < k.Runs {
		launches = fmt.Sprintf("%s of %s", words.Count.Show(k.Collected), launches)
	}
	return fmt.Sprintf("%s: %s in %s, %s", analyze.Demangle(k.Name),
		words.Counted(k.Total, k.Set+" instruction"), launches, words.Counted(k.WorkItems, "work-item"))
}

func (k *Kernel) footer() []string {
	return []string{fmt.Sprintf("Counted for each work-item on %s. The %s is from %s; it is not machine code.", k.Device, k.Set, k.From)}
}
