package report

import (
	"cmp"
	"slices"
	"sync/atomic"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
)

// InFlight is a call that never returned: its process ended inside it, or it
// was still running where the trace stops.
type InFlight struct {
	Function string `json:"function"`
	Kernel   string `json:"kernel,omitempty"`
	Rank     int    `json:"rank"`
	PID      int    `json:"pid"`
	TID      int    `json:"tid"`
	StartNS  int64  `json:"start_ns"`
	// ElapsedNS is the time from its start to the end of its trace.
	ElapsedNS int64 `json:"elapsed_ns"`
	// Signal is the one that ended the trace's program, if one did.
	Signal string `json:"signal,omitempty"`
	// Running is set if the trace has no end, so that the call may still be running.
	Running bool `json:"running,omitempty"`

	operation uint32
}

// mostListed bounds the list, far above the threads of any real run. APIRow.Unreturned counts them all.
const mostListed = 100_000

type inFlightFinder struct {
	run    *analyze.Run
	listed *atomic.Int64
	found  []InFlight
}

// findInFlight reads again the few chunks that have such calls, so that the main scan can do with fewer columns.
func findInFlight(run *analyze.Run, chunks map[chunkKey]bool) ([]InFlight, error) {
	all := []InFlight{}
	if len(chunks) == 0 {
		return all, nil
	}
	var listed atomic.Int64
	parts, err := scan.Each(run, scan.Query{
		Calls: scan.Time | scan.Durations | scan.Threads | scan.Functions | scan.Kernels,
		Only:  func(t *analyze.Trace, chunk int) bool { return chunks[chunkKey{t, chunk}] },
	}, func() *inFlightFinder { return &inFlightFinder{run: run, listed: &listed} })
	for _, part := range parts {
		all = append(all, part.found...)
	}
	slices.SortFunc(all, func(a, b InFlight) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.PID, b.PID),
			cmp.Compare(a.TID, b.TID), cmp.Compare(a.StartNS, b.StartNS))
	})
	return all, err
}

func (f *inFlightFinder) Consume(batch scan.Batch) error {
	b := batch.(*scan.Calls)
	t := b.Trace
	for i, duration := range b.Duration {
		if duration >= 0 {
			continue
		}
		if f.listed.Add(1) > mostListed {
			return scan.ErrStop
		}
		thread := f.run.Threads[b.Thread[i]]
		kernel := f.run.Kernels[b.Kernel[i]]
		call := InFlight{
			Function: f.run.Functions[b.Function[i]].Name, Kernel: kernel.Name, operation: kernel.Operation,
			Rank: t.Header.Rank, PID: thread.PID, TID: thread.TID,
			StartNS: b.Start[i], ElapsedNS: t.Offset + t.Duration - b.Start[i], Running: t.End == nil,
		}
		if t.End != nil {
			call.Signal = t.End.Signal
		}
		f.found = append(f.found, call)
	}
	return nil
}
