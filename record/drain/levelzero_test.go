package drain

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"ptitrace/format"
)

// A model device runs a command at a known time, and the placer must find that time again.
func TestPlacingFindsTheTrueStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hertz := rapid.SampledFrom([]uint64{12_000_000, 19_200_000, 1_000_000_000}).Draw(t, "hertz")
		stampBits := rapid.SampledFrom([]uint64{28, 32, 64}).Draw(t, "stamp bits")
		clockBits := rapid.SampledFrom([]uint64{32, 36, 64}).Draw(t, "clock bits")
		drift := rapid.Float64Range(-2e-4, 2e-4).Draw(t, "drift")
		origin := rapid.Uint64().Draw(t, "origin") | 1<<20
		ticks := func(host int64, bits uint64) uint64 {
			return (origin + uint64(float64(host)*(1+drift)*float64(hertz)/1e9)) << (64 - bits) >> (64 - bits)
		}
		// All three together stay within one turn of the counter, and within a minute.
		most := int64(min(math.Ldexp(1e9/float64(hertz), int(min(stampBits, clockBits)))/4, 20e9))
		submit := rapid.Int64Range(1e7, 1e13).Draw(t, "submit")
		start := submit + rapid.Int64Range(0, most).Draw(t, "wait")
		end := start + rapid.Int64Range(0, most).Draw(t, "duration")
		seen := end + rapid.Int64Range(1000, most).Draw(t, "unseen")
		first := submit - rapid.Int64Range(0, 1e7).Draw(t, "first anchor's age")
		second := max(first, seen-rapid.Int64Range(0, 1e7).Draw(t, "second anchor's age"))

		c := format.Command{Enqueue: submit, Seen: seen}
		p := newPlacer(&output{})
		p.place(&c, &rawStamps{newTimer(hertz, clockBits, stampBits), 1, ticks(start, stampBits), ticks(end, stampBits),
			anchor{first, ticks(first, clockBits), true}, anchor{second, ticks(second, clockBits), true}})
		// The device's own idea of the duration, which drifts, is kept, and the command must end by Seen.
		duration := float64(end-start) * (1 + drift)
		want := max(float64(submit), min(float64(start), float64(seen)-duration))
		if c.Outcome != format.Stamped || math.Abs(float64(c.End-c.Start)-duration) > 100 || math.Abs(float64(c.Start)-want) > 4000 {
			t.Fatalf("want %.0f for %.0f ns, got %+v", want, duration, c)
		}
	})
}

func TestPlacingRefusesWhatCannotBeTrue(t *testing.T) {
	// A tick is 80 ns, 24 bits turn in 1.34 s, and the counter reads 1000 at the submission.
	const submit = 5e9
	p := newPlacer(&output{})
	for _, test := range []struct {
		name       string
		start, end uint64
		seenAfter  int64
		want       format.Outcome
		duration   int64
	}{
		{"plain", 1100, 1200, 1e6, format.Stamped, 8000},
		{"equal stamps", 1100, 1100, 1e6, format.Stamped, 0},
		{"wrapping once", 1<<24 - 10, 10, 1.3421e9, format.Stamped, 1600},
		{"bits above the valid ones", 7<<24 | 1100, 9<<24 | 1200, 1e6, format.Stamped, 8000},
		{"seen a whole turn later", 1100, 1200, 1.4e9, format.Wrapped, 0},
		{"never written", 0, 0, 1e6, format.NoStamps, 0},
		{"backwards", 1200, 1100, 1e6, format.NoStamps, 0},
		{"from long before the submission", 1 << 23, 1<<23 + 100, 1e6, format.NoStamps, 0},
	} {
		c := format.Command{Enqueue: submit, Seen: submit + test.seenAfter}
		p.place(&c, &rawStamps{newTimer(80, 36, 24), 1, test.start, test.end, anchor{submit, 1000, true}, anchor{}})
		if c.Outcome != test.want || c.End-c.Start != test.duration {
			t.Errorf("%s: got %+v", test.name, c)
		}
	}
}
