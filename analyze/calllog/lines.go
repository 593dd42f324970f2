package calllog

import (
	"ptitrace/analyze"
	"ptitrace/analyze/calltext"
	"ptitrace/analyze/fasttext"
	"ptitrace/format"
)

// sheet spells the calls of one window in the order in which they lie in
// memory, and then sorts the lines. Sheets are filled in parallel.
type sheet struct {
	*printer
	args  *calltext.Formatter
	times fasttext.Times

	text  []byte
	lines []line
	// keys holds twice the time of each line, and one more unless it ends a call that began earlier.
	keys []int64
	// held are the exits that sorting cannot place: those that a later window's
	// line may precede, and those of calls that may have others inside them.
	held    exits
	until   int64
	deepest uint8

	sorter analyze.Sorter
	order  []int32
}

// line is an entry or an exit.
type line struct {
	// end is its end in sheet.text.
	end    int
	thread uint32
	depth  uint8
	// held is, for an entry whose exit is held, the place of that plus 1.
	held int32
}

func (s *sheet) Prepare(w *analyze.Window) {
	s.text, s.lines, s.keys, s.held = s.text[:0], s.lines[:0], s.keys[:0], s.held[:0]
	s.until, s.deepest = w.Until, 0
	for _, span := range w.Spans {
		depths := span.Batch.(*analyze.Calls).Depth
		for _, row := range span.Rows {
			s.deepest = max(s.deepest, depths[row])
		}
	}
	for _, span := range w.Spans {
		b := span.Batch.(*analyze.Calls)
		for _, row := range span.Rows {
			s.call(b, int(row))
		}
	}
	s.order = s.sorter.Order(s.keys)
}

func (s *sheet) call(b *analyze.Calls, i int) {
	var build *analyze.Build
	if s.Errors {
		if build = s.builds.of(b, i); build == nil && !format.IsError(b.Status[i]) {
			return
		}
	}
	start, duration, thread, depth := b.Start[i], b.Duration[i], b.Thread[i], b.Depth[i]
	if s.entered == nil || s.entered.isNew(callKey{start, thread, b.Function[i]}, duration) {
		s.text = s.appendEntry(s.text, b, i)
	}
	entry := s.endLine(2*start+1, thread, depth)
	switch end := start + duration; {
	case duration == format.Unreturned:
	case end >= s.until || depth < s.deepest:
		e := s.held.next()
		e.time, e.thread, e.depth, e.line = end, thread, depth, s.appendExit(e.line[:0], b, i, build)
		entry.held = int32(len(s.held))
	default:
		s.text = s.appendExit(s.text, b, i, build)
		s.endLine(max(2*end, 2*start+1), thread, depth)
	}
}

func (s *sheet) endLine(key int64, thread uint32, depth uint8) *line {
	s.keys, s.lines = append(s.keys, key), append(s.lines, line{})
	l := &s.lines[len(s.lines)-1]
	l.end, l.thread, l.depth = len(s.text), thread, depth
	return l
}

func (s *sheet) appendEntry(text []byte, b *analyze.Calls, i int) []byte {
	text = s.times.Append(append(text, ">>>> ["...), b.Start[i])
	text = append(append(append(text, s.threads[b.Thread[i]]...), s.functions[b.Function[i]].name...), ':')
	return append(s.args.AppendArgs(text, b, i), '\n')
}

func (s *sheet) appendExit(text []byte, b *analyze.Calls, i int, build *analyze.Build) []byte {
	f := &s.functions[b.Function[i]]
	text = s.times.Append(append(text, "<<<< ["...), b.Start[i]+b.Duration[i])
	text = append(append(append(text, s.threads[b.Thread[i]]...), f.name...), " ["...)
	text = append(fasttext.Int(text, b.Duration[i]), " ns]"...)
	if f.hasResult {
		text = fasttext.Pointer(append(text, " result = "...), b.Args(i).Result())
	}
	if s.Decode || f.api == format.LevelZero { // whose calls return their handles through pointers
		text = s.args.AppendOutputs(text, b, i)
	}
	if b.Status[i] != 0 {
		text = calltext.AppendStatus(append(text, " -> "...), f.api, b.Status[i])
	} else if f.hasStatus {
		text = append(text, f.succeeded...)
	}
	if text = append(text, '\n'); build != nil {
		text = appendBuildLog(text, build)
	}
	return text
}

// Emit writes the lines in order, and between them the held exits whose time has come.
func (s *sheet) Emit(*analyze.Window) error {
	var from, to int // neighbouring lines are written as one
	for _, k := range s.order {
		l, time, begin := &s.lines[k], s.keys[k]>>1, 0
		if k > 0 {
			begin = s.lines[k-1].end
		}
		if begin != to || s.running.due(time, l.thread, l.depth) {
			s.out.Write(s.text[from:to])
			for from = begin; s.running.due(time, l.thread, l.depth); {
				s.leave()
			}
		}
		if to = l.end; l.held > 0 {
			s.running.take(&s.held[l.held-1])
		}
	}
	_, err := s.out.Write(s.text[from:to])
	return err
}
