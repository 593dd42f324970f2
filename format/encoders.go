package format

import "strconv"

// An Encoder gathers the rows of one chunk for Writer.WriteRows. Each kind of
// Table has one, which codes the same columns. The zero value is empty.
type Encoder interface {
	Len() int
	// takeHead returns the chunk's kind, rows and times, and starts counting anew.
	takeHead() Chunk
	// takeParts adds the columns to e, and empties them.
	takeParts(e *encoder)
}

// span counts rows, and keeps the range of their time column.
type span struct {
	rows     int
	from, to int64
}

// Len is the number of rows.
func (s *span) Len() int { return s.rows }

// next returns the index of a new row.
func (s *span) next(time int64) int {
	if time < s.from || s.rows == 0 {
		s.from = time
	}
	if time > s.to || s.rows == 0 {
		s.to = time
	}
	s.rows++
	return s.rows - 1
}

func (s *span) take(kind Kind) Chunk {
	head := Chunk{Kind: kind, Rows: s.rows, From: s.from, To: s.to}
	s.rows = 0
	return head
}

// CommandEncoder is the Encoder of Commands.
type CommandEncoder struct {
	span
	id, enqueue, seen, queued              deltaStream
	enqueued, submit, start, end           stream
	thread, function, queue, kernel        runStream
	outcome, flags, bytes, direction, simd runStream
	global, local                          [3]runStream
}

// Append adds a command.
func (t *CommandEncoder) Append(c *Command) {
	row := t.next(c.Enqueue)
	t.id.put(t.id.step(c.ID))
	t.enqueue.put(t.enqueue.step(c.Enqueue))
	t.enqueued.put(c.Enqueued - c.Enqueue)
	t.seen.put(t.seen.step(c.Seen))
	t.queued.put(t.queued.step(c.Queued))
	t.submit.put(c.Submit - c.Queued)
	t.start.put(c.Start - c.Submit)
	t.end.put(c.End - c.Start)
	t.thread.set(row, int64(c.Thread))
	t.function.set(row, int64(c.Function))
	t.queue.set(row, int64(c.Queue))
	t.kernel.set(row, int64(c.Kernel))
	t.outcome.set(row, int64(c.Outcome))
	t.flags.set(row, int64(c.Flags))
	t.bytes.set(row, c.Bytes)
	t.direction.set(row, int64(c.Direction))
	t.simd.set(row, int64(c.SIMD))
	for d := range 3 {
		t.global[d].set(row, c.Global[d])
		t.local[d].set(row, c.Local[d])
	}
}

func (t *CommandEncoder) takeHead() Chunk { return t.take(KindCommands) }

func (t *CommandEncoder) takeParts(e *encoder) {
	e.delta("id", &t.id)
	e.runs("thread", &t.thread)
	e.runs("function", &t.function)
	e.runs("queue", &t.queue)
	e.runs("kernel", &t.kernel)
	e.runs("outcome", &t.outcome)
	e.runs("flags", &t.flags)
	e.against("enqueued", &t.enqueued, e.delta("enqueue", &t.enqueue))
	e.delta("seen", &t.seen)
	stamped := e.delta("queued", &t.queued)
	stamped = e.against("submit", &t.submit, stamped)
	stamped = e.against("start", &t.start, stamped)
	e.against("end", &t.end, stamped)
	e.runs("bytes", &t.bytes)
	e.runs("direction", &t.direction)
	e.runs("simd", &t.simd)
	for d := range 3 {
		e.runs("global"+strconv.Itoa(d), &t.global[d])
	}
	for d := range 3 {
		e.runs("local"+strconv.Itoa(d), &t.local[d])
	}
}

// ObjectEncoder is the Encoder of Objects.
type ObjectEncoder struct {
	span
	time, id, handle                    deltaStream
	size, thread, function, typ, change runStream
}

// Append adds a creation or a release.
func (t *ObjectEncoder) Append(o *Object) {
	row := t.next(o.Time)
	t.time.put(t.time.step(o.Time))
	t.id.put(t.id.step(o.ID))
	t.handle.put(t.handle.step(int64(o.Handle)))
	t.size.set(row, o.Size)
	t.thread.set(row, int64(o.Thread))
	t.function.set(row, int64(o.Function))
	t.typ.set(row, int64(o.Type))
	t.change.set(row, int64(o.Change))
}

func (t *ObjectEncoder) takeHead() Chunk { return t.take(KindObjects) }

func (t *ObjectEncoder) takeParts(e *encoder) {
	e.delta("time", &t.time)
	e.delta("id", &t.id)
	e.delta("handle", &t.handle)
	e.runs("size", &t.size)
	e.runs("thread", &t.thread)
	e.runs("function", &t.function)
	e.runs("type", &t.typ)
	e.runs("change", &t.change)
}

// MarkEncoder is the Encoder of Marks.
type MarkEncoder struct {
	span
	start        deltaStream
	duration     stream
	thread, kind runStream
}

// Append adds a mark.
func (t *MarkEncoder) Append(m *Mark) {
	row := t.next(m.Start)
	t.start.put(t.start.step(m.Start))
	t.duration.put(m.Duration)
	t.thread.set(row, int64(m.Thread))
	t.kind.set(row, int64(m.Kind))
}

func (t *MarkEncoder) takeHead() Chunk { return t.take(KindMarks) }

func (t *MarkEncoder) takeParts(e *encoder) {
	e.delta("start", &t.start)
	e.plain("duration", &t.duration)
	e.runs("thread", &t.thread)
	e.runs("kind", &t.kind)
}
