package explain

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ptitrace/analyze"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

const (
	us, ms = int64(time.Microsecond), int64(time.Millisecond)
	// The handles of the builder's queue, and of the one that addQueue adds.
	queue1, queue2 = 0xa0, 0xa8
)

func explained(t *testing.T, run *analyze.Run) *Explanation {
	t.Helper()
	e, err := Build(run, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func times(e *Explanation) map[State]int64 {
	states := map[State]int64{}
	for _, s := range e.Breakdown {
		if s.TimeNS != 0 {
			states[s.State] = s.TimeNS
		}
	}
	return states
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func addQueue(b *tracegen.Builder) {
	b.Queues = append(b.Queues, format.Queue{ID: 2, Process: 1, Handle: queue2, Device: 1})
}

// exact adds a command without its call, with stamps that need no aligning.
func exact(b *tracegen.Builder, function string, c format.Command, enqueue, start, end int64) {
	c.Enqueue, c.Enqueued, c.Seen = enqueue, max(c.Enqueued, enqueue+1), end
	c.Flags, c.Queued, c.Submit, c.Start, c.End = c.Flags|format.HostClock, enqueue, enqueue, start, end
	b.Command(function, c)
}

func kernel(b *tracegen.Builder, name string, queue uint32, enqueue, start, end int64) {
	exact(b, "clEnqueueNDRangeKernel", format.Command{Kernel: b.Kernel(name), Queue: queue}, enqueue, start, end)
}

func call(b *tracegen.Builder, function string, from, to int64, values ...uint64) {
	b.Call(function, format.Call{Start: from, Duration: to - from}, values...)
}

// Random overlapping rows in random chunks, against a count of every single nanosecond.
func TestTheBreakdownCountsEachMomentOnce(t *testing.T) {
	for seed := range uint64(60) {
		const length = 6000
		random := rand.New(rand.NewPCG(seed, 0))
		var moments [length]State
		for i := range moments {
			moments[i] = OwnCode
		}
		run := testrun.Of(t, func(b *tracegen.Builder) {
			addQueue(b)
			b.Threads = append(b.Threads, format.Thread{ID: 2, Process: 1, TID: 101})
			call(b, "clFlush", length, length)
			for range 150 {
				from := 100 + random.Int64N(length-100)
				to, thread := min(length, from+random.Int64N(1<<random.IntN(9))), 1+random.Uint32N(2)
				state := []State{Kernels, Transfers, Recorder, Building, Waiting, Calling, Calling}[random.IntN(7)]
				switch state {
				case Kernels:
					kernel(b, "k", thread, from-random.Int64N(90), from, to)
				case Transfers:
					exact(b, "clEnqueueCopyBuffer", format.Command{Queue: thread}, from-random.Int64N(90), from, to)
				case Recorder:
					b.Mark(format.Mark{Start: from, Duration: to - from, Thread: thread, Kind: format.Stall})
				default:
					name := map[State]string{Building: "clBuildProgram", Waiting: "clFinish", Calling: "clFlush"}[state]
					b.Call(name, format.Call{Start: from, Duration: to - from, Thread: thread})
				}
				for at := from; at < to; at++ {
					moments[at] = min(moments[at], state)
				}
				if random.IntN(12) == 0 {
					b.Flush()
				}
			}
		})
		since := int64(seed % 3 * 1000)
		run.Filter.Since = time.Duration(since)
		want := map[State]int64{}
		for _, state := range moments[since:] {
			want[state]++
		}
		e := explained(t, run)
		equal(t, want, times(e))
		var percent float64
		for _, s := range e.Breakdown {
			percent += s.Percent
		}
		if e.WallNS != length-since || percent < 99.999 || percent > 100.001 {
			t.Errorf("seed %d: %d ns and %v%%", seed, e.WallNS, percent)
		}
	}
}

func waited(e *Explanation) map[string]int64 {
	all := map[string]int64{}
	for _, w := range e.Waits {
		all[w.Function+" "+w.For] = w.TimeNS
	}
	return all
}

func TestAWaitGoesToTheCommandsOfItsQueueOrEvent(t *testing.T) {
	const event = 0xe1
	e := explained(t, testrun.Of(t, func(b *tracegen.Builder) {
		addQueue(b)
		kernel(b, "other", 2, 1*ms, 1*ms, 25*ms)
		kernel(b, "a", 1, 2*ms, 5*ms, 15*ms)
		kernel(b, "b", 1, 3*ms, 16*ms, 28*ms)
		call(b, "clFinish", 10*ms, 30*ms, queue1)

		call(b, "clEnqueueNDRangeKernel", 40*ms, 40*ms+1, queue2, 0, 1, 0, 0, 0, 0, 0, 0x7ff0, 0,
			0, 0, 0, 0, 0, 0, 0, 0, 9, event)
		kernel(b, "awaited", 2, 40*ms, 41*ms, 50*ms)
		kernel(b, "later", 2, 41*ms, 50*ms, 51*ms)
		kernel(b, "a", 1, 40*ms, 40*ms, 45*ms)
		call(b, "clWaitForEvents", 42*ms, 52*ms, 1, 0x7ff0, 0, 9, event)

		call(b, "clEnqueueReadBuffer", 60*ms, 64*ms, queue1, 0, 1)
		exact(b, "clEnqueueReadBuffer", format.Command{Enqueued: 64 * ms}, 60*ms, 61*ms, 64*ms)
		call(b, "clEnqueueReadBuffer", 70*ms, 74*ms, queue1, 0, 0)
	}))
	const idle = " (none of its commands was running)"
	equal(t, map[string]int64{
		"clFinish a": 5 * ms, "clFinish b": 12 * ms, "clFinish" + idle: 3 * ms,
		"clWaitForEvents awaited": 8 * ms, "clWaitForEvents" + idle: 2 * ms,
		"clEnqueueReadBuffer clEnqueueReadBuffer": 3 * ms, "clEnqueueReadBuffer" + idle: 1 * ms,
	}, waited(e))
}

func TestAWaitForACommandBufferGoesToWhatThatWaitedFor(t *testing.T) {
	const launched, executed = 0xe1, 0xe2
	e := explained(t, testrun.Of(t, func(b *tracegen.Builder) {
		addQueue(b)
		call(b, "clEnqueueNDRangeKernel", ms, ms+1, queue1, 0, 1, 0, 0, 0, 0, 0, 0x7ff0, 0, 0, 0,
			0, 0, 0, 0, 0, 0, 9, launched)
		kernel(b, "before", 1, ms, 5*ms, 8*ms)
		call(b, "clEnqueueCommandBufferKHR", 2*ms, 2*ms+1, 1, 0x7ff0, 0xcb, 1, 0x7ff0, 0x7ff0, 0,
			9, queue2, 9, launched, 9, executed)
		exact(b, "clEnqueueCommandBufferKHR", format.Command{Queue: 2, Flags: format.Batch}, 2*ms, 8*ms, 20*ms)
		kernel(b, "unrelated", 1, 3*ms, 8*ms, 10*ms)
		call(b, "clWaitForEvents", 4*ms, 20*ms, 1, 0x7ff0, 0, 9, executed)
	}))
	equal(t, map[string]int64{
		"clWaitForEvents before": 3 * ms, "clWaitForEvents (untimed commands)": 13 * ms,
	}, waited(e))
}

func TestABlockingTransferWaitsForWhatCameBefore(t *testing.T) {
	e := explained(t, testrun.Of(t, func(b *tracegen.Builder) {
		kernel(b, "a", 1, 1*ms, 1*ms, 8*ms)
		call(b, "clEnqueueReadBuffer", 2*ms, 10*ms, queue1, 0, 1)
		exact(b, "clEnqueueReadBuffer", format.Command{Enqueued: 10 * ms}, 2*ms, 8*ms, 10*ms)
		exact(b, "clEnqueueWriteBuffer", format.Command{Enqueued: 12 * ms}, 11*ms, 13*ms, 14*ms)
	}))
	equal(t, map[string]int64{
		"clEnqueueReadBuffer a": 6 * ms, "clEnqueueReadBuffer clEnqueueReadBuffer": 2 * ms,
	}, waited(e))
}

func TestWhatIsNotKnownIsNotIdle(t *testing.T) {
	untimed := func(b *tracegen.Builder, function string, at int64) {
		b.Command(function, format.Command{Enqueue: at, Enqueued: at + 1, Outcome: format.NoStamps})
	}
	e := explained(t, testrun.Of(t, func(b *tracegen.Builder) {
		untimed(b, "clEnqueueCopyBuffer", 10*ms)
		call(b, "clFinish", 12*ms, 20*ms, queue1)
		untimed(b, "clEnqueueCopyBuffer", 30*ms)
		kernel(b, "k", 1, 31*ms, 35*ms, 37*ms)
		untimed(b, "clEnqueueMarker", 40*ms)
		b.Mark(format.Mark{Start: 50 * ms, Kind: format.CollectionOff})
		b.Mark(format.Mark{Start: 70 * ms, Kind: format.CollectionOn})
		b.Mark(format.Mark{Start: 80 * ms, Duration: 3 * ms, Kind: format.Stall})
		call(b, "clFlush", 100*ms, 100*ms)
	}))
	equal(t, map[State]int64{
		Untimed: 15 * ms, Kernels: 2 * ms, NotCollected: 20 * ms, Recorder: 3 * ms, OwnCode: 60 * ms,
	}, times(e))
	equal(t, map[string]int64{"clFinish (untimed commands)": 8 * ms}, waited(e))
}

func TestLostCommandsAreNotIdle(t *testing.T) {
	path := tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
		for at := 10 * ms; at < 40*ms; at += 10 * ms {
			kernel(b, "k", 1, at, at, at+8*ms)
			b.Flush()
		}
	})
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	chunks := testrun.Open(t, path).Traces[0].Chunks()
	for i, c := range chunks {
		if c.Kind == format.KindCommands && c.From == 20*ms {
			content[chunks[i+1].Offset-1] ^= 1
		}
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	e := explained(t, testrun.Open(t, path))
	equal(t, map[State]int64{Kernels: 16 * ms, NotCollected: 10 * ms, OwnCode: 12 * ms}, times(e))
	equal(t, false, e.Complete)
}

// The device is busy from the first launch to the last, though few are timed.
func TestSampledTimeIsAnEstimateThatBoundsTheTruth(t *testing.T) {
	random, truth := rand.New(rand.NewPCG(3, 0)), int64(0)
	e := explained(t, testrun.Open(t, tracegen.File(t, format.Header{DeviceSample: 16}, func(b *tracegen.Builder) {
		at := ms
		for i := range int64(4000) {
			duration := 100*us + random.Int64N(100*us)
			c := format.Command{Kernel: b.Kernel("k"), Flags: format.Sampled}
			if random.IntN(16) == 0 {
				exact(b, "clEnqueueNDRangeKernel", c, ms-4000+i, at, at+duration)
			} else {
				b.Command("clEnqueueNDRangeKernel", format.Command{
					Kernel: c.Kernel, Enqueue: ms - 4000 + i, Enqueued: ms, Outcome: format.NotSampled,
				})
			}
			at, truth = at+duration+20*us, truth+duration
		}
		call(b, "clFinish", ms, at, queue1)
	})))
	kernels, states := e.Breakdown[0], times(e)
	off := max(kernels.TimeNS-truth, truth-kernels.TimeNS)
	if !kernels.Estimated || kernels.ErrorNS == nil || off > *kernels.ErrorNS || *kernels.ErrorNS > truth/20 {
		t.Errorf("kernels took %d ns, and the estimate is %s", truth, kernels.Time())
	}
	if idle := states[Waiting] + states[Calling] + states[OwnCode]; idle > ms {
		t.Errorf("%d ns count as idle", idle)
	}
	equal(t, true, regexp.MustCompile(`^about \d+ ms \+/- [\d.]+ ms$`).MatchString(kernels.Time()))
}

func TestHostOnlySaysNothingOfTheDevice(t *testing.T) {
	e := explained(t, testrun.Open(t, tracegen.File(t, format.Header{HostOnly: true}, func(b *tracegen.Builder) {
		call(b, "clEnqueueReadBuffer", ms, 5*ms, queue1, 0, 1)
	})))
	equal(t, map[State]int64{Waiting: 4 * ms, OwnCode: ms}, times(e))
	equal(t, map[string]int64{"clEnqueueReadBuffer (untimed commands)": 4 * ms}, waited(e))
	equal(t, false, slices.ContainsFunc(e.Breakdown, func(s Share) bool { return strings.Contains(s.Title, "idle") }))
}
