package stats

import (
	"math"
	"testing"
)

// The logarithms are 10, 11, 12 and 12, 13, 14: a shift of 2, a standard error of
// sqrt(2/3) and 4 degrees of freedom, for which tables give t = 2.776 at 95%.
func TestChangeIsWelchsInterval(t *testing.T) {
	e := func(x float64) int64 { return int64(math.Exp(x)) }
	got := Change([]int64{e(10), e(11), e(12)}, []int64{e(12), e(13), e(14)}, 0.05, 0)
	for i, sign := range []float64{-1, 1} {
		if want := 2 + sign*2.776*math.Sqrt(2.0/3); math.Abs(math.Log1p(got[i]/100)-want) > 1e-3 {
			t.Errorf("end %d is %.2f%%, want %.2f%%", i, got[i], 100*math.Expm1(want))
		}
	}
}
