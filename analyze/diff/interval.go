package diff

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// A trimmed mean leaves out one in trimEvery runs at each end.
	trimEvery = 5
	// widest stands for an interval without an upper end, which JSON cannot hold.
	widest = 1e6
)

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

// interval bounds the change of a figure, with one sample from each run, and misses
// with a chance of alpha. It is the narrower of Welch's interval for the means and
// Yuen's for trimmed means, which one odd run does not upset. Times vary in
// proportion, so it works on logarithms where it can. floor is the least standard
// error. There is none if A's figure is 0.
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
	var samples [2][]float64
	for side, cells := range s {
		samples[side] = make([]float64, len(cells))
		for i := range cells {
			samples[side][i] = scale(float64(of(&cells[i])))
		}
		slices.Sort(samples[side])
	}
	canTrim := max(len(s[0]), len(s[1])) >= trimEvery
	if canTrim {
		alpha /= 2
	}
	shift, reach := difference(samples, false, alpha, floor)
	if canTrim {
		if trimmedShift, trimmedReach := difference(samples, true, alpha, floor); trimmedReach < reach {
			shift, reach = trimmedShift, trimmedReach
		}
	}
	// The change that is shown compares medians, and must lie inside.
	change := 100 * (centreB - centreA) / centreA
	return &Interval{min(change, percent(shift-reach)), max(change, min(percent(shift+reach), widest))}
}

// difference returns how far B's mean lies above A's, and half the width of the interval around that.
func difference(sorted [2][]float64, trim bool, alpha, floor float64) (shift, reach float64) {
	var variance, spread float64
	for _, values := range sorted {
		n, cut := len(values), 0
		if trim {
			cut = n / trimEvery
		}
		kept, winsorized := values[cut:n-cut], make([]float64, n)
		for i, v := range values {
			winsorized[i] = min(max(v, kept[0]), kept[len(kept)-1])
		}
		h := float64(len(kept))
		own := max(stat.Variance(winsorized, nil)*float64(n-1)/(h*(h-1)), floor*floor/2, 1e-20)
		shift, variance, spread = stat.Mean(kept, nil)-shift, variance+own, spread+own*own/(h-1)
	}
	t := distuv.StudentsT{Sigma: 1, Nu: variance * variance / spread}
	return shift, -t.Quantile(alpha/2) * math.Sqrt(variance)
}
