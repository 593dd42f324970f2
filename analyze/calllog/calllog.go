// Package calllog prints calls as cl_tracer does: a line for each entry and
// each exit, in time order across threads, processes and ranks.
package calllog

import (
	"fmt"
	"io"
	"slices"
	"time"

	"ptitrace/analyze"
	"ptitrace/analyze/calltext"
	"ptitrace/analyze/fasttext"
	"ptitrace/analyze/table"
	"ptitrace/format"
)

// Options say which calls are printed, and how.
type Options struct {
	calltext.Options
	// PID and TID put those before each function's name.
	PID, TID bool
	// Errors keeps the calls that failed, and adds the log of a failed build.
	Errors bool
}

// Write prints the calls that pass the run's filter.
func Write(w io.Writer, run *analyze.Run, o Options) error {
	p, q := newPrinter(w, run, o), query()
	if o.Errors {
		window, err := failing(run)
		if window == nil {
			return err
		}
		q.Filter = window
	}
	return p.print(q)
}

// Follow is Write for traces that are growing. It looks at them at this
// interval until all have ended; what one look finds is in time order.
func Follow(w io.Writer, run *analyze.Run, o Options, interval time.Duration) error {
	p, q := newPrinter(w, run, o), query()
	p.entered, q.Fresh = map[callKey]bool{}, true
	for grew := true; ; {
		if grew {
			if err := p.print(q); err != nil {
				return err
			}
		} else {
			time.Sleep(interval)
		}
		if !slices.ContainsFunc(run.Traces, func(t *analyze.Trace) bool { return t.End == nil }) {
			return nil
		}
		var err error
		if grew, err = run.Refresh(); err != nil {
			return err
		}
	}
}

func query() analyze.Query {
	return analyze.Query{Calls: analyze.All&^(analyze.IDs|analyze.Backends) | analyze.Arguments}
}

type printer struct {
	Options
	run  *analyze.Run
	out  *fasttext.Stream
	args *calltext.Formatter
	// functions and threads hold the text that stands for each.
	functions []function
	threads   []string
	times     fasttext.Times
	exits     exits
	// entered holds, when following, the running calls whose entry has been printed.
	entered map[callKey]bool
	builds  failedBuilds
}

type function struct {
	name, api, succeeded string
	hasResult, hasStatus bool
}

type callKey struct {
	start    int64
	thread   uint32
	function uint16
}

func newPrinter(w io.Writer, run *analyze.Run, o Options) *printer {
	p := &printer{Options: o, run: run, out: fasttext.NewStream(w), args: calltext.New(run, o.Options)}
	for _, f := range run.Functions {
		p.functions = append(p.functions, function{
			name: table.Safe(f.Name), api: f.API, succeeded: string(calltext.AppendStatus([]byte(" -> "), f.API, 0)),
			hasResult: f.Result != "status" && f.Result != "void", hasStatus: f.Result == "status" || f.Param("errcodeRet") >= 0,
		})
	}
	return p
}

func (p *printer) print(q analyze.Query) error {
	for _, t := range p.run.Threads[len(p.threads):] {
		label := "] "
		if p.PID {
			label += fmt.Sprintf("<PID:%d> ", t.PID)
		}
		if p.TID {
			label += fmt.Sprintf("<TID:%d> ", t.TID)
		}
		p.threads = append(p.threads, label)
	}
	if p.Errors {
		p.builds = findFailedBuilds(p.run)
	}
	err := p.run.Ordered(q, func(batch analyze.Batch, from, to int) error {
		b := batch.(*analyze.Calls)
		for i := from; i < to; i++ {
			next := b.Start[min(i+1, to-1)]
			p.call(b, i, next)
			if err := p.out.Spill(); err != nil {
				return err
			}
		}
		return nil
	})
	for len(p.exits) > 0 {
		p.leave()
	}
	if failed := p.out.Flush(); err == nil {
		return failed
	}
	return err
}

// call prints row i. No later call begins before next.
func (p *printer) call(b *analyze.Calls, i int, next int64) {
	var build *analyze.Build
	if p.Errors {
		if build = p.builds.of(b, i); build == nil && !format.IsError(b.Status[i]) {
			return
		}
	}
	start, duration, thread, f := b.Start[i], b.Duration[i], b.Thread[i], &p.functions[b.Function[i]]
	for len(p.exits) > 0 && p.exits[0].precedes(start, thread, b.Depth[i]) {
		p.leave()
	}
	if p.entered == nil || p.isNew(callKey{start, thread, b.Function[i]}, duration) {
		text := p.times.Append(append(p.out.Text, ">>>> ["...), start)
		text = append(append(append(text, p.threads[thread]...), f.name...), ':')
		p.out.Text = append(p.args.AppendArgs(text, b, i), '\n')
	}
	switch end := start + duration; {
	case duration == format.Unreturned:
	case end < next && (len(p.exits) == 0 || end < p.exits[0].time):
		p.out.Text = p.appendExit(p.out.Text, b, i, build)
	default:
		// The batch is reused, so the line is made now and held until its time.
		e := p.exits.next()
		e.time, e.thread, e.depth, e.line = end, thread, b.Depth[i], p.appendExit(e.line[:0], b, i, build)
		p.exits.settleLast()
	}
}

func (p *printer) appendExit(text []byte, b *analyze.Calls, i int, build *analyze.Build) []byte {
	f := &p.functions[b.Function[i]]
	text = p.times.Append(append(text, "<<<< ["...), b.Start[i]+b.Duration[i])
	text = append(append(append(text, p.threads[b.Thread[i]]...), f.name...), " ["...)
	text = append(fasttext.Int(text, b.Duration[i]), " ns]"...)
	if f.hasResult {
		text = fasttext.Pointer(append(text, " result = "...), b.Args(i).Result())
	}
	if p.Decode || f.api == format.LevelZero { // whose calls return their handles through pointers
		text = p.args.AppendOutputs(text, b, i)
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

// isNew reports whether a call's entry has yet to be printed. A call that is
// running comes again with each look, and once more when it has returned.
func (p *printer) isNew(key callKey, duration int64) bool {
	seen := p.entered[key]
	if duration == format.Unreturned {
		p.entered[key] = true
	} else if seen {
		delete(p.entered, key)
	}
	return !seen
}

func (p *printer) leave() {
	p.out.Text = append(p.out.Text, p.exits[0].line...)
	p.exits.dropFirst()
}
