package analyze

import (
	"sync"

	"ptitrace/format"
)

// JoinProgress makes the coming scans of the runs, which may overlap, report to show as if they
// were one scan of all their rows. It sets each run's Progress, until finish sets it to show.
func JoinProgress(show func(done, total int64), runs ...*Run) (finish func()) {
	if show == nil {
		return func() {}
	}
	var (
		mu             sync.Mutex
		rowsRead, rows int64
	)
	for _, run := range runs {
		for _, table := range format.Tables {
			rows += run.Rows(table.Kind)
		}
		var reported int64 // by the run's current scan
		run.Progress = func(done, total int64) {
			mu.Lock()
			defer mu.Unlock()
			rowsRead += done - reported
			reported = done
			if done >= total {
				reported = 0
			}
			// The one row more keeps the display open until finish.
			show(min(rowsRead, rows), rows+1)
		}
	}
	return func() {
		for _, run := range runs {
			run.Progress = show
		}
		show(rows+1, rows+1)
	}
}
