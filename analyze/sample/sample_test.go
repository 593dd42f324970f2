package sample

import (
	"math"
	"math/rand/v2"
	"testing"

	"ptitrace/analyze/scan"
	"ptitrace/format"
)

func TestTheBoundCoversTheTrueTotal(t *testing.T) {
	shapes := map[string]func(*rand.Rand) float64{
		"steady":     func(r *rand.Rand) float64 { return 100_000 + 2000*r.NormFloat64() },
		"log-normal": func(r *rand.Rand) float64 { return 50_000 * math.Exp(r.NormFloat64()) },
		"two sizes":  func(r *rand.Rand) float64 { return 10_000 + 90_000*float64(r.IntN(2)) },
		// Rarer and longer ones are beyond any sample that holds none; docs/reports.md says so.
		"hiccups": func(r *rand.Rand) float64 { return 10_000 + 20_000*float64(r.IntN(100)/99) },
	}
	for name, draw := range shapes {
		for _, launches := range []int{1000, 20_000} {
			const trials, rate, first = 200, 64, 8
			random, covered, widths := rand.New(rand.NewPCG(1, uint64(launches))), 0, 0.0
			for range trials {
				var (
					halves [2]Estimator
					truth  int64
				)
				for i := range launches {
					ns, e := int64(draw(random)), &halves[i%2]
					switch {
					case i < first: // slow, always timed, and so not to be taken for the rest
						ns *= 50
						e.Add(scan.Timed, 0, ns)
					case random.IntN(rate) == 0:
						e.Add(scan.Timed, format.Sampled, ns)
					default:
						e.Add(scan.NotSampled, 0, 0)
					}
					truth += ns
				}
				halves[0].Merge(&halves[1])
				got := halves[0].Total()
				if max(got.TotalNS-truth, truth-got.TotalNS) <= got.ErrorNS {
					covered++
				}
				widths += float64(got.ErrorNS) / float64(truth) / trials
			}
			// Six trials are two standard deviations of the count.
			if covered < trials*Confidence-6 || name == "steady" && launches > 1000 && widths > 0.02 {
				t.Errorf("%s, %d launches: covered %d of %d times, within %.1f%%", name, launches,
					covered, trials, 100*widths)
			}
		}
	}
}

func TestSmallSamples(t *testing.T) {
	var e Estimator
	expect := func(want Estimate) {
		t.Helper()
		if got := e.Total(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	e.Add(scan.Timed, 0, 900)
	e.Add(scan.Failed, format.Sampled, 0)
	expect(Estimate{900, 0})
	e.Add(scan.NotSampled, 0, 0)
	expect(Estimate{1800, Unbounded})
	e.Add(scan.Timed, format.Sampled, 100)
	expect(Estimate{1100, Unbounded})
	if got := (Estimate{10, 3}).Plus(Estimate{20, 4}); got != (Estimate{30, 5}) {
		t.Errorf("the sum is %+v", got)
	}
}
