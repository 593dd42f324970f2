package explain

import (
	"sort"
	"time"

	"ptitrace/analyze"
	"ptitrace/analyze/kernelargs"
	"ptitrace/analyze/merge"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// access is something that bears on what memory holds.
type access struct {
	kind           accessKind
	function       uint16
	thread, kernel uint32
	// The kinds say what these are.
	handle, offset, size, host uint64
}

type accessKind uint8

const (
	// The kernel object handle gets host as the argument whose index is offset; or it is launched.
	binds accessKind = iota
	launches
	// A command writes a range of handle, from host if that is not 0; or it fills the memory at host.
	writes
	downloads
	// A call makes memory with the flags in size, as a part of handle if that is not 0.
	makes
	// A buffer, or an allocation, comes to be or ends.
	bufferBegins
	allocationBegins
	memoryEnds
	// Kernels may from now on write what is not known to be their argument.
	obscures
)

// The search reads about leastSearched calls of the window, or one in searchedShare of the run's if that is more.
const leastSearched, searchedShare = 1_000_000, 100

// searchEnd returns the time at which the search stops short, or 0 if it does not. It takes each chunk's calls to be evenly spread.
func (p *pass) searchEnd() int64 {
	var chunks []format.Chunk
	for _, t := range p.run.Traces {
		if !p.keepsTrace(t) {
			continue
		}
		for _, c := range t.Chunks() {
			if c.Kind == format.KindCalls {
				c.From, c.To = c.From+t.Offset, c.To+t.Offset+1
				chunks = append(chunks, c)
			}
		}
	}
	most := float64(max(leastSearched, p.run.Rows(format.KindCalls)/searchedShare))
	const unit = int64(time.Microsecond)
	end := unit * int64(sort.Search(int(p.window.to/unit), func(units int) bool {
		var calls float64
		for _, c := range chunks {
			calls += float64(c.Rows) * float64(max(0, min(c.To, int64(units)*unit)-max(c.From, p.window.from))) / float64(c.To-c.From)
		}
		return calls > most
	}))
	if end+unit > p.window.to {
		return 0
	}
	return end
}

func (u *uploads) read() error {
	q := scan.Query{
		Calls:   scan.Time | scan.Threads | scan.Functions | scan.Kernels | scan.Statuses,
		Objects: scan.All, Marks: scan.All,
		Filter: &analyze.Filter{Until: u.run.Filter.Until, Processes: u.run.Filter.Processes},
	}
	if u.uploadsUntil = u.searchEnd(); u.uploadsUntil > 0 {
		q.Filter.Until = time.Duration(u.uploadsUntil)
	}
	var involved []bool
	for _, r := range u.roles {
		involved = append(involved, r.obscures || r.Role != kernelargs.Bystander || r.target != none || r.downloads || r.flags != none)
	}
	err := scan.InOrder(u.run, q, scan.TraceTimeOrder, func() scan.Stage { return &accessReader{uploads: u, involved: involved} })
	u.follow(merge.Never)
	return err
}

// accessReader is one worker of that scan.
type accessReader struct {
	*uploads
	involved []bool
	accesses merge.List[access]
	sorter   merge.Sorter[access]
}

func (r *accessReader) Prepare(batch scan.Batch) error {
	switch b := batch.(type) {
	case *scan.Calls:
		b.ReadArgs(r.involved, r.addCalls)
	case *scan.Objects:
		r.addObjects(b)
	case *scan.Marks:
		for i, kind := range b.Kind[:b.Len()] {
			if kind == format.CollectionOff {
				r.accesses.Add(b.Start[i], access{kind: obscures, thread: b.Thread[i]})
			}
		}
	}
	r.sorter.Sort(&r.accesses)
	return nil
}

func (r *accessReader) Emit(turn scan.Turn) error {
	stream := &r.byObjects
	if _, calls := turn.Batch.(*scan.Calls); calls {
		stream = &r.byCalls
	}
	stream.Push(&r.accesses)
	r.follow(turn.Horizon)
	return nil
}

func (r *accessReader) addCalls(b *scan.Calls, args *format.ArgReader) {
	for args.Next() {
		i, values := args.Row, args.Values()
		if format.IsError(b.Status[i]) {
			continue
		}
		role := &r.roles[b.Function[i]]
		value := func(param int) uint64 {
			if param == none {
				return 0
			}
			return values[param]
		}
		add := func(kind accessKind, handle, offset, size, host uint64) {
			r.accesses.Add(b.Start[i], access{kind, b.Function[i], b.Thread[i], b.Kernel[i], handle, offset, size, host})
		}
		if role.obscures {
			add(obscures, 0, 0, 0, 0)
		}
		switch {
		case role.Sets():
			// An argument of another size never names memory.
			if index, size, address := role.Setting(values); index < kernelargs.MostArguments && (size == 8 || size == kernelargs.Unknown) {
				add(binds, values[role.Handle], index, 0, address)
			}
		case role.Role == kernelargs.Launches || role.Role == kernelargs.LaunchesWithOwn:
			add(launches, values[role.Handle], 0, 0, 0)
		case role.target != none:
			add(writes, value(role.target), value(role.offset), value(role.size), value(role.host))
		case role.downloads:
			add(downloads, 0, 0, 0, value(role.host))
		case role.flags != none:
			add(makes, value(role.parent), 0, value(role.flags), 0)
		}
	}
}

func (r *accessReader) addObjects(b *scan.Objects) {
	for i, typ := range b.Type[:b.Len()] {
		a := access{kind: bufferBegins, function: b.Function[i], thread: b.Thread[i], handle: b.Handle[i], size: uint64(b.Size[i])}
		switch {
		case !isMemory(typ):
			continue
		case b.Change[i] == format.Released:
			a.kind = memoryEnds
		case typ == format.AllocationObject:
			a.kind = allocationBegins
		}
		r.accesses.Add(b.Time[i], a)
	}
}
