//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// A column computes one number from a row and the case's two reference rows. NaN stands
// for "does not apply", and follows by itself from a missing figure or reference.
type column struct {
	header, format string
	value          func(r, baseline, limit row) float64
}

var (
	spreadColumn = column{"spread", "±%.0f%%", func(r, _, _ row) float64 { return 100 * r.spread() }}
	addedColumn  = column{"added", "%+.1f", func(r, base, _ row) float64 { return r.median(result) - base.median(result) }}
	limitColumn  = column{"× limit", "%.2f", func(r, _, lim row) float64 { return r.median(result) / lim.median(result) }}
	// addedLimitColumn compares what the row adds with what the limit adds.
	addedLimitColumn = column{"× limit", "%.2f", func(r, base, lim row) float64 {
		return addedColumn.value(r, base, lim) / addedColumn.value(lim, base, lim)
	}}
)

func ratioColumn(header string) column {
	return column{header, "%.2f", func(r, base, _ row) float64 { return r.median(result) / base.median(result) }}
}

// medianColumn shows a figure's median in a unit.
func medianColumn(header string, f figure, unit float64) column {
	return column{header, "%.1f", func(r, _, _ row) float64 { return r.median(f) / unit }}
}

const (
	millisecond = 1e6
	megabyte    = 1 << 20
)

// sorted returns a figure's values, or none for a variant that failed in any round.
func (r row) sorted(f figure) []float64 {
	var values []float64
	for _, s := range r.samples {
		if v, ok := s[f]; ok && !r.failed {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	return values
}

func (r row) median(f figure) float64 {
	v := r.sorted(f)
	if len(v) == 0 {
		return math.NaN()
	}
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2
}

// spread is half the distance from the best result to the worst, over the median.
func (r row) spread() float64 {
	v := r.sorted(result)
	if len(v) < 2 {
		return math.NaN()
	}
	return (v[len(v)-1] - v[0]) / 2 / r.median(result)
}

// render lays out a case's results, leaving out the columns that apply to no row.
func render(c benchCase, rows []row, markdown bool) string {
	byRole := map[role]row{}
	lines := make([]table.Row, len(rows))
	for i, r := range rows {
		byRole[r.role] = r
		lines[i] = table.Row{r.name}
		if r.failed {
			lines[i][0] = r.name + " (FAILED)"
		}
	}
	header := table.Row{""}
	var layout []table.ColumnConfig
	for _, col := range c.columns {
		cells := make([]string, len(rows))
		for i, r := range rows {
			if v := col.value(r, byRole[baseline], byRole[limit]); !math.IsNaN(v) {
				cells[i] = fmt.Sprintf(col.format, v)
			}
		}
		if strings.Join(cells, "") == "" {
			continue
		}
		header = append(header, col.header)
		layout = append(layout, table.ColumnConfig{Number: len(header), Align: text.AlignRight, AlignHeader: text.AlignRight})
		for i := range lines {
			lines[i] = append(lines[i], cells[i])
		}
	}
	if slices.ContainsFunc(rows, func(r row) bool { return r.about != "" }) {
		header = append(header, "records")
		for i, r := range rows {
			lines[i] = append(lines[i], r.about)
		}
	}

	t := table.NewWriter()
	t.Style().Options = table.Options{SeparateHeader: true}
	t.Style().Format.Header = text.FormatDefault
	t.SuppressTrailingSpaces()
	t.AppendHeader(header)
	t.AppendRows(lines)
	t.SetColumnConfigs(layout)
	if markdown {
		return fmt.Sprintf("### %s\n\n%s\n\n%s\n\n", c.name, c.title, t.RenderMarkdown())
	}
	return fmt.Sprintf("== %s: %s\n%s\n\n", c.name, c.title, t.Render())
}
