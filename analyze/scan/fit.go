package scan

import "math"

// maxDrift is the steepest line that is tried: 2,000 parts per million.
const maxDrift = 2e-3

// bound says that at this host time a clock's offset was at least, or at most, this.
// Offsets wrap at 64 bits, so only their differences are compared.
type bound struct{ time, offset int64 }

// bounds holds as many lower bounds as upper ones, the oldest first.
type bounds struct {
	lower, upper []bound
	// first and last are the earliest and latest enqueue of a chunk's bounds.
	first, last int64
	// stretchEnd is the row at which measure begins the next pair of bounds.
	stretchEnd int
}

// line is an offset that changes steadily with host time.
type line struct {
	time, offset int64
	slope        float64
	// holds is set if it met all the bounds that it was fitted to. doubt is then
	// how far from it, at their times, another line that meets them can lie.
	holds bool
	doubt int64
}

func (l *line) at(time int64) int64 {
	if l.slope == 0 {
		return l.offset
	}
	return l.offset + int64(math.Round(l.slope*float64(time-l.time)))
}

func (b *bounds) add(more *bounds) {
	b.lower, b.upper = append(b.lower, more.lower...), append(b.upper, more.upper...)
}

func (b *bounds) keepLast(n int) {
	if drop := len(b.lower) - n; drop > 0 {
		b.lower, b.upper = b.lower[drop:], b.upper[drop:]
	}
}

// room returns the least and greatest shift of a line that meets every bound.
// If none does, the least is the greater.
func (b *bounds) room(l line) (least, most int64) {
	least, most = math.MinInt64/4, math.MaxInt64/4
	for _, p := range b.lower {
		least = max(least, min(p.offset-l.at(p.time), math.MaxInt64/4))
	}
	for _, p := range b.upper {
		most = min(most, max(p.offset-l.at(p.time), math.MinInt64/4))
	}
	return least, most
}

func (b *bounds) allow(l line) bool {
	least, most := b.room(l)
	return least <= 0 && 0 <= most
}

// fit returns a level line if one meets the bounds, else the line that clears
// them by the most or, if none meets them, misses them by the least.
func (b *bounds) fit() line {
	newest := b.lower[len(b.lower)-1]
	l := line{time: newest.time, offset: newest.offset}
	width := func(slope float64) int64 {
		least, most := b.room(line{time: l.time, offset: l.offset, slope: slope})
		return most - least
	}
	if width(0) < 0 {
		// The width is concave in the slope, so a ternary search finds its peak.
		low, high := -maxDrift, maxDrift
		for range 60 {
			if third := (high - low) / 3; width(low+third) < width(high-third) {
				low += third
			} else {
				high -= third
			}
		}
		l.slope = (low + high) / 2
	}
	least, most := b.room(l)
	l.offset += least + (most-least)/2
	l.holds = least <= most
	if l.holds {
		l.doubt = b.doubt(l, func(slope float64) bool { return width(slope) >= 0 })
	}
	return l
}

// doubt is how far the lines that meet the bounds lie from l. It tries l
// shifted, and the steepest line each way, at the oldest and newest bound.
func (b *bounds) doubt(l line, possible func(slope float64) bool) int64 {
	slopes := []float64{l.slope}
	for _, limit := range []float64{-maxDrift, maxDrift} {
		good, bad := l.slope, limit
		for range 40 {
			if middle := (good + bad) / 2; possible(middle) {
				good = middle
			} else {
				bad = middle
			}
		}
		slopes = append(slopes, good)
	}
	var doubt int64
	for _, slope := range slopes {
		other := line{time: l.time, offset: l.offset, slope: slope}
		least, most := b.room(other)
		for _, time := range []int64{b.lower[0].time, l.time} {
			gap := other.at(time) - l.at(time)
			doubt = max(doubt, gap+most, -gap-least)
		}
	}
	return doubt
}
