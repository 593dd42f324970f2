package chrome

import (
	"fmt"
	"io"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/calltext"
	"ptitrace/analyze/fasttext"
	"ptitrace/analyze/table"
	"ptitrace/format"
)

// callTexts is the text that all workers share. Only the one whose turn it is uses out and named.
type callTexts struct {
	run *analyze.Run
	ids *identities
	// functions begin a slice, and threads place it.
	functions, threads []string
	out                io.Writer
	named              []bool
}

type callWriter struct {
	*callTexts
	args *calltext.Formatter // nil without Options.Args
	// text is a batch's, and spelled a call's arguments.
	text, spelled []byte
}

// writeCalls needs no order, so chunks are spelled in parallel.
func writeCalls(w io.Writer, run *analyze.Run, o Options, ids *identities) error {
	shared := &callTexts{run: run, ids: ids, threads: ids.places(run), out: w, named: make([]bool, len(run.Threads))}
	for _, f := range run.Functions {
		shared.functions = append(shared.functions, sliceStart+table.EscapeJSON(f.Name)+`"`)
	}
	columns := analyze.Time | analyze.Durations | analyze.Threads | analyze.Functions | analyze.IDs | analyze.Statuses
	if o.Args {
		columns |= analyze.Arguments | analyze.Kernels
	}
	_, err := analyze.Scan(run, analyze.Query{Calls: columns}, func() *callWriter {
		c := &callWriter{callTexts: shared}
		if o.Args {
			c.args = calltext.New(run, calltext.Options{Decode: true, Demangle: o.Demangle || o.Short})
		}
		return c
	})
	return err
}

func (c *callWriter) Consume(batch analyze.Batch) error {
	b, text := batch.(*analyze.Calls), c.text[:0]
	for i, start := range b.Start {
		duration := b.Duration[i]
		if duration == format.Unreturned {
			duration = max(0, b.Trace.Offset+b.Trace.Duration-start)
		}
		text = append(append(text, c.functions[b.Function[i]]...), c.threads[b.Thread[i]]...)
		text = fasttext.Thousandths(append(fasttext.Thousandths(text, start), `,"dur":`...), duration)
		if b.Command[i] != 0 || b.Status[i] != 0 || b.Duration[i] == format.Unreturned || c.args != nil {
			text = c.appendArgs(text, b, i)
		}
		text = append(text, '}')
	}
	b.AwaitTurn()
	for _, id := range b.Thread {
		if t := &c.run.Threads[id]; !c.named[id] {
			c.named[id] = true
			text = appendRowName(text, c.ids.pids[t.Process], c.ids.tids[id], fmt.Sprint("Thread ", t.TID), 0)
		}
	}
	c.text = text
	_, err := c.out.Write(text)
	return err
}

// appendArgs appends an event's args, of which the call must have at least one.
func (c *callWriter) appendArgs(text []byte, b *analyze.Calls, i int) []byte {
	text = append(text, `,"args":{`...)
	if b.Command[i] != 0 {
		text = append(fasttext.Int(append(text, `"id":"`...), b.Command[i]), `",`...)
	}
	if b.Status[i] != 0 {
		text = append(calltext.AppendStatus(append(text, `"status":"`...), c.run.Functions[b.Function[i]].API, b.Status[i]), `",`...)
	}
	if b.Duration[i] == format.Unreturned {
		text = append(text, `"returned":false,`...)
	}
	if c.args != nil {
		c.spelled = c.args.AppendArgs(c.spelled[:0], b, i)
		escaped := table.EscapeJSON(strings.TrimPrefix(string(c.spelled), " "))
		text = append(append(append(text, `"arguments":"`...), escaped...), `",`...)
	}
	text[len(text)-1] = '}'
	return text
}
