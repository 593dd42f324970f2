package zetest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/testenv"
)

// trace is a small recording, read whole.
type trace struct {
	format.Descriptions
	result   testenv.Result
	calls    map[string][]format.Call
	commands []command
	// live is the size of each object that was never released, by the function that made it.
	live map[string][]int64
	blob func(format.Blob) string
}

type command struct {
	format.Command
	name string
}

func record(t *testing.T, cmd testenv.Cmd, args ...string) *trace {
	t.Helper()
	tr := &trace{calls: map[string][]format.Call{}, live: map[string][]int64{}}
	tr.result = cmd.Run(t, testenv.Ptirec(t), append([]string{"-q", "-o", "t.ptr"}, args...)...)
	if err := tr.read(filepath.Join(cmd.Dir, "t.ptr")); err != nil {
		t.Fatal(err, tr.result)
	}
	return tr
}

func (tr *trace) read(path string) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	r, err := format.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil || !r.Ended {
		return errors.Join(err, errors.New("the trace is not whole"))
	}
	var d format.Decoder
	tr.blob = func(b format.Blob) string {
		data, _ := d.Blob(r, b) // a test fails on what is missing
		return string(data)
	}
	name := func(function uint16) string { return r.Header.API.Functions[function].Name }
	lives := map[int64][]format.Object{}
	for _, chunk := range r.Chunks {
		err = errors.Join(err, d.Load(r, chunk))
		switch chunk.Kind {
		case format.KindDescriptions:
			var more format.Descriptions
			err = errors.Join(err, d.Record(&more))
			tr.Processes, tr.Devices = append(tr.Processes, more.Processes...), append(tr.Devices, more.Devices...)
			tr.Programs, tr.Builds = append(tr.Programs, more.Programs...), append(tr.Builds, more.Builds...)
			tr.Kernels, tr.Notes = append(tr.Kernels, more.Kernels...), append(tr.Notes, more.Notes...)
		case format.KindCalls:
			var t format.Calls
			err = errors.Join(err, d.Table(&t))
			for i, function := range t.Function {
				tr.calls[name(function)] = append(tr.calls[name(function)], t.Row(i))
			}
		case format.KindCommands:
			var t format.Commands
			err = errors.Join(err, d.Table(&t))
			for i, function := range t.Function {
				tr.commands = append(tr.commands, command{commandAt(&t, i), name(function)})
			}
		case format.KindObjects:
			var t format.Objects
			err = errors.Join(err, d.Table(&t))
			for i, id := range t.ID {
				lives[id] = append(lives[id], format.Object{Function: t.Function[i], Size: t.Size[i]})
			}
		default:
		}
	}
	for _, rows := range lives {
		if len(rows) == 1 {
			tr.live[name(rows[0].Function)] = append(tr.live[name(rows[0].Function)], rows[0].Size)
		}
	}
	for i, c := range tr.commands {
		if k := slices.IndexFunc(tr.Kernels, func(k format.Kernel) bool { return k.ID == c.Kernel }); k >= 0 {
			tr.commands[i].name = tr.Kernels[k].Name
		}
	}
	slices.SortFunc(tr.commands, func(a, b command) int { return int(a.ID - b.ID) })
	return err
}

func commandAt(t *format.Commands, i int) format.Command {
	c := format.Command{
		ID: t.ID[i], Enqueue: t.Enqueue[i], Seen: t.Seen[i], Queued: t.Queued[i], Submit: t.Submit[i],
		Start: t.Start[i], End: t.End[i], Bytes: t.Bytes[i], Kernel: t.Kernel[i], SIMD: t.SIMD[i],
		Outcome: t.Outcome[i], Flags: t.Flags[i], Direction: t.Direction[i],
	}
	for d := range 3 {
		c.Global[d], c.Local[d] = t.Global[d][i], t.Local[d][i]
	}
	return c
}

func (tr *trace) callCounts() map[string]int {
	counts := map[string]int{}
	for name, calls := range tr.calls {
		counts[name] = len(calls)
	}
	return counts
}

// outcomes has a letter for each command, in the order of submission: Timed, Pending,
// Failed, No stamps, not Sampled, Overwritten, Wrapped, or a Graph or part of one.
func (tr *trace) outcomes() string {
	var letters []byte
	for _, c := range tr.commands {
		letter := "TPFNSOW"[c.Outcome]
		if c.Outcome == format.Stamped && c.Flags&format.Batch != 0 {
			letter = 'G'
		}
		letters = append(letters, letter)
	}
	return string(letters)
}
