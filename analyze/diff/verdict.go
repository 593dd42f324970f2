package diff

import (
	"math"
	"slices"

	"ptitrace/format"
)

// The sizes of change, in percent, on which verdicts turn.
const (
	// Less than leastChange is the same. So is an interval within sameWithin.
	leastChange = 1
	sameWithin  = 5
	// With too few runs for a test, a change counts from causedChange if it has a
	// cause, from clearChange if the calls' times lie apart, and else from a doubling.
	causedChange = 10
	clearChange  = 25
	doubling     = 100
)

const (
	// Risk is the chance that noise alone makes any row of a comparison slower or faster.
	Risk = 0.05
	// testedRuns is how many runs each side needs for the test alone to decide.
	testedRuns = 3
	// materialShare is the part of the run, or of its device time, from which an effect matters.
	materialShare = 0.01
	// spreadCalls is how many calls a row needs for its quartiles to mean anything.
	spreadCalls = 4
	// doublingNS is the least effect at which a doubling is more than the scheduler alone can cause.
	doublingNS = 1_000_000
	// resolution is the standard error that a histogram's buckets give a quartile.
	resolution = 0.005
)

// riskShares divides the risk among the sections, whose rows share it equally.
var riskShares = map[Section]float64{Total: 0.15, Device: 0.6, FirstLaunch: 0.05, API: 0.15, Submission: 0.05}

func (c *comparison) total(name string) *Row {
	for _, row := range c.Rows {
		if row.Section == Total && row.Name == name {
			return row
		}
	}
	return &Row{}
}

// judge gives each row its verdict. The totals come last, since a row that changed can explain a total.
func (c *comparison) judge() {
	rowsIn := map[Section]float64{}
	for _, row := range c.Rows {
		rowsIn[row.Section]++
	}
	alpha := func(section Section) float64 { return Risk * riskShares[section] / rowsIn[section] }
	run, device := c.total(RunTime).size(), c.total(DeviceTime).size()
	// These hold, by the name of a total, the greatest effects among its rows that changed.
	mostSaved, mostAdded := map[string]float64{}, map[string]float64{}
	for _, row := range c.Rows {
		effect := row.effect()
		switch row.Section {
		case Total:
			continue
		case Device:
			row.material = row.Kind == format.KernelCommand || math.Abs(effect) >= materialShare*device
		default:
			row.material = row.Section == API && c.filter.Function != nil || math.Abs(effect) >= materialShare*run
		}
		row.Verdict = row.judge(alpha(row.Section), len(row.Causes) > 0)
		if row.Verdict.changed() {
			for _, total := range totalsOf[row.Section] {
				mostSaved[total] = max(mostSaved[total], -effect)
				mostAdded[total] = max(mostAdded[total], effect)
			}
		}
	}
	for _, row := range c.Rows {
		if row.Section != Total {
			continue
		}
		largest := mostSaved[row.Name]
		if row.effect() > 0 {
			largest = mostAdded[row.Name]
		}
		row.material = true
		row.Verdict = row.judge(alpha(Total), largest >= math.Abs(row.effect())/2)
	}
}

// totalsOf names the totals that a section's rows are part of.
var totalsOf = map[Section][]string{
	Device: {RunTime, DeviceTime}, FirstLaunch: {RunTime, DeviceTime}, API: {RunTime, APITime},
}

func (r *Row) size() float64 { return float64(max(orZero(r.A), orZero(r.B))) }

// judge is wrong about a row that has not changed with a chance of at most alpha, given enough runs.
func (r *Row) judge(alpha float64, explained bool) Verdict {
	a, b := r.cells[0], r.cells[1]
	switch {
	case slices.Equal(a, b):
		return Same
	case r.StatsA == nil && everyRun(b):
		return Added
	case r.StatsB == nil && everyRun(a):
		return Removed
	case r.Change == nil:
		return Unclear
	}
	runs := min(len(a), len(b))
	sign := math.Copysign(1, *r.Change)
	if runs > 1 {
		// The total gets half of the risk, and the quartiles the rest.
		r.Interval = r.cells.interval(cellTime, alpha/2, 0)
	}
	uncertainty := r.uncertainty(runs)
	beyondUncertainty := math.Abs(*r.Change) >= leastChange && math.Abs(r.effect()) > uncertainty
	narrow := math.Abs(*r.Change) < leastChange
	if i := r.Interval; i != nil {
		narrow = i[0] > -sameWithin && i[1] < sameWithin
	}
	switch {
	case beyondUncertainty && r.Interval.Sign() == sign:
		return moved(sign)
	case narrow && uncertainty < sameWithin*r.size()/100:
		return Same
	case r.Interval != nil && r.findQuartile(alpha/2):
		return moved(r.Quartile.Change)
	case beyondUncertainty && runs < testedRuns && r.plainlyMoved(explained):
		return moved(sign)
	default:
		return Unclear
	}
}

// findQuartile is for a total that a few disturbed calls blur. It estimates the total from
// each quartile in turn, and looks for a change that the total's own interval allows.
func (r *Row) findQuartile(alpha float64) bool {
	quartiles := []struct {
		percentile int
		of         func(*cell) int64
	}{{50, cellMedian}, {25, cellLower}, {75, cellUpper}}
	for _, q := range quartiles {
		total := func(c *cell) int64 { return q.of(c) * c.calls }
		a, b := float64(median(r.cells[0], total)), float64(median(r.cells[1], total))
		change := 100 * (b - a) / a
		if a == 0 || math.Abs(change) < sameWithin || change < r.Interval[0] || change > r.Interval[1] {
			continue
		}
		if i := r.cells.interval(total, alpha/float64(len(quartiles)), resolution); i.Sign() != 0 {
			r.Quartile = &Quartile{q.percentile, change, *i}
			return true
		}
	}
	return false
}

// decidingChange is the one on which the verdict rests.
func (r *Row) decidingChange() float64 {
	if r.Quartile != nil {
		return r.Quartile.Change
	}
	return orZero(r.Change)
}

func moved(sign float64) Verdict {
	if sign > 0 {
		return Slower
	}
	return Faster
}

func everyRun(cells []cell) bool {
	return !slices.ContainsFunc(cells, func(c cell) bool { return c.calls == 0 })
}

// uncertainty is how much of an effect can be due to calls that have no time of their own.
func (r *Row) uncertainty(runs int) float64 {
	var sampling, missing [2]float64
	for side, cells := range r.cells {
		// A sample can be too small to have a bound. With enough repeats, their spread then shows its error.
		if bound := median(cells, cellError); bound != unbounded || runs < testedRuns {
			sampling[side] = float64(bound) / math.Sqrt(float64(len(cells)))
		}
		missing[side] = float64(median(cells, func(c *cell) int64 { return c.missing }))
	}
	// Untimed calls make a side look quicker than it is, so only those of the quicker side can fake an effect.
	quicker := 0
	if r.effect() < 0 {
		quicker = 1
	}
	return math.Hypot(sampling[0], sampling[1]) + missing[quicker]
}

// plainlyMoved is the rule for too few runs. The spread of a run's calls says nothing
// of how runs differ, so it only ever counts against a change.
func (r *Row) plainlyMoved(explained bool) bool {
	quick, slow := r.cells[0], r.cells[1]
	if r.effect() < 0 {
		quick, slow = slow, quick
	}
	if !r.cells.apart(cellTime) {
		return false
	}
	rise := 100 * math.Abs(r.effect()) / float64(max(1, min(*r.A, *r.B)))
	timed := func(c *cell) int64 { return c.timed }
	spreadsApart := min(median(quick, timed), median(slow, timed)) >= spreadCalls &&
		median(quick, cellUpper) < median(slow, cellLower)
	return explained && rise >= causedChange ||
		r.material && (rise >= clearChange && spreadsApart || rise >= doubling && math.Abs(r.effect()) >= doublingNS)
}
