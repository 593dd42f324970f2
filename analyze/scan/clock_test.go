package scan

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"ptitrace/analyze"
	"ptitrace/format"
	"ptitrace/internal/tracegen"
)

// clockScene is an in-order queue whose commands run back to back, in bursts.
type clockScene struct {
	name string
	// device is the device's clock at a host time.
	device     func(host int64) int64
	resolution uint64
	length     time.Duration
	// A chunk ends after so many bursts.
	bursts, chunkBursts int

	// What alignment must achieve: QUEUED so near the truth, and so little overlap of neighbours.
	within, overlap int64
	drift           float64
}

func drifting(epoch int64, ppm float64) func(int64) int64 {
	return func(host int64) int64 { return epoch + host + int64(float64(host)*ppm/1e6) }
}

// write returns the trace, and each command's true QUEUED by ID.
func (s clockScene) write(t *testing.T) (string, map[int64]int64) {
	random, truth := rand.New(rand.NewPCG(7, 7)), map[int64]int64{}
	return tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
		b.Devices[0].Resolution = s.resolution
		for burst := range s.bursts {
			now, idle := int64(s.length)/int64(s.bursts)*int64(burst)+1000, int64(0)
			for range 8 {
				// Most calls are short, and some are held up before or after the driver's stamp.
				before, after := 300+random.Int64N(500), 300+random.Int64N(500)
				if random.IntN(4) == 0 {
					before += random.Int64N(40_000)
				} else if random.IntN(4) == 0 {
					after += random.Int64N(40_000)
				}
				queued := now + before
				start := max(queued+2000, idle)
				idle = start + 60_000
				truth[b.Command("clEnqueueTask", format.Command{
					Enqueue: now, Enqueued: queued + after, Seen: idle + 3000,
					Queued: s.device(queued), Submit: s.device(queued + 1000),
					Start: s.device(start), End: s.device(idle),
				})] = queued
				now = queued + after + 100
			}
			if (burst+1)%s.chunkBursts == 0 {
				b.Flush()
			}
		}
	}), truth
}

func TestClocksAreAligned(t *testing.T) {
	for _, s := range []clockScene{
		{name: "the host's own", device: drifting(7e12, 0), length: time.Minute,
			bursts: 300, chunkBursts: 1, within: 100},
		{name: "200 ppm fast for an hour", device: drifting(1.7e18, 200), length: time.Hour,
			bursts: 3600, chunkBursts: 5,
			within: 500, overlap: 20, drift: 200},
		{name: "slow, in one chunk", device: drifting(5e9, -150), length: time.Hour, bursts: 3600, chunkBursts: 3600,
			within: 20_000, drift: -150},
		{name: "with the top bit set", device: drifting(math.MinInt64+5, 0), length: time.Second,
			bursts: 100, chunkBursts: 10, within: 100},
		{name: "in microseconds",
			device: func(host int64) int64 { return (1.7e18 + host) / 1000 * 1000 }, resolution: 1000,
			length: time.Second, bursts: 300, chunkBursts: 10, within: 1300},
		{name: "wandering",
			device: func(host int64) int64 { return 9e12 + host + int64(300_000*math.Sin(float64(host)/3e10)) },
			length: 10 * time.Minute, bursts: 3000, chunkBursts: 2, within: 2000, overlap: 1500, drift: math.NaN()},
		{name: "stepped", device: func(host int64) int64 { return 9e12 + host - host/3e10*2e9 },
			length: time.Minute, bursts: 300, chunkBursts: 4, within: 42_000, overlap: 45_000},
	} {
		t.Run(s.name, func(t *testing.T) {
			path, truth := s.write(t)
			r := open(t, analyze.Filter{}, path)
			aligned := map[int64]int64{}
			var worst, overlap, lastEnd int64
			err := Rows(r, Query{Commands: All}, func(batch Batch, from, to int) error {
				b := batch.(*Commands)
				for i := from; i < to; i++ {
					slack := int64(s.resolution)
					if b.Timing[i] != Timed || b.Queued[i] < b.Enqueue[i]-slack || b.Queued[i] > b.Enqueued[i]+slack {
						t.Fatalf("%v command: QUEUED %d is outside its call, %d to %d",
							b.Timing[i], b.Queued[i], b.Enqueue[i], b.Enqueued[i])
					}
					want := s.device(truth[b.ID[i]]+1000) - s.device(truth[b.ID[i]])
					if b.Submit[i]-b.Queued[i] != want {
						t.Fatalf("an interval of %d became %d", want, b.Submit[i]-b.Queued[i])
					}
					off := b.Queued[i] - truth[b.ID[i]]
					worst, overlap, lastEnd = max(worst, off, -off), max(overlap, lastEnd-b.Start[i]), b.End[i]
					aligned[b.ID[i]] = b.Queued[i]
				}
				return nil
			})
			if err != nil || len(aligned) != len(truth) || worst > s.within || overlap > s.overlap {
				t.Errorf("%d of %d commands, %v: QUEUED is up to %d off, and neighbours overlap by %d",
					len(aligned), len(truth), err, worst, overlap)
			}
			stated, err := Alignments(r)
			if a := stated[1]; err != nil || a.Error < worst || a.Error > 50_000 || math.Abs(a.Drift-s.drift) > 0.1 {
				t.Errorf("stated %+v, %v; the error was %d and the drift %v", a, err, worst, s.drift)
			}

			// A scan that skips chunks must give the same times.
			secondHalf := open(t, analyze.Filter{Since: s.length / 2}, path)
			err = Rows(secondHalf, Query{Commands: IDs | Stamps}, func(batch Batch, from, to int) error {
				for b, i := batch.(*Commands), from; i < to; i++ {
					if b.Queued[i] != aligned[b.ID[i]] {
						t.Fatalf("--since moved a command from %d to %d", aligned[b.ID[i]], b.Queued[i])
					}
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestImpossibleStampsNeverBecomeNumbers(t *testing.T) {
	const d = tracegen.DeviceEpoch
	cases := []struct {
		want    Timing
		command format.Command
	}{
		{Timed, format.Command{Queued: d, Submit: d, Start: d + 5, End: d + 5}},
		{Timed, format.Command{Queued: d, Submit: d, Start: d, End: d + 5e9 + 1e6, Seen: 5e9}},
		{Timed, format.Command{Flags: format.HostClock, Queued: 0, Submit: 9e9, Start: 9e9, End: 9e9 + 1}},
		{ZeroStamp, format.Command{Submit: d, Start: d + 1, End: d + 2}},
		{ZeroStamp, format.Command{Queued: d, Submit: d + 1, End: d + 2}},
		{ReversedStamps, format.Command{Queued: d, Submit: d + 2, Start: d + 1, End: d + 3}},
		{ReversedStamps, format.Command{Queued: 1<<32 - 3, Submit: 1<<32 - 2, Start: 1<<32 - 1, End: 40}},
		{TooLong, format.Command{Queued: 500, Submit: 600, Start: d, End: d + 1, Seen: 9000}},
		{TooLong, format.Command{Queued: d, Submit: d, Start: d, End: -1, Seen: 9000}},
		{CommandBuffer, format.Command{Flags: format.Batch, Queued: d, Submit: d, Start: d, End: d + 140}},
		{Pending, format.Command{Outcome: format.Pending}},
		{Failed, format.Command{Outcome: format.Failed, Queued: d, Submit: d, Start: d, End: d + 1}},
		{NotSampled, format.Command{Outcome: format.NotSampled}},
		{NoStamps, format.Command{Outcome: 200}},
	}
	r := open(t, analyze.Filter{}, tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
		for _, c := range cases {
			b.Command("clEnqueueTask", c.command)
		}
	}))
	for _, columns := range []Columns{Intervals, Stamps} {
		rows := 0
		err := Rows(r, Query{Commands: columns}, func(batch Batch, from, to int) error {
			for b, i := batch.(*Commands), from; i < to; i, rows = i+1, rows+1 {
				c := cases[i]
				if b.Timing[i] != c.want || c.want != Timed && b.Queued[i]|b.Submit[i]|b.Start[i]|b.End[i] != 0 ||
					c.command.Flags == format.HostClock && b.End[i] != c.command.End {
					t.Errorf("case %d is %v with END %d, want %v", i, b.Timing[i], b.End[i], c.want)
				}
			}
			return nil
		})
		if err != nil || rows != len(cases) {
			t.Errorf("%d rows, %v", rows, err)
		}
	}
}
