// Package hist summarises durations: exact counts, sums and extremes, and
// percentiles within 1%, in a form that is quick to add to and can be merged.
package hist

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// Each power of two is split into 64 buckets, so the middle of a bucket is
// within 0.8% of any value in it. Values below 128 have a bucket each.
const subBits = 6

// Histogram summarises values that are not negative. Its zero value is empty.
type Histogram struct {
	Count, Sum, Min, Max int64

	// counts covers the buckets from first on. Its counters are narrow, since
	// a run can have 100,000 histograms; carry holds what they overflow.
	first  int
	counts []uint16
	carry  map[int]int64
}

// Up to mostListed values take less room as a list of their buckets. counts is then empty, and has the list as its spare capacity.
const mostListed = 128

func (h *Histogram) isList() bool { return len(h.counts) == 0 }

func (h *Histogram) list() []uint16 { return h.counts[:h.Count] }

func bucket(v int64) int {
	shift := max(0, bits.Len64(uint64(v))-subBits-1)
	return shift<<subBits + int(v>>(shift&63))
}

// span returns the least and greatest value of a bucket.
func span(bucket int) (low, high int64) {
	shift := max(0, bucket>>subBits-1)
	low = int64(bucket-shift<<subBits) << shift
	return low, low + (1<<shift - 1)
}

// Add counts a value. A negative one counts as 0.
func (h *Histogram) Add(v int64) {
	v = max(v, 0)
	b := bucket(v)
	if i := uint(b - h.first); i < uint(len(h.counts)) && h.counts[i] < math.MaxUint16 {
		h.counts[i]++
		h.Count, h.Sum, h.Min, h.Max = h.Count+1, h.Sum+v, min(h.Min, v), max(h.Max, v)
		return
	}
	if h.isList() && h.Count > 0 && h.Count < int64(cap(h.counts)) {
		h.counts[:h.Count+1][h.Count] = uint16(b)
		h.Count, h.Sum, h.Min, h.Max = h.Count+1, h.Sum+v, min(h.Min, v), max(h.Max, v)
		return
	}
	h.AddMany(v, 1)
}

// Touch loads the counter that Add(v) will use. Done for many histograms ahead
// of the adding, it makes their cache misses overlap. The result means nothing.
func (h *Histogram) Touch(v int64) uint16 {
	if i := uint(bucket(v) - h.first); i < uint(len(h.counts)) {
		return h.counts[i]
	}
	if h.isList() && h.Count > 0 {
		return h.list()[h.Count-1]
	}
	return 0
}

// AddMany counts a value n times.
func (h *Histogram) AddMany(v, n int64) {
	if n > 0 {
		v = max(v, 0)
		h.addTotals(n*v, v, v)
		h.addBucket(bucket(v), n)
	}
}

// addTotals comes before the values are counted.
func (h *Histogram) addTotals(sum, least, greatest int64) {
	if h.Count == 0 {
		h.Min = least
	}
	h.Sum, h.Min, h.Max = h.Sum+sum, min(h.Min, least), max(h.Max, greatest)
}

func (h *Histogram) addBucket(b int, n int64) {
	switch {
	case !h.isList():
		h.count(b, n)
	case h.Count+n <= mostListed:
		list := h.list()
		if need := len(list) + int(n); need > cap(list) {
			list = append(make([]uint16, 0, min(mostListed, max(need, 2*len(list), mostListed/4))), list...)
		}
		for range n {
			list = append(list, uint16(b))
		}
		h.counts = list[:0]
	default:
		list := h.list()
		h.cover(bucket(h.Min), bucket(h.Max)+1)
		for _, listed := range list {
			h.count(int(listed), 1)
		}
		h.count(b, n)
	}
	h.Count += n
}

func (h *Histogram) count(b int, n int64) {
	h.cover(b, b+1)
	counter := &h.counts[b-h.first]
	if n += int64(*counter); n <= math.MaxUint16 {
		*counter = uint16(n)
		return
	}
	if h.carry == nil {
		h.carry = map[int]int64{}
	}
	h.carry[b], *counter = h.carry[b]+n-1, 1
}

// cover makes counts reach from bucket from up to bucket to.
func (h *Histogram) cover(from, to int) {
	const step = 16
	if len(h.counts) == 0 {
		h.first = from &^ (step - 1)
	}
	if end := h.first + len(h.counts); from < h.first || to > end {
		from, to = min(from, h.first)&^(step-1), (max(to, end)+step-1)&^(step-1)
		counts := make([]uint16, to-from)
		copy(counts[h.first-from:], h.counts)
		h.first, h.counts = from, counts
	}
}

// filled yields the buckets that are not empty, in order, with their counts.
func (h *Histogram) filled(yield func(int, int64) bool) {
	if h.isList() {
		slices.Sort(h.list())
		for list := h.list(); len(list) > 0; {
			n, _ := slices.BinarySearch(list, list[0]+1)
			if !yield(int(list[0]), int64(n)) {
				return
			}
			list = list[n:]
		}
	}
	for i, n := range h.counts {
		if n == 0 {
			continue
		}
		count := int64(n)
		if h.carry != nil {
			count += h.carry[h.first+i]
		}
		if !yield(h.first+i, count) {
			return
		}
	}
}

// Merge adds all that other has counted.
func (h *Histogram) Merge(other *Histogram) {
	if other.Count == 0 {
		return
	}
	if h.addTotals(other.Sum, other.Min, other.Max); !h.isList() {
		h.cover(bucket(other.Min), bucket(other.Max)+1)
	}
	for b, n := range other.filled {
		h.addBucket(b, n)
	}
}

// Remove takes back a value that was added. If that was Min or Max, they are then only within 1%.
func (h *Histogram) Remove(v int64) {
	b := bucket(v)
	switch {
	case h.isList():
		list := h.list()
		list[slices.Index(list, uint16(b))] = list[len(list)-1]
	case h.carry[b] > 0:
		h.carry[b]--
	default:
		h.counts[b-h.first]--
	}
	if h.Count, h.Sum = h.Count-1, h.Sum-v; h.Count <= 1 {
		h.Min, h.Max = h.Sum, h.Sum
	} else if b == bucket(h.Min) || b == bucket(h.Max) {
		var least, greatest Bucket
		for greatest = range h.Buckets() {
			if least.Count == 0 {
				least = greatest
			}
		}
		// After an earlier removal, Min or Max may be near the value without being it.
		if v == h.Min || least.Low > h.Min {
			h.Min = (least.Low + least.High) / 2
		}
		if v == h.Max || greatest.High < h.Max {
			h.Max = max(h.Min, (greatest.Low+greatest.High)/2)
		}
	}
}

// Mean is rounded down, and 0 for no values.
func (h *Histogram) Mean() int64 { return h.Sum / max(h.Count, 1) }

// Quantile returns, within 1%, the least value that the share q of all values
// does not exceed. It is 0 for no values.
func (h *Histogram) Quantile(q float64) int64 {
	var v [1]int64
	h.Quantiles(v[:], q)
	return v[0]
}

// Quantiles fills into with the Quantile of each of these ascending shares, in one pass.
func (h *Histogram) Quantiles(into []int64, shares ...float64) {
	// The buckets before next hold below values.
	next, below := 0, int64(0)
	for i, q := range shares {
		// The small term keeps 0.99 * 100 from being rounded up to 100.
		switch rank := int64(math.Ceil(q*float64(h.Count) - 1e-6)); {
		case rank <= 1:
			into[i] = h.Min
		case rank >= h.Count:
			into[i] = h.Max
		case h.isList():
			into[i] = h.middle(h.listedAt(rank))
		default:
			for ; below < rank; next++ {
				if below += int64(h.counts[next]); h.carry != nil {
					below += h.carry[h.first+next]
				}
			}
			into[i] = h.middle(h.first + next - 1)
		}
	}
}

// listedAt returns the bucket of the list's rank-th least value. Counting is quicker than sorting so few.
func (h *Histogram) listedAt(rank int64) int {
	least := bucket(h.Min)
	return least + sort.Search(bucket(h.Max)-least, func(i int) bool {
		var upTo int64
		for _, b := range h.list() {
			upTo -= int64(int(b)-least-i-1) >> 63
		}
		return upTo >= rank
	})
}

func (h *Histogram) middle(bucket int) int64 {
	low, high := span(bucket)
	return min(max(low+(high-low)/2, h.Min), h.Max)
}

// Bucket is the values from Low to High, both included.
type Bucket struct{ Low, High, Count int64 }

// Buckets yields those that are not empty, in order.
func (h *Histogram) Buckets() iter.Seq[Bucket] {
	return func(yield func(Bucket) bool) {
		for b, n := range h.filled {
			if low, high := span(b); !yield(Bucket{max(low, h.Min), min(high, h.Max), n}) {
				return
			}
		}
	}
}
