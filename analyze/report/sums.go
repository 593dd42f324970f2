package report

import (
	"sync"

	"ptitrace/analyze"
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
	q := analyze.Query{Calls: analyze.Durations, Marks: analyze.Durations | analyze.Kinds}
	if opt.Sections&APITiming != 0 {
		q.Calls |= analyze.Functions | analyze.Backends | analyze.Statuses | analyze.Nesting | groups.columns()
	}
	if opt.Sections&(DeviceTiming|Submission) != 0 {
		q.Commands = analyze.Kernels | analyze.Queues | analyze.Intervals | analyze.Sizes | groups.columns()
		if opt.NewDetail != nil {
			q.Commands |= analyze.Time | analyze.Shapes
		} else if opt.Verbose {
			q.Commands |= analyze.Shapes
		}
	}
	models := deviceModels(run)
	newCommands := func() *commandSums { return newCommandSums(run, opt, groups, models) }
	if len(run.Operations) >= manyOperations {
		newCommands = sync.OnceValue(newCommands)
	}
	var parts []*sums
	newPart := func() analyze.Consumer {
		parts = append(parts, &sums{calls: newCallSums(run, opt.Sections&APITiming != 0, groups), commands: newCommands()})
		return parts[len(parts)-1]
	}
	var err error
	if opt.Scan != nil {
		err = opt.Scan(q, newPart)
	} else {
		_, err = analyze.Scan(run, q, newPart)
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

func (s *sums) Consume(b analyze.Batch) error {
	switch b := b.(type) {
	case *analyze.Calls:
		s.calls.add(b)
	case *analyze.Commands:
		s.commands.add(b)
	case *analyze.Marks:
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
