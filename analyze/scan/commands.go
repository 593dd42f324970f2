package scan

import (
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Timing says whether a command's stamps can be used, and if not, why.
type Timing uint8

// The timings. All but Timed leave the four stamps 0.
const (
	Timed Timing = iota
	Pending
	Failed
	NoStamps
	NotSampled
	ZeroStamp
	ReversedStamps
	TooLong
	CommandBuffer
	Overwritten
	Wrapped

	// Timings is the number of timings.
	Timings
)

var timingNames = [Timings]struct{ key, reason string }{
	Timed:          {"timed", "timed"},
	Pending:        {"pending", "not seen to finish"},
	Failed:         {"failed", "ended with an error"},
	NoStamps:       {"no_stamps", "the driver gave no stamps"},
	NotSampled:     {"not_sampled", "left out by --device-sample"},
	ZeroStamp:      {"zero_stamp", "the driver left a stamp at 0"},
	ReversedStamps: {"reversed_stamps", "the driver's stamps run backwards"},
	TooLong:        {"too_long", "the driver's stamps span more time than passed on the host"},
	CommandBuffer:  {"command_buffer", "a command buffer's stamps do not span its work"},
	Overwritten:    {"overwritten", "its event was reset or used again before its stamps could be read"},
	Wrapped:        {"wrapped", "seen to finish too late to tell how often the device's timer had wrapped"},
}

// String is a key for JSON and columns, such as "zero_stamp".
func (t Timing) String() string { return timingNames[t].key }

// Reason says it in words.
func (t Timing) Reason() string { return timingNames[t].reason }

// Untimed counts commands by the reason why they have no times. Its Timed element stays 0.
type Untimed [Timings]int64

// Merge adds other's counts.
func (u *Untimed) Merge(other *Untimed) {
	for reason, n := range other {
		u[reason] += n
	}
}

// Total is the number of untimed commands.
func (u *Untimed) Total() (n int64) {
	for _, count := range u {
		n += count
	}
	return n
}

// MarshalJSON gives an object with the reasons that occurred.
func (u Untimed) MarshalJSON() ([]byte, error) {
	var pairs []string
	for reason, n := range u {
		if n > 0 {
			pairs = append(pairs, fmt.Sprintf("%q:%d", Timing(reason), n))
		}
	}
	return []byte("{" + strings.Join(pairs, ",") + "}"), nil
}

// Commands is a batch of device commands. A command's ID is unique within its Trace.
type Commands struct {
	Head
	format.Commands
	// Device indexes Run.Devices, and Operation indexes Run.Operations.
	Device, Operation []uint32
	Timing            []Timing

	lines map[uint32]glide // by device, the offsets that aligned the stamps
}

// Len is the number of rows.
func (b *Commands) Len() int { return b.rows }

// Record views the batch as an Arrow record.
func (b *Commands) Record() arrow.Record { return record(b) }

func (b *Commands) keys() keys { return keys{b.Enqueue, b.Thread, b.Kernel, b.Function} }

func (b *Commands) fields() []field {
	return []field{
		column(IDs, "id", &b.ID),
		column(Time, "enqueue", &b.Enqueue),
		column(Durations, "enqueued", &b.Enqueued),
		column(Durations, "seen", &b.Seen),
		column(Threads, "thread", &b.Thread),
		column(Functions, "function", &b.Function),
		column(Kernels, "kernel", &b.Kernel),
		column(Kernels, "operation", &b.Operation),
		column(Queues, "queue", &b.Queue),
		column(Queues, "device", &b.Device),
		column(Intervals, "timing", &b.Timing),
		column(Intervals, "flags", &b.Flags),
		column(Intervals, "queued", &b.Queued),
		column(Intervals, "submit", &b.Submit),
		column(Intervals, "start", &b.Start),
		column(Intervals, "end", &b.End),
		column(Sizes, "bytes", &b.Bytes),
		column(Sizes, "direction", &b.Direction),
		column(Shapes, "simd", &b.SIMD),
		column(Shapes, "global0", &b.Global[0]),
		column(Shapes, "global1", &b.Global[1]),
		column(Shapes, "global2", &b.Global[2]),
		column(Shapes, "local0", &b.Local[0]),
		column(Shapes, "local1", &b.Local[1]),
		column(Shapes, "local2", &b.Local[2]),
	}
}

func (b *Commands) decode(l *loader, columns Columns) error {
	if columns&aligned != 0 {
		return clocksOf(l.run)[b.Trace.Index].decodeAligned(b, l, columns)
	}
	return b.decodeRaw(l, columns)
}

// decodeRaw leaves the stamps on the device's clock.
func (b *Commands) decodeRaw(l *loader, columns Columns) error {
	t := b.Trace
	if columns&aligned != 0 {
		columns |= Durations | Queues
	}
	if columns&Durations != 0 {
		columns |= Time
	}
	if columns&Kernels != 0 {
		columns |= Functions
	}
	names := stored(b, columns)
	if columns&Intervals != 0 {
		names = append(names, "outcome")
	}
	if err := l.decoder.Table(&b.Commands, names...); err != nil {
		return err
	}
	if err := t.TranslateFunctions(b.Function); err != nil {
		return err
	}
	if columns&Intervals != 0 && b.judge() {
		host := &b.Commands
		if columns&Durations == 0 {
			host = &l.hostTimes
			if err := l.decoder.Table(host, "enqueue", "seen"); err != nil {
				return err
			}
		}
		b.judgeSpans(host.Enqueue, host.Seen)
	}
	shift(b.Enqueue, t.Offset)
	shift(b.Enqueued, t.Offset)
	shift(b.Seen, t.Offset)
	t.TranslateThreads(b.Thread)
	t.TranslateKernels(b.Kernel)
	t.TranslateQueues(b.Queue)
	b.derive(l.run)
	return nil
}

// derive fills Device and Operation.
func (b *Commands) derive(r *analyze.Run) {
	devices, queues := resize(b.Device, len(b.Queue)), r.Queues
	for i, q := range b.Queue {
		devices[i] = queues[q].Device
	}
	operations, launched := resize(b.Operation, len(b.Kernel)), r.Launched
	for i, k := range b.Kernel {
		if operations[i] = launched[k]; k == 0 {
			operations[i] = r.Enqueued[b.Function[i]]
		}
	}
	b.Device, b.Operation = devices, operations
}

// A command's stamps may span this much more than the host saw pass, for a
// coarse timer and a clock that runs fast: a millisecond and one part in 64.
const (
	spanSlack = 1_000_000
	spanShift = 6
)

// judge fills Timing from the stamps alone. It reports whether any of them span
// enough for judgeSpans to matter, which takes two more columns.
func (b *Commands) judge() (long bool) {
	n := len(b.Outcome)
	b.Timing = resize(b.Timing, n)
	clear(b.Timing)
	queued, submit, start, end, flags := b.Queued[:n], b.Submit[:n], b.Start[:n], b.End[:n], b.Flags[:n]
	var longest uint64
	for i, outcome := range b.Outcome {
		// Stamps are unsigned, and a clock on another epoch may use the top bit.
		q, s, t, e := uint64(queued[i]), uint64(submit[i]), uint64(start[i]), uint64(end[i])
		switch {
		case outcome == format.Stamped && flags[i]&(format.Batch|format.HostClock) == 0 && 0 < q && q <= s && s <= t && t <= e:
			longest = max(longest, e-q)
		case outcome != format.Stamped:
			b.reject(i, untimedBy(outcome))
		case flags[i]&format.Batch != 0:
			b.reject(i, CommandBuffer)
		case flags[i]&format.HostClock != 0 && queued[i] <= submit[i] && submit[i] <= start[i] && start[i] <= end[i]:
			// The recorder has judged and placed these, and Queued can be long before the enqueue.
		case min(q, s, t, e) == 0:
			b.reject(i, ZeroStamp)
		default:
			b.reject(i, ReversedStamps)
		}
	}
	return longest > spanSlack
}

func (b *Commands) judgeSpans(enqueue, seen []int64) {
	for i, end := range b.End {
		passed := uint64(max(0, seen[i]-enqueue[i]))
		if uint64(end-b.Queued[i]) > min(passed+passed>>spanShift+spanSlack, 1<<62) && b.Flags[i]&format.HostClock == 0 {
			b.reject(i, TooLong)
		}
	}
}

func (b *Commands) reject(i int, reason Timing) {
	b.Timing[i], b.Queued[i], b.Submit[i], b.Start[i], b.End[i] = reason, 0, 0, 0, 0
}

func untimedBy(outcome format.Outcome) Timing {
	switch outcome {
	case format.Pending:
		return Pending
	case format.Failed:
		return Failed
	case format.NotSampled:
		return NotSampled
	case format.Overwritten:
		return Overwritten
	case format.Wrapped:
		return Wrapped
	default:
		return NoStamps
	}
}
