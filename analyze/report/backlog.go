package report

import (
	"math"
	"slices"

	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// backlog puts off the adding of plain launches when a run has so many kernels
// that their sums do not fit in the cache. It files them by ranges of
// operations, so that a range's sums are fetched once for several launches each.
type backlog struct {
	// model is that of all the launches.
	model  uint32
	ranges [][]launch
}

type launch struct{ operation, queued, submit, ns uint32 }

const rangeOperations, rangeLaunches = 512, 8 * 512

// putOff takes the plain launches of a batch, and adds the other rows at once.
func (s *commandSums) putOff(b *scan.Commands) {
	log := s.backlog
	if log.ranges == nil {
		log.model, log.ranges = s.models[b.Device[0]], make([][]launch, len(s.last)/rangeOperations+1)
	}
	for i, operation := range b.Operation {
		queued, submit, ns := b.Submit[i]-b.Queued[i], b.Start[i]-b.Submit[i], b.End[i]-b.Start[i]
		if b.Timing[i] != scan.Timed || b.Flags[i]&format.Captured != 0 || b.Bytes[i] != 0 ||
			uint64(queued|submit|ns) > math.MaxUint32 || s.models[b.Device[i]] != log.model {
			var sum [1]*commandSum
			s.find(sum[:], 0, b, i)
			s.addTo(sum[:], b, i)
			continue
		}
		filed := &log.ranges[operation/rangeOperations]
		if len(*filed) == cap(*filed) {
			s.catchUp(filed)
			*filed = slices.Grow(*filed, rangeLaunches)
		}
		*filed = append(*filed, launch{})
		l := &(*filed)[len(*filed)-1]
		l.operation, l.queued, l.submit, l.ns = operation, uint32(queued), uint32(submit), uint32(ns)
	}
}

func (s *commandSums) catchUp(filed *[]launch) {
	for _, l := range *filed {
		sum := s.last[l.operation]
		if sum == nil || sum.key.model != s.backlog.model {
			sum = s.sum(commandKey{model: s.backlog.model, operation: l.operation})
			s.last[l.operation] = sum
		}
		sum.queued, sum.submit = sum.queued+int64(l.queued), sum.submit+int64(l.submit)
		sum.times.Add(int64(l.ns))
	}
	*filed = (*filed)[:0]
}
