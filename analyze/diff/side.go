package diff

import (
	"cmp"
	"sync"

	"golang.org/x/sync/errgroup"

	"ptitrace/analyze"
)

// Side is what A or B names: one run, or repeats of it.
type Side struct {
	Path string
	Runs []*analyze.Run
}

var sideNames = [2]string{"A", "B"}

// Open opens both sides, each a trace or a folder.
func Open(paths [2]string, filter analyze.Filter) (sides [2]Side, err error) {
	var (
		errs  [2]error
		group sync.WaitGroup
	)
	for i, path := range paths {
		sides[i].Path = path
		group.Go(func() { sides[i].Runs, errs[i] = analyze.OpenRuns([]string{path}, filter) })
	}
	group.Wait()
	if err = cmp.Or(errs[0], errs[1]); err != nil {
		sides[0].Close()
		sides[1].Close()
	}
	return sides, err
}

// Close releases the files.
func (s Side) Close() {
	for _, run := range s.Runs {
		run.Close()
	}
}

func (c *comparison) side(side int) []*profile {
	if side == 0 {
		return c.profiles[:c.RunsA]
	}
	return c.profiles[c.RunsA:]
}

// eachProfile works on two runs at a time. A scan is parallel in itself; the
// second run fills the stretches that are not.
func (c *comparison) eachProfile(do func(*profile) error) error {
	defer c.trackProgress()()
	var group errgroup.Group
	group.SetLimit(2)
	for _, p := range c.profiles {
		group.Go(func() error { return do(p) })
	}
	return group.Wait()
}

// trackProgress makes one report of the scans of all runs, until stop is called.
func (c *comparison) trackProgress() (stop func()) {
	report := c.options.Progress
	if report == nil {
		return func() {}
	}
	const steps = 1000
	var (
		mu  sync.Mutex
		sum int64
	)
	whole := int64(steps*len(c.profiles)) + 1
	for _, p := range c.profiles {
		var own int64
		p.run.Progress = func(done, total int64) {
			mu.Lock()
			defer mu.Unlock()
			if now := steps * done / max(1, total); now > own {
				sum, own = sum+now-own, now
				report(sum, whole)
			}
		}
	}
	return func() { report(whole, whole) }
}
