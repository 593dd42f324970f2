package analyze_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"ptitrace/analyze"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func TestJoinedProgressAddsScansUpAndEndsOnlyAtTheFinish(t *testing.T) {
	fiveCalls := func(b *tracegen.Builder) {
		for i := range int64(5) {
			b.Call("clFlush", format.Call{Start: i})
		}
	}
	a, b := testrun.Of(t, fiveCalls), testrun.Of(t, fiveCalls)
	var shown [][2]int64
	finish := analyze.JoinProgress(func(done, total int64) { shown = append(shown, [2]int64{done, total}) }, a, b)
	a.Progress(2, 5)
	b.Progress(1, 5)
	a.Progress(5, 5)
	a.Progress(1, 1) // a second scan
	b.Progress(5, 5)
	finish()
	if diff := cmp.Diff([][2]int64{{2, 11}, {3, 11}, {6, 11}, {7, 11}, {10, 11}, {11, 11}}, shown); diff != "" {
		t.Error(diff)
	}
}
