// Package testrun opens traces for the tests of the packages below analyze.
package testrun

import (
	"testing"

	"ptitrace/analyze"
	"ptitrace/format"
	"ptitrace/internal/tracegen"
)

// Open opens traces as a run that is closed when the test ends.
func Open(t testing.TB, paths ...string) *analyze.Run {
	t.Helper()
	run, err := analyze.Open(paths, analyze.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(run.Close)
	return run
}

// Of is the run of one whole trace with the rows that fill adds.
func Of(t testing.TB, fill func(*tracegen.Builder)) *analyze.Run {
	t.Helper()
	return Open(t, tracegen.File(t, format.Header{}, fill))
}
