package report

import (
	"sync"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// manyOperations is the number from which the workers share one set of device
// rows: a set for each would multiply the memory by the number of cores.
const manyOperations = 4096

// sums is one worker's part of a report.
type sums struct {
	calls    *callSums
	commands *commandSums
	recorder Recorder
}

func sum(run *analyze.Run, opt Options, groups *grouping) (*sums, error) {
	// Calls are read for any section, to find those in flight.
	q := scan.Query{Calls: scan.Durations, Marks: scan.Durations | scan.Kinds}
	if opt.Sections&APITiming != 0 {
		q.Calls |= scan.Functions | scan.Backends | scan.Statuses | scan.Nesting | groups.columns()
	}
	if opt.Sections&(DeviceTiming|Submission) != 0 {
		q.Commands = scan.Kernels | scan.Queues | scan.Intervals | scan.Sizes | groups.columns()
		if opt.NewDetail != nil {
			q.Commands |= scan.Time | scan.Shapes
		} else if opt.Verbose {
			q.Commands |= scan.Shapes
		}
	}
	models := deviceModels(run)
	newCommands := func() *commandSums { return newCommandSums(run, opt, groups, models) }
	if len(run.Operations) >= manyOperations {
		newCommands = sync.OnceValue(newCommands)
	}
	var parts []*sums
	newPart := func() scan.Consumer {
		parts = append(parts, &sums{calls: newCallSums(run, opt.Sections&APITiming != 0, groups), commands: newCommands()})
		return parts[len(parts)-1]
	}
	var err error
	if opt.Scan != nil {
		err = opt.Scan(q, newPart)
	} else {
		_, err = scan.Each(run, q, newPart)
	}
	for _, part := range parts {
		part.calls.fold()
	}
	all := parts[0]
	for _, part := range parts[1:] {
		all.calls.merge(part.calls)
		if part.commands != all.commands {
			all.commands.merge(part.commands)
		}
		all.recorder.Stalls += part.recorder.Stalls
		all.recorder.StallNS += part.recorder.StallNS
		all.recorder.BookkeepingNS += part.recorder.BookkeepingNS
	}
	return all, err
}

func (s *sums) Consume(b scan.Batch) error {
	switch b := b.(type) {
	case *scan.Calls:
		s.calls.add(b)
	case *scan.Commands:
		s.commands.add(b)
	case *scan.Marks:
		for i, kind := range b.Kind {
			switch kind {
			case format.Stall:
				s.recorder.Stalls++
				s.recorder.StallNS += b.Duration[i]
			case format.Bookkeeping:
				s.recorder.BookkeepingNS += b.Duration[i]
			default:
			}
		}
	}
	return nil
}
