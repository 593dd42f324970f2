package model

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Lists come as a scan by time gives them: in the order of their earliest times.
func TestAStreamIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOf(rapid.SliceOfN(rapid.Int64Range(0, 60), 1, 20)).Draw(t, "times")
		slices.SortStableFunc(batches, func(a, b []int64) int { return cmp.Compare(slices.Min(a), slices.Min(b)) })
		type item struct{ time, number int64 }
		var (
			want, got []item
			list      List[item]
			sorter    Sorter[item]
			stream    Stream[item]
		)
		for i, times := range batches {
			for _, time := range times {
				want = append(want, item{time, int64(len(want))})
				list.Add(time, want[len(want)-1])
			}
			sorter.Sort(&list)
			stream.Push(&list)
			horizon := int64(Never)
			if i+1 < len(batches) {
				horizon = slices.Min(batches[i+1])
			}
			got = append(got, stream.Take(horizon).Items...)
		}
		slices.SortStableFunc(want, func(a, b item) int { return cmp.Compare(a.time, b.time) })
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
