// Package stats tells whether two sets of measurements differ by more than their noise.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Widest stands for the end of an Interval that has no upper end, since JSON cannot hold an infinity.
const Widest = 1e6

// A trimmed mean leaves out one in trimEvery samples at each end.
const trimEvery = 5

// Interval is the least and the greatest change, in percent.
type Interval [2]float64

// Sign is 1 or -1 if the interval lies above or below zero. It is 0 for one that holds zero, and for nil.
func (i *Interval) Sign() float64 {
	switch {
	case i != nil && i[0] > 0:
		return 1
	case i != nil && i[1] < 0:
		return -1
	default:
		return 0
	}
}

// Median rounds down. There must be a sample.
func Median(samples []int64) int64 {
	sorted := slices.Sorted(slices.Values(samples))
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	return low + (high-low)/2
}

// Change bounds the change from a to b, which each have two or more samples that are not negative. The bounds miss
// the true change with a chance of alpha, and always hold the change of the medians. floor is the least standard
// error to assume. The result is nil if the median of a is 0.
//
// It is the narrower of Welch's interval for the means and Yuen's for trimmed means, which one odd sample does not
// upset. Times vary in proportion to their size, so it works on logarithms unless a sample is 0.
func Change(a, b []int64, alpha, floor float64) *Interval {
	medianA, medianB := float64(Median(a)), float64(Median(b))
	if medianA == 0 {
		return nil
	}
	scale := math.Log
	percent := func(x float64) float64 { return 100 * math.Expm1(x) }
	if min(slices.Min(a), slices.Min(b)) == 0 {
		scale = func(x float64) float64 { return x / medianA }
		percent = func(x float64) float64 { return max(-100, 100*x) }
	}
	var scaled [2][]float64
	for side, samples := range [][]int64{a, b} {
		for _, sample := range samples {
			scaled[side] = append(scaled[side], scale(float64(sample)))
		}
		slices.Sort(scaled[side])
	}
	canTrim := max(len(a), len(b)) >= trimEvery
	if canTrim {
		alpha /= 2 // either of the two intervals may miss
	}
	shift, margin := difference(scaled, false, alpha, floor)
	if canTrim {
		if trimmedShift, trimmedMargin := difference(scaled, true, alpha, floor); trimmedMargin < margin {
			shift, margin = trimmedShift, trimmedMargin
		}
	}
	change := 100 * (medianB - medianA) / medianA
	return &Interval{min(change, percent(shift-margin)), max(change, min(percent(shift+margin), Widest))}
}

// difference returns how far the second mean lies above the first, and half the width of the interval around that.
func difference(sorted [2][]float64, trim bool, alpha, floor float64) (shift, margin float64) {
	var means [2]float64
	// variance is that of the difference. With weight it gives Welch and Satterthwaite's degrees of freedom.
	var variance, weight float64
	for side, values := range sorted {
		n := len(values)
		kept := values
		if trim {
			kept = values[n/trimEvery : n-n/trimEvery]
		}
		winsorized := make([]float64, n)
		for i, v := range values {
			winsorized[i] = min(max(v, kept[0]), kept[len(kept)-1])
		}
		h := float64(len(kept))
		varianceOfMean := max(stat.Variance(winsorized, nil)*float64(n-1)/(h*(h-1)), floor*floor/2, 1e-20)
		means[side] = stat.Mean(kept, nil)
		variance += varianceOfMean
		weight += varianceOfMean * varianceOfMean / (h - 1)
	}
	t := distuv.StudentsT{Sigma: 1, Nu: variance * variance / weight}
	return means[1] - means[0], -t.Quantile(alpha/2) * math.Sqrt(variance)
}
