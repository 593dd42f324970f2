package scan

import (
	"math"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Alignment is how well a device's clock is known in terms of the host's.
type Alignment struct {
	// Error bounds how far an aligned QUEUED stamp can be from the true host time, in nanoseconds.
	Error int64
	// Drift is how much faster than the host's the clock runs, in parts per million, at the end of the trace.
	Drift float64
}

// Alignments returns, by device, the alignment of those that have timed commands
// on a clock of their own. It reads the stamps of all commands.
func Alignments(r *analyze.Run) (map[uint32]Alignment, error) {
	parts, err := Each(r, Query{Commands: Stamps | Time | Durations | Queues, Filter: &analyze.Filter{}},
		func() alignments { return alignments{} })
	all := map[uint32]Alignment{}
	for _, part := range parts {
		for device, a := range part {
			all[device] = Alignment{Error: max(a, all[device].Error)}
		}
	}
	for _, t := range r.Traces {
		for device, d := range clocksOf(r)[t.Index].devices {
			if a, timed := all[device]; timed {
				all[device] = Alignment{a.Error + slackOf(&r.Devices[device]), (1/(1+d.line.slope) - 1) * 1e6}
			}
		}
	}
	return all, err
}

// alignments is, by device, the greatest error of any command.
type alignments map[uint32]int64

func (a alignments) Consume(batch Batch) error {
	b := batch.(*Commands)
	var (
		device uint32 = math.MaxUint32
		fitted chunkOffset
		worst  int64
	)
	for i, timing := range b.Timing {
		if timing != Timed || b.Flags[i]&format.HostClock != 0 {
			continue
		}
		if b.Device[i] != device {
			device = b.Device[i]
			fitted = b.offsets[device]
			worst = a[device]
			a[device] = worst // makes an entry even for an error of 0
		}
		// The truth lies inside the enqueue call, and near the line if there was one that fitted.
		doubt := max(b.Queued[i]-b.Enqueue[i], b.Enqueued[i]-b.Queued[i])
		if fitted.to.holds {
			doubt = min(doubt, fitted.doubt())
		}
		if doubt > worst {
			worst = doubt
			a[device] = doubt
		}
	}
	return nil
}

// doubt bounds the error of the offset: that of the new line, and how far the old line is from it.
func (o *chunkOffset) doubt() int64 {
	gap := o.from.at(o.first) - o.to.at(o.first)
	return o.to.doubt + max(gap, -gap)
}
