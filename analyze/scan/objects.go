package scan

import (
	"github.com/apache/arrow/go/v17/arrow"

	"ptitrace/format"
)

// Objects is a batch of creations and last releases. --kernel and --function do not apply to it.
type Objects struct {
	Head
	format.Objects
}

// Len is the number of rows.
func (b *Objects) Len() int { return b.rows }

// Record views the batch as an Arrow record.
func (b *Objects) Record() arrow.Record { return record(b) }

func (b *Objects) keys() keys { return keys{time: b.Time, thread: b.Thread} }

func (b *Objects) fields() []field {
	return []field{
		column(Time, "time", &b.Time),
		column(Threads, "thread", &b.Thread),
		column(Functions, "function", &b.Function),
		column(IDs, "id", &b.ID),
		column(IDs, "handle", &b.Handle),
		column(Sizes, "size", &b.Size),
		column(Kinds, "type", &b.Type),
		column(Kinds, "change", &b.Change),
	}
}

func (b *Objects) decode(l *loader, columns Columns) error {
	if err := l.decoder.Table(&b.Objects, stored(b, columns)...); err != nil {
		return err
	}
	shift(b.Time, b.Trace.Offset)
	b.Trace.TranslateThreads(b.Thread)
	return b.Trace.TranslateFunctions(b.Function)
}

// Marks is a batch of the recorder's own time and of switches of collection.
// --kernel and --function do not apply to it.
type Marks struct {
	Head
	format.Marks
}

// Len is the number of rows.
func (b *Marks) Len() int { return b.rows }

// Record views the batch as an Arrow record.
func (b *Marks) Record() arrow.Record { return record(b) }

func (b *Marks) keys() keys { return keys{time: b.Start, thread: b.Thread} }

func (b *Marks) fields() []field {
	return []field{
		column(Time, "start", &b.Start),
		column(Durations, "duration", &b.Duration),
		column(Threads, "thread", &b.Thread),
		column(Kinds, "kind", &b.Kind),
	}
}

func (b *Marks) decode(l *loader, columns Columns) error {
	if err := l.decoder.Table(&b.Marks, stored(b, columns)...); err != nil {
		return err
	}
	shift(b.Start, b.Trace.Offset)
	b.Trace.TranslateThreads(b.Thread)
	return nil
}
