package flagvalue

import (
	"slices"
	"testing"
)

func TestRanges(t *testing.T) {
	for text, want := range map[string][]int{
		"0": {0}, "2-4": {2, 3, 4}, " 1 , 3 - 4": {1, 3, 4}, "0,5-": {0, 5, 6},
		"": nil, "-1": nil, "3-1": nil, "1,": nil, "1-x": nil, "1-2-3": nil, "99999999999999999999": nil,
	} {
		var r Ranges
		if err := r.Set(text); (err != nil) != (want == nil) {
			t.Errorf("%q: got the error %v", text, err)
		} else if got := slices.DeleteFunc([]int{0, 1, 2, 3, 4, 5, 6}, func(n int) bool { return !r.Has(n) }); err == nil && !slices.Equal(got, want) {
			t.Errorf("%q has %v, want %v", text, got, want)
		}
	}
}

func FuzzRanges(f *testing.F) {
	f.Add("0,2-5,10-")
	f.Fuzz(func(t *testing.T, text string) {
		var r, again Ranges
		if r.Set(text) != nil {
			return
		}
		if err := again.Set(r.String()); err != nil || !slices.Equal(r, again) {
			t.Errorf("%v is written %q, which reads as %v and %v", [][2]int(r), r.String(), [][2]int(again), err)
		}
	})
}
