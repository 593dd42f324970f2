package diff

import (
	"encoding/binary"
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/kernelargs"
	"ptitrace/analyze/merge"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// step is what one call did to a kernel object.
type step struct {
	// value is the one that was set, or the handle of a clone.
	handle, value  uint64
	kernel, thread uint32
	index          uint16
	size           int16
	role           kernelargs.Role
	// continues is set if value is the next 8 bytes of the long one that the step before began.
	continues bool
}

// turnsOff stands among the roles of steps for collection going off.
const turnsOff = kernelargs.Bystander

// stepReader is one worker of a tracker's scan. It makes steps of a batch in
// parallel with the others, and then has the tracker follow them in its turn.
type stepReader struct {
	*tracker
	steps  merge.List[step]
	sorter merge.Sorter[step]
}

func (r *stepReader) Prepare(batch scan.Batch) error {
	switch b := batch.(type) {
	case *scan.Calls:
		b.ReadArgs(r.involved, r.addCalls)
	case *scan.Marks:
		for i, kind := range b.Kind[:b.Len()] {
			if kind == format.CollectionOff {
				r.steps.Add(b.Start[i], step{role: turnsOff, thread: b.Thread[i]})
			}
		}
	}
	if r.byTime {
		r.sorter.Sort(&r.steps)
	}
	return nil
}

func (r *stepReader) Emit(turn scan.Turn) error {
	if !r.byTime {
		defer r.steps.Clear()
		return r.follow(r.steps)
	}
	r.stream.Push(&r.steps)
	return r.follow(r.stream.Take(turn.Horizon))
}

func (r *stepReader) addCalls(b *scan.Calls, args *format.ArgReader) {
	// Folding needs the steps to stay where they are, so there is room for all that the rows can give.
	steps, alike := slices.Grow(r.steps.Items, b.Len()+args.AllLong()/4), alikeCalls{Calls: b}
	for args.Next() {
		i, values := args.Row, args.Values()
		if b.Kernel[i] == 0 || b.Status[i] != 0 {
			continue
		}
		// Filling it in place is quicker than copying a literal.
		steps = steps[:len(steps)+1]
		s, use := &steps[len(steps)-1], &r.uses[b.Function[i]]
		s.handle, s.kernel, s.thread, s.role, s.continues = values[use.Handle], b.Kernel[i], b.Thread[i], use.Role, false
		if !use.Sets() {
			s.value = values[use.Result]
		} else if index, size, value := use.Setting(values); index >= kernelargs.MostArguments {
			steps = steps[:len(steps)-1]
		} else if s.index, s.size, s.value = uint16(index), int16(size), value; size > format.ShortData {
			steps = appendLong(steps, args.Long())
		} else if !r.byTime && use.Role == kernelargs.SetsValue && size > 0 {
			// In the order of the files, a value that is set again before anything else happens needs no step of its own.
			if i >= alike.end {
				alike.find(i)
			}
			args.Fold(alike.end, &s.value)
		}
		for r.byTime && len(r.steps.Times) < len(steps) {
			r.steps.Times = append(r.steps.Times, b.Start[i])
		}
	}
	r.steps.Items = steps
}

// appendLong makes the last step the beginning of a long value, and adds that in pieces.
func appendLong(steps []step, value []byte) []step {
	value = value[:min(len(value), mostBytes)]
	steps[len(steps)-1].size = int16(len(value))
	piece := steps[len(steps)-1]
	for piece.continues = true; len(value) > 0; value = value[min(8, len(value)):] {
		var bytes [8]byte
		copy(bytes[:], value)
		piece.value = binary.LittleEndian.Uint64(bytes[:])
		steps = append(steps, piece)
	}
	return steps
}

// alikeCalls finds the end of the neighbouring calls of one function, kernel, thread and status.
type alikeCalls struct {
	*scan.Calls
	end int
	// outer is the end of those of one thread and status, which are many more.
	outer int
}

// lookAhead bounds the search for the end of a thread's calls, which each failed call begins again.
const lookAhead = 2048

func (a *alikeCalls) find(from int) {
	if from >= a.outer {
		a.outer = from + analyze.RunLength(a.Thread[from:min(a.Len(), from+lookAhead)])
		a.outer = from + analyze.RunLength(a.Status[from:a.outer])
	}
	functions, kernels := a.Function[from:a.outer], a.Kernel[from:a.outer]
	n := 1
	for n < len(functions) && functions[n] == functions[0] && kernels[n] == kernels[0] {
		n++
	}
	a.end = from + n
}
