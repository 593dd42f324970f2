package tables

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"ptitrace/analyze/explain"
	"ptitrace/analyze/render/table"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func TestAnExplanationsNamesStayTextInEveryFormat(t *testing.T) {
	const ms = int64(time.Millisecond)
	e, err := explain.Build(testrun.Of(t, func(b *tracegen.Builder) {
		b.Builds = append(b.Builds, format.Build{
			ID: 2, Program: 1, Thread: 1, Time: 5, Failed: true, Options: "\x1b[1m",
			Log: b.Blob("error: \x1b[2J\nline 2"),
		})
		for at := ms; at < 100*ms; at += ms {
			b.Launch("<b>\x1b[31m\",\n", at, ms/2)
			b.Call("clFinish", format.Call{Start: at + 1000, Duration: ms/2 + 1000}, 0xa0)
		}
	}), explain.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range table.Formats {
		var out strings.Builder
		if err := WriteExplanation(&out, table.Style{Format: f}, e); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		unsafe := strings.Contains(text, "\x1b") || f == table.Markdown && strings.Contains(text, "<b>")
		if unsafe || !strings.Contains(text, "sync-every-launch") {
			t.Errorf("%s:\n%s", f, text)
		}
		if _, err := csv.NewReader(strings.NewReader(text)).ReadAll(); f == table.CSV && err != nil {
			t.Error(err)
		}
	}
}
