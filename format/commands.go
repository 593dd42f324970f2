package format

// Outcome is what the recorder learned of a command's timing.
type Outcome uint8

// The outcomes. Only a Stamped command has stamps, and those are the driver's:
// it is for the reader to judge whether they are possible.
const (
	Stamped Outcome = iota
	// Pending: not seen to finish before its process or the recording ended.
	Pending
	// Failed: it ended with an error status.
	Failed
	// NoStamps: the driver gave no event or no profiling information.
	NoStamps
	// NotSampled: --device-sample left it out.
	NotSampled
	// Overwritten: its Level Zero event was reset or used again before the host could read it.
	Overwritten
	// Wrapped: the device's timer may have gone round any number of times while it ran.
	Wrapped
)

// CommandFlags qualify a command.
type CommandFlags uint8

// The flags of a command.
const (
	// Sampled: it was chosen at random, and stands for the NotSampled commands
	// of its kernel or function.
	Sampled CommandFlags = 1 << iota
	// Captured: the recorder copied its memory, which disturbs its times.
	Captured
	// Batch: it runs a command buffer, whose START and END do not span the work.
	Batch
	// HostClock: the recorder placed its stamps on the host's timeline, from the
	// driver's clock pairs. End - Start is still the driver's. Queued is the append,
	// which on a regular command list comes before Enqueue, the call that executed it.
	HostClock
)

// Direction says between which kinds of memory a transfer goes: the source in
// the high four bits, the destination in the low four. 0 is not known.
type Direction uint8

// String gives "H2D" for a copy and "D" for a fill. M is memory that the driver
// does not know, such as malloc's; H, D and S are host, device and shared allocations.
func (d Direction) String() string {
	kinds := [16]string{"", "M", "H", "D", "S"}
	if from := kinds[d>>4]; from != "" {
		return from + "2" + kinds[d&15]
	}
	return kinds[d&15]
}

// ToHost reports whether the destination is the host's memory, whether the driver knows it or not.
func (d Direction) ToHost() bool { return d&15 == 1 || d&15 == 2 }

// Command is one row of Commands.
type Command struct {
	ID int64
	// Enqueue and Enqueued are when the enqueuing call began and returned, and
	// Seen is a time by which the command had ended. These are host times.
	Enqueue, Enqueued, Seen int64
	// These four are the driver's stamps: nanoseconds on the device's clock.
	Queued, Submit, Start, End int64
	Bytes                      int64
	// Unused dimensions are 1, and a local size left to the driver is all 0.
	Global, Local         [3]int64
	Thread, Queue, Kernel uint32
	SIMD                  uint32
	Function              uint16
	Outcome               Outcome
	Flags                 CommandFlags
	Direction             Direction
}

// Commands holds the device commands that a driver accepted, by column, in the
// order in which the recorder learned their outcome.
type Commands struct {
	ID, Enqueue, Enqueued, Seen []int64
	Queued, Submit, Start, End  []int64
	Bytes                       []int64
	Global, Local               [3][]int64
	Thread, Queue, Kernel, SIMD []uint32
	Function                    []uint16
	Outcome                     []Outcome
	Flags                       []CommandFlags
	Direction                   []Direction
}

// Len is the number of rows.
func (t *Commands) Len() int { return len(t.Enqueue) }

func (t *Commands) columns() []column {
	return []column{
		col("id", delta, &t.ID),
		col("thread", runs, &t.Thread),
		col("function", runs, &t.Function),
		col("queue", runs, &t.Queue),
		col("kernel", runs, &t.Kernel),
		col("outcome", runs, &t.Outcome),
		col("flags", runs, &t.Flags),
		col("enqueue", delta, &t.Enqueue),
		colAgainst("enqueued", since, &t.Enqueued, &t.Enqueue),
		col("seen", delta, &t.Seen),
		col("queued", delta, &t.Queued),
		colAgainst("submit", since, &t.Submit, &t.Queued),
		colAgainst("start", since, &t.Start, &t.Submit),
		colAgainst("end", since, &t.End, &t.Start),
		col("bytes", runs, &t.Bytes),
		col("direction", runs, &t.Direction),
		col("simd", runs, &t.SIMD),
		col("global0", runs, &t.Global[0]),
		col("global1", runs, &t.Global[1]),
		col("global2", runs, &t.Global[2]),
		col("local0", runs, &t.Local[0]),
		col("local1", runs, &t.Local[1]),
		col("local2", runs, &t.Local[2]),
	}
}
