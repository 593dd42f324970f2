package explain

import (
	"slices"

	"ptitrace/analyze/merge"
)

// spans are stretches of time: each item is the end of one that begins at its time.
type spans = merge.List[int64]

// uniter sorts spans of which only the union matters. It merges the runs that
// are in order, one or a few from each thread, and joins what overlaps as it goes.
type uniter struct {
	spare  spans
	bounds []int
}

func (u *uniter) sort(l *spans) {
	bounds := append(u.bounds[:0], 0)
	for i, starts := 1, l.Times; i < len(starts); i++ {
		if starts[i] < starts[i-1] {
			bounds = append(bounds, i)
		}
	}
	bounds = append(bounds, len(l.Times))
	for u.bounds = bounds; len(bounds) > 2; *l, u.spare = u.spare, *l {
		u.spare.Resize(len(l.Times))
		u.spare.Clear()
		n, from := 1, 0
		for i := 1; i < len(bounds); i += 2 {
			middle, to := bounds[i], bounds[min(i+1, len(bounds)-1)]
			unite(&u.spare, l.Slice(from, to), middle-from)
			bounds[n], n, from = len(u.spare.Times), n+1, to
		}
		bounds = bounds[:n]
	}
}

// unite appends the union of two runs, which meet at middle, to a list that has room for them.
func unite(out *spans, in spans, middle int) {
	a, b, n := middle, middle, len(in.Times)
	if middle < n {
		a, _ = slices.BinarySearch(in.Times[:middle], in.Times[middle])
	}
	out.Append(in.Slice(0, a))
	if a < middle {
		var made int
		made, a, b = interlace(out.Slice(len(out.Times), len(out.Times)+n-a), in, a, middle)
		*out = out.Slice(0, len(out.Times)+made)
	}
	out.Append(in.Slice(a, middle))
	out.Append(in.Slice(b, n))
}

// interlace unites the runs from a and middle on, until one ends. It returns how many spans it made, and where the runs stand.
// Which thread comes next cannot be foreseen, so it is written for the compiler to need no branch.
func interlace(out, in spans, a, middle int) (made, _, _ int) {
	starts, ends, outStarts, outEnds := in.Times, in.Items[:len(in.Times)], out.Times, out.Items[:len(out.Times)]
	b, reach := middle, min(starts[a], starts[middle])
	outStarts[0], made = reach, 1
	for a < middle && b < len(starts) {
		start, end, other, otherEnd, fromB := starts[a], ends[a], starts[b], ends[b], 0
		if other < start {
			fromB = 1
		}
		mask := int64(-fromB)
		start, end = start^(start^other)&mask, end^(end^otherEnd)&mask
		a, b = a+1-fromB, b+fromB
		apart := 0
		if start > reach {
			apart = 1
		}
		outStarts[made] = start
		made, reach = made+apart, max(reach, end)
		outEnds[made-1] = reach
	}
	return made, a, b
}
