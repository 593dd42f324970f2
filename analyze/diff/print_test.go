package diff_test

import (
	"ptitrace/analyze/diff"
	"ptitrace/analyze/render/tables"
)

// The tests inside package diff cannot import the printer, which imports diff. A test outside it can.
func init() { diff.Print = tables.WriteDiff }
