package explain

import (
	"fmt"

	"ptitrace/analyze/words"
)

type freed struct{ count, time int64 }

type churnSums struct{ count, time, bytes int64 }

// timeOf returns how long the call took that made or freed memory at this time, or 0 if it was not collected.
func (t *thread) timeOf(at int64, s *step) int64 {
	if t.managing.function != s.function || at > t.managing.end+clockSlack {
		return 0
	}
	return t.managing.end - t.managingSince
}

func (p *pass) create(at int64, t *thread, s *step) {
	spare := t.freed[s.size]
	if spare == nil || spare.count == 0 {
		return
	}
	time, release := t.timeOf(at, s), spare.time/spare.count
	spare.count, spare.time = spare.count-1, spare.time-release
	if time == 0 || !p.counts(at) || !p.waited[s.function].wanted || p.run.Filter.Kernel != nil {
		return
	}
	if p.churn[s.function] == nil {
		p.churn[s.function] = new(churnSums)
	}
	sums := p.churn[s.function]
	*sums = churnSums{sums.count + 1, sums.time + time + release, sums.bytes + int64(s.size)}
}

// mostFreedSizes bounds the sizes that are remembered for a program whose sizes never repeat.
const mostFreedSizes = 1 << 14

func (p *pass) release(at int64, t *thread, s *step) {
	if t.freed == nil || len(t.freed) >= mostFreedSizes {
		t.freed = map[uint64]*freed{}
	}
	if t.freed[s.size] == nil {
		t.freed[s.size] = new(freed)
	}
	spare := t.freed[s.size]
	spare.count, spare.time = spare.count+1, spare.time+t.timeOf(at, s)
}

func (p *pass) allocationChurn() Finding {
	f := Finding{
		Rule: "allocation-churn", Basis: AtLeast,
		Message: "Memory is released and then made again at the same size. The cost is that of the calls; " +
			"most drivers add more when new memory is first used.",
		Fix: "Create the memory once, outside the loop, and use it again.",
	}
	var count int64
	for function, sums := range p.churn {
		count += sums.count
		f.add(p.run.Functions[function].Name, sums.time, fmt.Sprintf("%s, of %s on average, had the size of one released before",
			words.Counted(sums.count, "allocation"), words.Bytes.Show(sums.bytes/sums.count)))
	}
	return f.given(count >= manyCommands)
}

// smallTransfer is a size below which a transfer's fixed cost outweighs its bytes on any bus.
const smallTransfer = 16 << 10

func (p *pass) smallTransfers() Finding {
	f := Finding{
		Rule: "small-transfers", Basis: Measured,
		Message: "Many transfers are under 16 KiB, where the fixed cost of a command outweighs the bytes that it moves.",
		Fix:     "Gather the pieces in one buffer and move them in one transfer. Pass a few bytes as a kernel argument instead.",
	}
	var count int64
	for i, op := range p.wanted(Transfers) {
		var (
			cost  mean
			bytes int64
		)
		for _, sums := range op.sizes[1:sizeClass(smallTransfer)] {
			cost.merge(sums.cost)
			bytes += sums.bytes
		}
		if cost.count < manyCommands {
			continue
		}
		f.add(p.run.Label(i), cost.total(), fmt.Sprintf("%s of %s on average, %s each",
			words.Counted(cost.count, "transfer"), words.Bytes.Show(bytes/cost.count), show(cost.each())))
		if count += cost.count; cost.guessed {
			f.Basis = Estimated
		}
	}
	return f.given(count >= 4*manyCommands)
}
