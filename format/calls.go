package format

// Unreturned is the duration of a call whose thread or process ended inside it,
// or that was still running when recording ended.
const Unreturned = -1

// Call is one row of Calls.
type Call struct {
	Start, Duration int64
	// Nested is the time spent in calls made from callbacks inside this one.
	Nested int64
	// Command is the ID of the device command that the call enqueued.
	Command int64
	Thread  uint32
	// Kernel is the kernel that the call's arguments name.
	Kernel uint32
	// Status is the result code, 0 on success. See Function.IsError.
	Status int32
	// Function indexes the header's API table.
	Function uint16
	Backend  Backend
	// Depth counts the calls that were running on this thread when it began.
	Depth uint8
}

// Calls holds API calls by column. Each thread's rows are in the order in which
// its calls returned; the rows of different threads come in runs.
type Calls struct {
	Start, Duration, Nested, Command []int64
	Thread, Kernel                   []uint32
	Status                           []int32
	Function                         []uint16
	Backend                          []Backend
	Depth                            []uint8
}

// Len is the number of rows.
func (t *Calls) Len() int { return len(t.Start) }

func (t *Calls) columns() []column {
	return []column{
		col("thread", runs, &t.Thread),
		col("function", plain, &t.Function),
		col("backend", runs, &t.Backend),
		col("duration", plain, &t.Duration),
		colAgainst("start", after, &t.Start, &t.Duration),
		col("status", runs, &t.Status),
		col("depth", runs, &t.Depth),
		col("nested", runs, &t.Nested),
		col("kernel", runs, &t.Kernel),
		col("command", ids, &t.Command),
	}
}

// Append adds a row.
func (t *Calls) Append(c *Call) {
	t.Start = append(t.Start, c.Start)
	t.Duration = append(t.Duration, c.Duration)
	t.Nested = append(t.Nested, c.Nested)
	t.Command = append(t.Command, c.Command)
	t.Thread = append(t.Thread, c.Thread)
	t.Kernel = append(t.Kernel, c.Kernel)
	t.Status = append(t.Status, c.Status)
	t.Function = append(t.Function, c.Function)
	t.Backend = append(t.Backend, c.Backend)
	t.Depth = append(t.Depth, c.Depth)
}

// Row returns row i. The table must have been decoded with all its columns.
func (t *Calls) Row(i int) Call {
	return Call{
		Start: t.Start[i], Duration: t.Duration[i], Nested: t.Nested[i], Command: t.Command[i],
		Thread: t.Thread[i], Kernel: t.Kernel[i], Status: t.Status[i],
		Function: t.Function[i], Backend: t.Backend[i], Depth: t.Depth[i],
	}
}
