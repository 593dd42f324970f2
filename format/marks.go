package format

// MarkKind says what the recorder was doing during a mark.
type MarkKind uint8

// The kinds of mark.
const (
	// Stall: the thread waited for room in its ring.
	Stall MarkKind = iota + 1
	// Bookkeeping: the thread read stamps or described objects for the
	// recorder. Stretches under about 20 microseconds are not marked.
	Bookkeeping
	// CollectionOff and CollectionOn have no duration. They are the first call
	// of a process to find collection switched. It counts as on at the start.
	CollectionOff
	CollectionOn
)

// Mark is one row of Marks.
type Mark struct {
	Start, Duration int64
	Thread          uint32
	Kind            MarkKind
}

// Marks holds, by column, the time that was the recorder's and not the program's.
// A Stall may lie inside a Bookkeeping mark.
type Marks struct {
	Start, Duration []int64
	Thread          []uint32
	Kind            []MarkKind
}

// Len is the number of rows.
func (t *Marks) Len() int { return len(t.Start) }

func (t *Marks) columns() []column {
	return []column{
		col("start", delta, &t.Start),
		col("duration", plain, &t.Duration),
		col("thread", runs, &t.Thread),
		col("kind", runs, &t.Kind),
	}
}
