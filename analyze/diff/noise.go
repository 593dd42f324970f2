package diff

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"ptitrace/format"
)

// The sizes of change, in percent, on which verdicts turn.
const (
	// Less than leastChange is the same. So is an interval within sameWithin.
	leastChange, sameWithin = 1, 5
	// With too few runs for a test, a change counts from causedChange if it has a
	// cause, from clearChange if the calls' times lie apart, and else from a doubling.
	causedChange, clearChange, doubling = 10, 25, 100
)

const (
	// risk is the chance that noise alone makes any row of a comparison slower or faster.
	risk = 0.05
	// testedRuns is how many runs each side needs for the test alone to decide.
	testedRuns = 3
	// materialShare is the part of the run, or of its device time, from which an effect matters.
	materialShare = 0.01
	// Quartiles need spreadCalls calls, and a doubling doublingNS to rise above a scheduler's whim.
	spreadCalls, doublingNS = 4, 1_000_000
	// resolution is the standard error that a histogram's buckets give a median.
	resolution = 0.005
)

// riskShares divides the risk among the sections, whose rows share it equally.
var riskShares = map[Section]float64{Total: 0.15, Device: 0.6, FirstLaunch: 0.05, API: 0.15, Submission: 0.05}

// Interval is the least and the greatest change, in percent.
type Interval [2]float64

// sign is 1 or -1 if the interval lies above or below zero.
func (i *Interval) sign() float64 {
	switch {
	case i != nil && i[0] > 0:
		return 1
	case i != nil && i[1] < 0:
		return -1
	default:
		return 0
	}
}

func (c *comparison) total(name string) *Row {
	for _, row := range c.Rows {
		if row.Section == Total && row.Name == name {
			return row
		}
	}
	return &Row{}
}

func (c *comparison) judge() {
	rows := map[Section]float64{}
	for _, row := range c.Rows {
		rows[row.Section]++
	}
	run, device := c.total(RunTime).size(), c.total(DeviceTime).size()
	// largest holds the greatest effects of the rows that changed: the one that saves time, and the one that costs it.
	var largest [2]float64
	for _, totals := range []bool{false, true} {
		for _, row := range c.Rows {
			if (row.Section == Total) != totals {
				continue
			}
			effect, explained := row.effect(), len(row.Causes) > 0
			switch {
			case totals:
				row.material, explained = true, effect <= 0 && largest[0] <= effect/2 || effect > 0 && largest[1] >= effect/2
			case row.Section == Device:
				row.material = row.Kind == format.KernelCommand || math.Abs(effect) >= materialShare*device
			default:
				row.material = row.Section == API && c.filter.Function != nil || math.Abs(effect) >= materialShare*run
			}
			row.Verdict = row.judge(risk*riskShares[row.Section]/rows[row.Section], explained)
			if !totals && row.Section != Submission && row.Verdict.changed() {
				largest = [2]float64{min(largest[0], effect), max(largest[1], effect)}
			}
		}
	}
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
	runs, sign := min(len(a), len(b)), math.Copysign(1, *r.Change)
	if runs > 1 {
		// The total and the median each get half of the risk.
		r.Interval = r.cells.interval(cellTime, alpha/2, 0)
		if r.StatsA.P50NS > 0 && r.StatsB.P50NS > 0 {
			r.MedianInterval = r.cells.interval(cellMedian, alpha/2, resolution)
		}
	}
	doubt, small := r.doubt(runs), math.Abs(*r.Change) < leastChange
	switch {
	case small && runs == 1 && doubt < sameWithin*r.size()/100:
		return Same
	case small || math.Abs(r.effect()) <= doubt:
	case r.Interval.sign() == sign:
		return moved(sign)
	case r.MedianInterval.sign() == sign && math.Abs(*r.Change) >= sameWithin:
		r.byMedian = true
		return moved(sign)
	case runs < testedRuns && r.plainlyMoved(explained):
		return moved(sign)
	}
	if i := r.Interval; i != nil && i[0] > -sameWithin && i[1] < sameWithin && doubt < sameWithin*r.size()/100 {
		return Same
	}
	return Unclear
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

// doubt is how much of an effect can be due to calls that have no time of their own.
func (r *Row) doubt(runs int) float64 {
	var sampling, missing [2]float64
	for side, cells := range r.cells {
		// Enough repeats show by their spread what a sample too small for a bound is worth.
		if bound := median(cells, cellError); bound != unbounded || runs < testedRuns {
			sampling[side] = float64(bound) / math.Sqrt(float64(len(cells)))
		}
		missing[side] = float64(median(cells, func(c *cell) int64 { return c.missing }))
	}
	// Only what the quicker side lacks can make it look quicker.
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
		median(quick, func(c *cell) int64 { return c.p75 }) < median(slow, func(c *cell) int64 { return c.p25 })
	return explained && rise >= causedChange ||
		r.material && (rise >= clearChange && spreadsApart || rise >= doubling && math.Abs(r.effect()) >= doublingNS)
}

// interval is Welch's for the ratio of a figure between the sides, with one sample
// from each run. Times vary in proportion, so it works on logarithms where it can.
// The relative standard error is at least floor.
func (s series) interval(of func(*cell) int64, alpha, floor float64) *Interval {
	leastA, _ := span(s[0], of)
	leastB, _ := span(s[1], of)
	centreA, centreB := float64(median(s[0], of)), float64(median(s[1], of))
	if centreA == 0 {
		return nil
	}
	scale, percent := math.Log, func(x float64) float64 { return 100 * math.Expm1(x) }
	if min(leastA, leastB) == 0 {
		scale, percent = func(x float64) float64 { return x / centreA }, func(x float64) float64 { return max(-100, 100*x) }
	}
	var means, variances, runs [2]float64
	for side, cells := range s {
		values := make([]float64, len(cells))
		for i := range cells {
			values[i] = scale(float64(of(&cells[i])))
		}
		runs[side] = float64(len(cells))
		means[side], variances[side] = stat.MeanVariance(values, nil)
		variances[side] = max(variances[side]/runs[side], floor*floor/2, 1e-20)
	}
	variance := variances[0] + variances[1]
	freedom := variance * variance / (variances[0]*variances[0]/(runs[0]-1) + variances[1]*variances[1]/(runs[1]-1))
	shift, reach := means[1]-means[0], -distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(alpha/2)*math.Sqrt(variance)
	// The change that is shown compares medians, and must lie inside.
	change := 100 * (centreB - centreA) / centreA
	return &Interval{min(change, percent(shift-reach)), max(change, min(percent(shift+reach), widest))}
}

// widest stands for an interval without an upper end, which JSON cannot hold.
const widest = 1e6
