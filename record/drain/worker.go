package drain

import (
	"fmt"
	"time"

	"ptitrace/format"
	"ptitrace/record/ring"
)

// thread is a ring and what has been read of its unfinished records.
type thread struct {
	*ring.Ring
	closed bool

	// frames[:depth] are its calls that have not returned, outermost first.
	frames []*frame
	depth  int
	// items is the data for the next LEAVE or DESCRIBE, by item number.
	items    [][]byte
	hasItems bool
	corrupt  bool
}

type frame struct {
	format.Call
	values        [format.MaxValues]uint64
	params, count int
	// tick is Start as the shim gave it.
	tick uint64
}

// worker turns the records of some threads into rows.
type worker struct {
	out       *output
	commands  *joiner
	functions []format.Function
	clock     line
	threads   []*thread

	calls   format.CallEncoder
	objects format.ObjectEncoder
	marks   format.MarkEncoder
	long    []byte
	_       [64]byte // keeps workers off each other's cache lines
}

// run reads what each of the worker's rings holds, and returns the most words that one did.
func (w *worker) run() (fullest int) {
	for _, t := range w.threads {
		unread := t.Unread()
		fullest = max(fullest, unread)
		for unread > 0 {
			n := w.read(t, t.Peek(unread))
			t.Consume(n)
			unread -= n
		}
	}
	return fullest
}

// keepUp stays with its rings through a storm. When every core is busy, waiting
// for the slowest worker after each pass would leave the other rings full.
func (w *worker) keepUp(ringWords int) {
	const stay = 25 * time.Millisecond
	for start := time.Now(); time.Since(start) < stay; {
		if w.run() < ringWords/8 {
			ring.Nap(2 * shortestSleep)
		}
	}
}

// sliceWords is how much is read before the room is handed back to the writer.
const sliceWords = 1 << 15

// read takes whole records from words, and returns how many words that was.
func (w *worker) read(t *thread, words []uint64) int {
	if t.corrupt {
		return len(words)
	}
	at := 0
	for at < len(words) && at < sliceWords {
		h, body := ring.Header(words[at]), words[at+1:]
		var n int
		switch h.Kind() {
		case ring.RecordEnter:
			n = w.enter(t, h, body)
		case ring.RecordShort:
			n = t.short(h, body)
		case ring.RecordLeave:
			n = w.leave(t, h, body)
		case ring.RecordWrap:
			return len(words)
		default:
			n = w.other(t, h, body)
		}
		if n == malformed {
			t.corrupt = true
			w.out.note(format.Note{Loss: true, Text: fmt.Sprintf(
				"the later calls of thread %d are missing: its ring was overwritten, most likely by the program", t.TID)})
			return len(words)
		}
		at += 1 + n
	}
	return at
}

// The functions that read a record return the length of its body, or malformed.
const malformed = -1

func (w *worker) enter(t *thread, h ring.Header, body []uint64) int {
	if int(h.B()) >= len(w.functions) {
		return malformed
	}
	function := &w.functions[h.B()]
	params := len(function.Params)
	if len(body) <= params {
		return malformed
	}
	if int(h.A()) < t.depth {
		w.abandon(t, int(h.A()))
	}
	if t.depth == len(t.frames) {
		t.frames = append(t.frames, &frame{})
	}
	f := t.frames[t.depth]
	f.tick, f.Start, f.Nested, f.Command = body[0], w.clock.at(body[0]), 0, 0
	f.Thread, f.Kernel, f.Function, f.Depth = t.Thread, h.C(), h.B(), uint8(t.depth)
	f.params, f.count = params, function.Values()
	clear(f.values[copy(f.values[:], body[1:1+params]):f.count])
	t.depth++
	return 1 + params
}

// top is the innermost open call. There is none when a process that forked in a
// callback finishes its parent's call.
func (t *thread) top() *frame {
	if t.depth == 0 {
		return &frame{}
	}
	return t.frames[t.depth-1]
}

// timeOf converts a tick that may be the start of the thread's current or last call. The clock
// may have been steered while that ran, and its rows must agree on when it began.
func (t *thread) timeOf(tick uint64, clock line) int64 {
	for _, f := range t.frames[max(0, t.depth-1):min(t.depth+1, len(t.frames))] {
		if f.tick == tick {
			return f.Start
		}
	}
	return clock.at(tick)
}

func (t *thread) short(h ring.Header, body []uint64) int {
	f, i := t.top(), int(h.A())
	if len(body) < 1 || h.C() > format.ShortData || t.depth > 0 && (i <= f.params || i >= f.count || (i-f.params)%2 == 0) {
		return malformed
	} else if t.depth == 0 {
		return 1
	}
	f.values[i], f.values[i+1] = uint64(h.C())+1, body[0]
	return 1
}

func (w *worker) leave(t *thread, h ring.Header, body []uint64) int {
	if len(body) < 1 {
		return malformed
	}
	if t.depth == 0 {
		t.clearItems()
		return 1
	}
	t.depth--
	f := t.frames[t.depth]
	f.Duration = max(w.clock.at(body[0])-f.Start, 0)
	f.Nested = min(f.Nested, f.Duration)
	f.Backend, f.Status = format.Backend(h.A()), int32(h.C())
	if t.depth > 0 {
		t.frames[t.depth-1].Nested += f.Duration
	}
	w.long = w.long[:0]
	if t.hasItems {
		for i := f.params + 1; i < min(f.count, len(t.items)); i += 2 {
			if data := t.items[i]; len(data) > format.ShortData && len(data) <= format.MaxData {
				f.values[i] = uint64(len(data)) + 1
				w.long = append(w.long, data...)
			}
		}
		t.clearItems()
	}
	w.add(f, w.long)
	return 1
}

func (w *worker) add(f *frame, long []byte) {
	w.calls.Append(&f.Call, f.values[:f.count], long)
	w.writeIfFull()
}

func (w *worker) writeIfFull() {
	if w.calls.Len() >= w.out.rows || w.calls.Full() {
		w.out.write(&w.calls)
	}
}

// abandon writes the open calls past the given depth as never having returned.
func (w *worker) abandon(t *thread, depth int) {
	for ; t.depth > depth; t.depth-- {
		f := t.top()
		f.Duration, f.Status, f.Backend = format.Unreturned, 0, format.NoBackend
		w.add(f, nil)
	}
}

func (t *thread) clearItems() {
	for i, item := range t.items {
		if t.items[i] = item[:0]; cap(item) > 1<<16 {
			t.items[i] = nil
		}
	}
	t.hasItems = false
}

func (t *thread) item(i int) []byte {
	if i >= len(t.items) {
		return nil
	}
	return t.items[i]
}

func bodyWords(h ring.Header) int {
	switch h.Kind() {
	case ring.RecordResult, ring.RecordMark:
		return 2
	case ring.RecordData:
		return (int(h.C()) + 7) / 8
	case ring.RecordDescribe:
		return int(h.C())
	case ring.RecordCommand:
		return ring.CommandWords
	case ring.RecordStamps:
		return 6
	case ring.RecordObject:
		return 4
	default:
		return malformed
	}
}

func (w *worker) other(t *thread, h ring.Header, body []uint64) int {
	n := bodyWords(h)
	if n == malformed || n > len(body) {
		return malformed
	}
	switch body = body[:n]; h.Kind() {
	case ring.RecordResult:
		f := t.top()
		f.values[f.params], f.Command = body[0], int64(body[1])
	case ring.RecordData:
		for len(t.items) <= int(h.A()) {
			t.items = append(t.items, nil)
		}
		t.items[h.A()], t.hasItems = append(t.items[h.A()], ring.Bytes(body)[:h.C()]...), true
	case ring.RecordDescribe:
		if !w.describe(t, h.A(), body) {
			return malformed
		}
		t.clearItems()
	case ring.RecordCommand:
		w.commands.enqueued(t, h, body, w.clock)
	case ring.RecordStamps:
		w.commands.stamped(t, h, body, w.clock)
	case ring.RecordObject:
		w.objects.Append(&format.Object{
			Time: t.timeOf(body[0], w.clock), ID: int64(body[1]), Handle: body[2], Size: int64(body[3]),
			Thread: t.Thread, Function: h.B(), Type: format.ObjectType(h.A()), Change: int32(h.C()),
		})
		w.out.writeIfFull(&w.objects)
	case ring.RecordMark:
		mark := format.Mark{Start: w.clock.at(body[0]), Thread: t.Thread, Kind: format.MarkKind(h.A())}
		if mark.Duration = w.clock.at(body[1]) - mark.Start; mark.Kind != format.Bookkeeping || mark.Duration >= int64(brief) {
			w.marks.Append(&mark)
			w.out.writeIfFull(&w.marks)
		}
	}
	return n
}
