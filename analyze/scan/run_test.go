package scan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ptitrace/analyze"
	"ptitrace/format"
	"ptitrace/internal/tracegen"
)

func TestTracesWithDifferentTables(t *testing.T) {
	builtin := format.Builtin()
	short := &format.API{Functions: []format.Function{
		builtin.Functions[builtin.Lookup("clFlush")], builtin.Functions[builtin.Lookup("clFinish")],
	}}
	fill := func(b *tracegen.Builder) { b.Call("clFinish", format.Call{}, 0xa0) }
	older := tracegen.File(t, format.Header{API: short, Recorder: 1}, fill)
	r := open(t, analyze.Filter{}, older, tracegen.File(t, format.Header{}, fill))
	c := collector{run: r}
	err := Rows(r, Query{Calls: All | Arguments}, c.add)
	if err != nil || len(c.events) != 2 || c.events[0] != c.events[1] ||
		c.events[0].function != "clFinish" || c.events[0].argument != 0xa0 {
		t.Errorf("got %v, %v", c.events, err)
	}
}

func TestAGrowingTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.ptr")
	b, err := tracegen.Create(path, format.Header{})
	if err != nil {
		t.Fatal(err)
	}
	b.Call("clFlush", format.Call{Start: 10, Duration: 5})
	b.Checkpoint(format.Checkpoint{Time: 100, Open: []format.OpenCall{
		{Thread: 1, Function: b.Function("clFinish"), Start: 20, Args: []uint64{0xa0}},
	}})
	r := open(t, analyze.Filter{}, path)
	expect := func(want string) {
		t.Helper()
		var got []string
		err := Rows(r, Query{Calls: All | Arguments, Fresh: true}, func(batch Batch, from, to int) error {
			for calls, i := batch.(*Calls), from; i < to; i++ {
				got = append(got, fmt.Sprint(calls.Args(i).Function.Name, calls.Args(i).Values[0], calls.Duration[i]))
			}
			return nil
		})
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		if _, err := r.Refresh(); err != nil {
			t.Fatal(err)
		}
	}
	if r.Complete() || r.Duration() != 100 {
		t.Errorf("a trace without an end passes for whole, or lasts %d", r.Duration())
	}
	expect("clFlush0 5, clFinish160 -1")
	b.Call("clFinish", format.Call{Start: 20, Duration: 200}, 0xa0)
	b.Flush()
	expect("clFinish160 -1")
	if err := b.Close(&format.End{}); err != nil {
		t.Fatal(err)
	}
	expect("clFinish160 200")
	if !r.Complete() {
		t.Error(r.Notes())
	}
}

func TestAFunctionOutsideTheTableIsDamage(t *testing.T) {
	for row := range 6 {
		r := open(t, analyze.Filter{}, tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
			var commands format.CommandEncoder
			var functions [6]uint16
			functions[row] = []uint16{uint16(len(format.Builtin().Functions)), 0xffff}[row%2]
			for _, function := range functions {
				commands.Append(&format.Command{Function: function})
			}
			if err := b.Writer.WriteRows(&commands); err != nil {
				t.Fatal(err)
			}
		}))
		c := collector{run: r}
		if err := Rows(r, Query{Commands: All}, c.add); err != nil || len(c.events) > 0 || r.Complete() {
			t.Errorf("row %d: got %v, %v, with the notes %q", row, c.events, err, r.Notes())
		}
	}
}

func TestImpossibleTimesAreDamage(t *testing.T) {
	r := open(t, analyze.Filter{}, tracegen.File(t, format.Header{}, func(b *tracegen.Builder) {
		b.Call("clFlush", format.Call{Start: 40})
		b.Flush()
		b.Call("clFinish", format.Call{Start: 1<<63 - 1})
	}))
	c := collector{run: r}
	err := Rows(r, Query{Calls: All | Arguments}, c.add)
	if err != nil || len(c.events) != 1 || r.End() != 40 || r.Complete() {
		t.Errorf("%v, %v; ends at %d; notes %q", c.events, err, r.End(), r.Notes())
	}
}

// runningArguments gathers the first argument of each call.
type runningArguments struct{ values []uint64 }

func (a *runningArguments) Consume(b Batch) error {
	for row := range b.Len() {
		a.values = append(a.values, b.(*Calls).Args(row).Values[0])
	}
	return nil
}

func TestRunningCallsKeepTheirArgumentsUnderAFilter(t *testing.T) {
	path := tracegen.FileAt(t, filepath.Join(t.TempDir(), "run.ptr"), format.Header{}, nil, func(b *tracegen.Builder) {
		b.Checkpoint(format.Checkpoint{Time: 100, Open: []format.OpenCall{
			{Thread: 1, Function: b.Function("clFinish"), Start: 20, Args: []uint64{0xa0}},
			{Thread: 1, Function: b.Function("clFinish"), Start: 60, Args: []uint64{0xb0}},
		}})
	})
	var got runningArguments
	r := open(t, analyze.Filter{Until: 50}, path)
	_, err := Each(r, Query{Calls: Functions}, func() *runningArguments { return &got })
	if err != nil || !slices.Equal(got.values, []uint64{0xa0}) {
		t.Errorf("got %#x, %v", got.values, err)
	}
}
