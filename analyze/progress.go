package analyze

import "sync"

// Bar shows several scans, of one run or of many, as one report of progress.
type Bar struct {
	mu          sync.Mutex
	show        func(done, total int64)
	done, total int64
}

// NewBar makes a bar whose parts will have this weight in all. show is as Run.Progress, and may be nil.
func NewBar(show func(done, total int64), weight int64) *Bar {
	// One more than the parts can reach keeps the bar from being full before End.
	return &Bar{show: show, total: weight + 1}
}

// Part returns the Run.Progress for a scan of this weight.
func (b *Bar) Part(weight int64) func(done, total int64) {
	if b.show == nil {
		return nil
	}
	var counted int64
	return func(done, total int64) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if share := int64(float64(weight) * float64(done) / float64(max(1, total))); share > counted {
			b.done += share - counted
			counted = share
			b.show(min(b.done, b.total-1), b.total)
		}
	}
}

// End fills the bar.
func (b *Bar) End() {
	if b.show != nil {
		b.show(b.total, b.total)
	}
}
