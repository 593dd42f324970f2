package capture

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ptitrace/format"
	"ptitrace/record/replay"
)

// Totals is what became of the launches of the wanted kernels.
type Totals struct {
	Launches, Captured int
	// Notes says which launches were wanted and not captured, and why.
	Notes []string
}

// Stop ends the conversation with the shim. A launch that is still open, as the
// one that crashed the program is, is stored with what there is of it.
func (s *Server) Stop() {
	if s == nil {
		return
	}
	s.listener.close()
	for _, ticket := range slices.Sorted(maps.Keys(s.open)) {
		s.complete(ticket, nil)
	}
}

// Finish writes each kernel's tally. It follows Stop. t is the trace so far,
// from which the kernels' parameters are taken; it may be nil.
func (s *Server) Finish(t *replay.Trace) (totals Totals) {
	s.recount(t)
	var tallies []format.Tally
	known := map[replay.Built]signatures{}
	for _, tally := range s.tallies {
		if tally.Launches == 0 {
			continue
		}
		if t != nil && tally.Captured > 0 {
			build := t.BuildOf(tally.KernelID)
			if known[build] == nil {
				p, _ := t.Program(tally.KernelID) // one that cannot be read leaves the arguments without names
				known[build] = readSignatures(p)
			}
			tally.Parameters = known[build](tally.Name, tally.argCount)
		}
		tallies = append(tallies, tally.Tally)
		totals.Launches += tally.Launches
		totals.Captured += tally.Captured
	}
	const perChunk = 16 // a kernel may have thousands of parameters
	for some := range slices.Chunk(tallies, perChunk) {
		s.store.write(&format.Captures{Tallies: some})
	}
	totals.Notes = notes(tallies, t)
	return totals
}

// recount adds the launches that the shim was told not to ask about.
func (s *Server) recount(t *replay.Trace) {
	if t == nil || len(s.dismissed) == 0 {
		return
	}
	counts, _ := t.CountLaunches() // a file that cannot be read back has its own error
	for key, launches := range counts {
		d, dismissed := s.dismissed[key.Kernel]
		if !dismissed {
			continue
		}
		tally := s.tallyOf(key, d.name)
		unasked := max(launches-tally.Launches, 0)
		tally.Launches += unasked
		if d.overBudget {
			tally.OverBudget += unasked
		}
	}
}

// notes says which launches were missed, for each reason. The trace gives the kernels their labels, and may be nil.
func notes(tallies []format.Tally, trace *replay.Trace) (notes []string) {
	var reasons []string
	missed := map[string]map[string]int{}
	miss := func(reason string, t format.Tally, launches int) {
		if launches == 0 {
			return
		}
		if missed[reason] == nil {
			missed[reason] = map[string]int{}
			reasons = append(reasons, reason)
		}
		missed[reason][trace.Label(t.KernelID, t.Name)] += launches
	}
	for _, t := range tallies {
		miss("the capture budget had no room; --capture-budget raises it", t, t.OverBudget)
		miss(t.Failure, t, t.Failed)
	}
	for _, reason := range reasons {
		const listed = 5
		var kernels []string
		for _, name := range slices.Sorted(maps.Keys(missed[reason])) {
			kernels = append(kernels, fmt.Sprintf("%d of %s", missed[reason][name], name))
		}
		if len(kernels) > listed {
			kernels = append(kernels[:listed], fmt.Sprintf("and those of %d more kernels", len(kernels)-listed))
		}
		notes = append(notes, fmt.Sprintf("launches were not captured (%s): %s", strings.Join(kernels, ", "), reason))
	}
	return notes
}
