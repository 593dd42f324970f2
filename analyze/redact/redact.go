// Package redact makes a copy of a trace that can be shared.
//
// It decodes and encodes everything anew, so a kind of chunk, a part or a key
// that this release does not know is left out, never passed through.
package redact

import (
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"strings"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Write copies a trace without its host name, paths, command line, source,
// kernel argument values, strings, build logs and captures. What is damaged is
// left out, and the copy says so, as it does if the trace has no end.
func Write(out io.Writer, t *analyze.Trace) error {
	h := *t.Header
	h.Command, h.Host, h.Redacted = nil, "", true
	if h.Job != "" && !t.Header.Redacted {
		h.Job = standIn(h.Job) // Open MPI puts a host name in it
	}
	w, err := format.NewWriter(out, &h)
	if err != nil {
		return err
	}
	c := &copier{trace: t, w: w}
	for i, chunk := range t.Chunks() {
		if t.Load(&c.decoder, i) != nil {
			continue
		}
		if err := c.copy(chunk.Kind); err != nil {
			if _, failed := w.Status(); failed != nil {
				return failed
			}
			t.Damaged(err)
		}
	}
	if t.HasDamage() {
		lost := format.Note{Loss: true, Text: "parts of the trace that this was copied from were damaged, and are missing"}
		if err := w.WriteRecord(format.KindDescriptions, &format.Descriptions{Notes: []format.Note{lost}}); err != nil {
			return err
		}
	}
	if t.End == nil {
		return nil
	}
	end := *t.End
	if strings.ContainsAny(end.Stopped, `/\:`) {
		end.Stopped = "the trace could not be written" // the system's words name the file
	}
	return w.WriteRecord(format.KindEnd, &end)
}

// standIn replaces text by a short hash, so that what was equal stays equal, in other traces too.
func standIn(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("redacted-%x", sum[:4])
}

type copier struct {
	trace   *analyze.Trace
	w       *format.Writer
	decoder format.Decoder

	calls    format.Calls
	kept     format.CallEncoder
	args     format.CallArgs
	commands format.Commands
	objects  format.Objects
	marks    format.Marks
	long     []byte
}

// copy writes the redacted form of the chunk that is loaded, if it has one.
func (c *copier) copy(kind format.Kind) error {
	switch kind {
	case format.KindDescriptions:
		var d format.Descriptions
		if err := c.decoder.Record(&d); err != nil {
			return err
		}
		descriptions(&d)
		return c.w.WriteRecord(kind, &d)
	case format.KindCheckpoint:
		var checkpoint format.Checkpoint
		if err := c.decoder.Record(&checkpoint); err != nil {
			return err
		}
		return c.w.WriteRecord(kind, &checkpoint) // its arguments are handles and sizes, without data
	case format.KindCalls:
		return c.copyCalls()
	case format.KindCommands:
		return c.w.CopyTable(&c.decoder, &c.commands)
	case format.KindObjects:
		return c.w.CopyTable(&c.decoder, &c.objects)
	case format.KindMarks:
		return c.w.CopyTable(&c.decoder, &c.marks)
	default:
		return nil
	}
}

func (c *copier) copyCalls() error {
	api := c.trace.Header.API
	if err := c.decoder.Table(&c.calls); err != nil {
		return err
	}
	if err := c.decoder.Args(&c.args, c.calls.Function, api); err != nil {
		return err
	}
	for i, function := range c.calls.Function {
		call, args := c.calls.Row(i), c.args.Row(i, &api.Functions[function])
		c.long = withoutContents(args, c.long[:0])
		c.kept.Append(&call, args.Values, c.long)
	}
	return c.w.WriteRows(&c.kept)
}

// withoutContents marks a call's strings and bytes as not read, and appends the
// long data that stays: arrays of sizes, handles and properties.
func withoutContents(args format.Args, long []byte) []byte {
	items, rest := args.Values[len(args.Function.Params)+1:], args.Long
	for i := 0; len(items) > 0; i++ {
		typ := args.Function.Params[i].Data
		if typ == "" {
			continue
		}
		var data []byte
		if items[0] > format.ShortData+1 {
			data, rest = rest[:items[0]-1], rest[items[0]-1:]
		}
		if typ == "string" || typ == "bytes" {
			items[0], items[1] = 0, 0
		} else {
			long = append(long, data...)
		}
		items = items[2:]
	}
	return long
}

func descriptions(d *format.Descriptions) {
	for i := range d.Processes {
		d.Processes[i].Name = "redacted"
	}
	for i := range d.Programs {
		d.Programs[i].Content.Chunks = nil
	}
	for i := range d.Builds {
		b := &d.Builds[i]
		b.Options, b.Log = options(b.Options), format.Blob{Size: b.Log.Size}
		for k := range b.HeaderNames {
			b.HeaderNames[k] = fmt.Sprintf("header%d.h", k)
		}
	}
	for i := range d.Notes {
		n := &d.Notes[i]
		if n.Text = "the recorder left a note, which was redacted"; n.Loss {
			n.Text = "the recorder noted that calls are missing; its words were redacted"
		}
	}
}

// harmless matches the standard build options, which hold nothing of the user's.
var harmless = regexp.MustCompile(`^(-(cl|ze)-[a-z0-9-]+|-cl-std=CL(C\+\+)?[0-9.]*|-w|-Werror|-g|-O[0-3]|-create-library|redacted-[0-9a-f]{8})$`)

// options keeps the standard options, and puts one stand-in for all others: macros and paths.
func options(text string) string {
	var kept []string
	hidden, quoted := false, strings.ContainsAny(text, `"'\`)
	for word := range strings.FieldsSeq(text) {
		// Inside quotes a word that looks like an option may be part of a value.
		if !quoted && harmless.MatchString(word) {
			kept = append(kept, word)
		} else {
			hidden = true
		}
	}
	if hidden {
		kept = append(kept, standIn(text))
	}
	return strings.Join(kept, " ")
}
