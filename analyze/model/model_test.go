package model

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ptitrace/analyze"
	"ptitrace/format"
	"ptitrace/internal/testrun"
	"ptitrace/internal/tracegen"
)

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func walk(t *testing.T, run *analyze.Run, o Observer) {
	t.Helper()
	if err := Walk(run, Options{Observer: o}); err != nil {
		t.Fatal(err)
	}
}

// script writes calls one after another. Queues 1 and 2 are in order, and 3 and 4 are not.
type script struct {
	*tracegen.Builder
	now int64
	// next has the thread, the kernel and the status of the calls to come.
	next format.Call
}

func queueHandleOf(queue uint32) uint64 { return 0xa0 + uint64(queue) - 1 }

func runOf(t *testing.T, fill func(*script)) *analyze.Run {
	t.Helper()
	return testrun.Of(t, func(b *tracegen.Builder) {
		for id := uint32(2); id <= 4; id++ {
			b.Queues = append(b.Queues, format.Queue{
				ID: id, Process: 1, Handle: queueHandleOf(id), Device: 1, OutOfOrder: id > 2,
			})
		}
		b.Threads = append(b.Threads, format.Thread{ID: 2, Process: 1})
		fill(&script{Builder: b, now: 10})
	})
}

// call takes the arguments by name: a uint64 for a value or the "result", or a slice for what is pointed to.
func (s *script) call(function string, args map[string]any) {
	c := s.next
	c.Function = s.Function(function)
	c.Start, c.Duration = s.now, 10
	s.now += 20
	var values, kept []uint64
	var long []byte
	for _, p := range format.Builtin().Functions[c.Function].Params {
		value, isValue := args[p.Name].(uint64)
		var data []byte
		if !isValue && args[p.Name] != nil {
			data, _ = binary.Append(nil, binary.LittleEndian, args[p.Name])
		}
		var short [format.ShortData]byte
		if len(data) > len(short) {
			long = append(long, data...)
		} else {
			copy(short[:], data)
		}
		if len(data) > 0 {
			value = 0x7ff0
			kept = append(kept, uint64(len(data)+1), binary.LittleEndian.Uint64(short[:]))
		} else if p.Data != "" {
			kept = append(kept, 0, 0)
		}
		values = append(values, value)
	}
	result, _ := args["result"].(uint64)
	s.CallWithData(c, append(append(values, result), kept...), long)
}

func (s *script) enqueue(function string, queue uint32, args map[string]any) {
	s.next.Command = s.Command(function, format.Command{
		Enqueue: s.now, Enqueued: s.now + 10, Queue: queue, Outcome: format.NoStamps,
	})
	s.call(function, args)
	s.next.Command = 0
}

// object adds a row at the end of the last call.
func (s *script) object(function string, o format.Object) {
	o.Time = s.now - 10
	s.Object(function, o)
}

const kernelHandle, cloneHandle uint64 = 0xc0, 0xc8

func (s *script) set(index uint64, value any) {
	s.call("clSetKernelArg", map[string]any{"kernel": kernelHandle, "argIndex": index, "argValue": value})
}

func (s *script) launch(handle uint64) {
	s.call("clEnqueueNDRangeKernel", map[string]any{"kernel": handle})
}

func TestTheArgumentsInForceAtEachLaunch(t *testing.T) {
	for name, c := range map[string]struct {
		fill func(*script)
		want []string
	}{
		"the last that was set with success": {func(s *script) {
			s.set(0, []uint32{1})
			s.set(0, []uint32{2})
			s.set(2, []uint32{1, 2, 3})
			s.next.Status = -51
			s.set(0, []uint32{3})
			s.next.Status = 0
			s.launch(kernelHandle)
		}, []string{"4:2 0:0 12:010000000200000003000000"}},
		"local memory and a null buffer": {func(s *script) {
			s.call("clSetKernelArg", map[string]any{"kernel": kernelHandle, "argSize": uint64(256)})
			s.call("clSetKernelArg", map[string]any{
				"kernel": kernelHandle, "argIndex": uint64(1), "argSize": uint64(8),
			})
			s.launch(kernelHandle)
		}, []string{"-1:256 8:0"}},
		"a clone goes its own way": {func(s *script) {
			s.set(0, []uint64{1, 1})
			s.call("clCloneKernel", map[string]any{"sourceKernel": kernelHandle, "result": cloneHandle})
			s.set(0, []uint64{2, 2})
			s.launch(cloneHandle)
		}, []string{"16:01000000000000000100000000000000"}},
		"a handle that is used again has none": {func(s *script) {
			s.set(0, []uint32{1})
			s.object("clReleaseKernel", format.Object{
				Handle: kernelHandle, Type: format.KernelObject, Change: format.Released,
			})
			s.launch(kernelHandle)
		}, []string{""}},
		"a gap in collection leaves those that were set since": {func(s *script) {
			s.set(0, []uint32{1})
			s.Mark(format.Mark{Start: s.now - 5, Kind: format.CollectionOff})
			s.now += 1000
			s.set(1, []uint32{2})
			s.launch(kernelHandle)
		}, []string{"partial 0:0 4:2"}},
		"a kernel that follows pointers": {func(s *script) {
			s.call("clSetKernelExecInfo", map[string]any{"kernel": kernelHandle})
			s.launch(kernelHandle)
			s.launch(cloneHandle)
		}, []string{"partial", ""}},
		"a launch between two settings of another thread, which was written first": {func(s *script) {
			s.set(0, []uint32{1})
			s.now = 2000
			s.set(0, []uint32{2})
			s.Flush()
			s.now, s.next.Thread = 1000, 2
			s.launch(kernelHandle)
		}, []string{"4:1"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			walk(t, runOf(t, func(s *script) {
				s.next.Kernel = s.Kernel("k")
				c.fill(s)
			}), Observer{Launch: func(l *Launch) { got = append(got, spellArguments(l)) }})
			equal(t, c.want, got)
		})
	}
}

func spellArguments(l *Launch) string {
	var parts []string
	if l.Partial {
		parts = append(parts, "partial")
	}
	for _, a := range l.Arguments {
		if a.Size > format.ShortData {
			parts = append(parts, fmt.Sprintf("%d:%x", a.Size, a.Long))
		} else {
			parts = append(parts, fmt.Sprintf("%d:%d", a.Size, a.Value))
		}
	}
	return strings.Join(parts, " ")
}

func TestTheMemoryThatATransferTouches(t *testing.T) {
	const buffer, part, allocation uint64 = 0xb0, 0xb8, 0x1000
	run := runOf(t, func(s *script) {
		fill := func(address uint64) { s.call("clEnqueueSVMMemFill", map[string]any{"svmPtr": address}) }
		s.call("clCreateBuffer", map[string]any{"flags": uint64(4)})
		s.object("clCreateBuffer", format.Object{
			ID: 1, Handle: buffer, Type: format.MemoryObject, Change: format.Created,
		})
		s.call("clCreateSubBuffer", map[string]any{"buffer": buffer})
		s.object("clCreateSubBuffer", format.Object{
			ID: 2, Handle: part, Type: format.MemoryObject, Change: format.Created,
		})
		onHost := format.Object{
			ID: 3, Handle: allocation, Size: 16, Type: format.AllocationObject, Change: format.Created,
		}
		s.object("clHostMemAllocINTEL", onHost)
		s.call("clEnqueueFillBuffer", map[string]any{"buffer": buffer})
		s.call("clEnqueueFillBuffer", map[string]any{"buffer": part})
		fill(allocation + 15)
		fill(allocation + 16)
		onHost.Change = format.Released
		s.object("clMemFreeINTEL", onHost)
		fill(allocation)
	})
	var got []string
	walk(t, run, Observer{Transfer: func(transfer *Transfer) {
		text := "none"
		if m := transfer.Objects.Memory(transfer.Target); m != nil {
			text = fmt.Sprintf("%x of %x, read-only %v, host %v", m.Handle, m.Whole.Handle, m.ReadOnly, m.OnHost)
		}
		got = append(got, text)
	}})
	equal(t, []string{
		"b0 of b0, read-only true, host false", "b8 of b0, read-only false, host false",
		"1000 of 1000, read-only false, host true", "none", "none",
	}, got)
}

func TestEachObjectIsEitherReleasedOrUnreleased(t *testing.T) {
	const objects = 1000
	want, got := map[int64]int64{}, map[int64]int64{}
	run := runOf(t, func(s *script) {
		for id := range int64(objects) {
			o := format.Object{Time: 10 + id, ID: id, Type: format.EventObject, Change: format.Created}
			s.Object("clCreateUserEvent", o)
			want[id] = Never
			if id%3 != 0 {
				// Some live long, and one is released before another thread's clock has it created.
				want[id] = 9 + id + id*id%500
				o.Time, o.Change = want[id], format.Released
				s.Object("clReleaseEvent", o)
			}
		}
	})
	for id, time := range want {
		want[id] = max(time, 10+id)
	}
	walk(t, run, Observer{
		Released:   func(o *Object) { got[o.ID] += o.ReleaseTime },
		Unreleased: func(o *Object) { got[o.ID] += Never },
	})
	equal(t, want, got)
}

func TestEachTraceBeginsAndEndsEvenWithoutRows(t *testing.T) {
	folder := t.TempDir()
	for rank := range 3 {
		path := filepath.Join(folder, fmt.Sprint(rank, ".ptr"))
		tracegen.FileAt(t, path, format.Header{Job: "job", Rank: rank}, &format.End{}, func(b *tracegen.Builder) {
			if rank == 1 {
				b.Launch("k", 10, 10)
			}
		})
	}
	var got []any
	walk(t, testrun.Open(t, folder), Observer{
		Begin:   func(trace *analyze.Trace) { got = append(got, trace.Index) },
		Command: func(*Command) { got = append(got, "command") },
		Horizon: func(horizon int64) { got = append(got, horizon == Never) },
	})
	equal(t, []any{0, true, 1, "command", true, 2, true}, got)
}
