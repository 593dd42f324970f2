package calllog

import (
	"ptitrace/analyze"
	"ptitrace/analyze/render/calltext"
	"ptitrace/analyze/render/fasttext"
	"ptitrace/analyze/scan"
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
	// keys holds each line's scan.Key.
	keys []int64
	// An exit is held if a later window's line may precede it, or another call may lie inside its own.
	until   int64
	deepest uint8

	sorter scan.Sorter
	order  []int32
}

// line is an entry or an exit.
type line struct {
	// end is its end in sheet.text.
	end    int
	time   int64
	thread uint32
	depth  uint8
	// A held exit is sorted with its entry, and then waits for its time.
	held bool
}

func (s *sheet) Prepare(w *scan.Window) {
	s.text, s.lines, s.keys = s.text[:0], s.lines[:0], s.keys[:0]
	s.until, s.deepest = w.Until, 0
	for _, span := range w.Spans {
		depths := span.Batch.(*scan.Calls).Depth
		for _, row := range span.Rows {
			s.deepest = max(s.deepest, depths[row])
		}
	}
	for _, span := range w.Spans {
		b := span.Batch.(*scan.Calls)
		for _, row := range span.Rows {
			s.call(b, int(row))
		}
	}
	s.order = s.sorter.Order(s.keys)
}

func (s *sheet) call(b *scan.Calls, i int) {
	var build *analyze.Build
	if s.Errors {
		if build = s.builds.of(b, i); build == nil && !s.run.Functions[b.Function[i]].IsError(b.Status[i]) {
			return
		}
	}
	start, duration, thread, depth := b.Start[i], b.Duration[i], b.Thread[i], b.Depth[i]
	if s.entered == nil || s.entered.isNew(callKey{start, thread, b.Function[i]}, duration) {
		s.text = s.appendEntry(s.text, b, i)
	}
	end, entry := start+duration, scan.Key(start, depth)
	if s.endLine(entry, start, thread, depth, false); duration == format.Unreturned {
		return
	}
	s.text = s.appendExit(s.text, b, i, build)
	if end >= s.until || depth < s.deepest {
		s.endLine(entry, end, thread, depth, true)
	} else {
		// It comes before the calls that begin as it ends, but after its own entry.
		s.endLine(max(scan.Key(end, 0)-1, entry), end, thread, depth, false)
	}
}

func (s *sheet) endLine(key, time int64, thread uint32, depth uint8, held bool) {
	s.keys, s.lines = append(s.keys, key), append(s.lines, line{})
	l := &s.lines[len(s.lines)-1]
	l.end, l.time, l.thread, l.depth, l.held = len(s.text), time, thread, depth, held
}

func (s *sheet) appendEntry(text []byte, b *scan.Calls, i int) []byte {
	text = s.times.Append(append(text, ">>>> ["...), b.Start[i])
	text = append(append(append(text, s.threads[b.Thread[i]]...), s.functions[b.Function[i]].name...), ':')
	return append(s.args.AppendArgs(text, b, i), '\n')
}

func (s *sheet) appendExit(text []byte, b *scan.Calls, i int, build *analyze.Build) []byte {
	f := &s.functions[b.Function[i]]
	text = s.times.Append(append(text, "<<<< ["...), b.Start[i]+b.Duration[i])
	text = append(append(append(text, s.threads[b.Thread[i]]...), f.name...), " ["...)
	text = append(fasttext.Int(text, b.Duration[i]), " ns]"...)
	if f.hasResult {
		text = fasttext.Pointer(append(text, " result = "...), b.Args(i).Result())
	}
	if f.showsOutputs {
		text = s.args.AppendOutputs(text, b, i)
	}
	if b.Status[i] != 0 {
		text = calltext.AppendStatus(append(text, " -> "...), &s.run.Functions[b.Function[i]], b.Status[i])
	} else if f.hasStatus {
		text = append(text, f.succeeded...)
	}
	if text = append(text, '\n'); build != nil {
		text = appendBuildLog(text, build)
	}
	return text
}

// Emit writes the lines in order, and between them the held exits whose time has come.
func (s *sheet) Emit(*scan.Window) error {
	var from, to int // neighbouring lines are written as one
	for _, k := range s.order {
		l, begin := &s.lines[k], 0
		if k > 0 {
			begin = s.lines[k-1].end
		}
		if l.held {
			s.running.hold(l.thread, l.time, l.depth, s.text[begin:l.end])
			continue
		}
		if due := s.running.due(l.time); due || begin != to {
			s.out.Write(s.text[from:to])
			if from = begin; due {
				s.running.leaveBefore(s.out, l.time, l.thread, l.depth)
			}
		}
		to = l.end
	}
	_, err := s.out.Write(s.text[from:to])
	return err
}
