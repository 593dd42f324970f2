package diff

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"ptitrace/analyze"
)

// Side is what A or B names: one run, or repeats of it.
type Side struct {
	Path string
	Runs []*analyze.Run
}

// SideNames are what the two sides are called.
var SideNames = [2]string{"A", "B"}

// Open opens both sides, each a trace or a folder.
func Open(paths [2]string, filter analyze.Filter) (sides [2]Side, err error) {
	for i, path := range paths {
		runs, err := analyze.OpenRuns([]string{path}, filter)
		if err != nil {
			sides[0].Close()
			return sides, err
		}
		sides[i] = Side{path, runs}
	}
	return sides, nil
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
	finish := analyze.JoinProgress(c.options.Progress, slices.Concat(c.Sides[0].Runs, c.Sides[1].Runs)...)
	defer finish()
	var group errgroup.Group
	group.SetLimit(2)
	for _, p := range c.profiles {
		group.Go(func() error { return do(p) })
	}
	return group.Wait()
}
