package calllog

import (
	"io"
	"slices"
	"sync"
	"time"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Follow is Write for traces that are growing. It looks at them at this
// interval until all have ended; what one look finds is in time order.
func Follow(w io.Writer, run *analyze.Run, o Options, interval time.Duration) error {
	p, q := newPrinter(w, run, o), query()
	p.entered, q.Fresh = &entered{calls: map[callKey]bool{}}, true
	for grew := true; ; {
		if grew {
			if err := p.print(q); err != nil {
				return err
			}
		} else {
			time.Sleep(interval)
		}
		if !slices.ContainsFunc(run.Traces, func(t *analyze.Trace) bool { return t.End == nil }) {
			return nil
		}
		var err error
		if grew, err = run.Refresh(); err != nil {
			return err
		}
	}
}

// entered holds the running calls whose entry has been printed.
type entered struct {
	mu    sync.Mutex
	calls map[callKey]bool
}

type callKey struct {
	start    int64
	thread   uint32
	function uint16
}

// isNew reports whether a call's entry has yet to be printed. A call that is
// running comes again with each look, and once more when it has returned.
func (e *entered) isNew(key callKey, duration int64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := e.calls[key]
	if duration == format.Unreturned {
		e.calls[key] = true
	} else if seen {
		delete(e.calls, key)
	}
	return !seen
}
