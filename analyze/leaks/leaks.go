// Package leaks finds the objects that a program never released, and the most
// device memory that it held at once.
package leaks

import (
	"cmp"
	"slices"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// Report is what a run left unreleased.
type Report struct {
	// Leaks are the objects that were alive when a whole trace's program exited, the most memory first.
	Leaks []Group
	// Undecided are those alive when a signal ended the program, or whose release
	// may be in a part of the trace that is lost. They are not known to be leaks.
	Undecided []Group
	// Peaks has each process that held device memory, the highest first.
	Peaks []Peak
}

// Group is the unreleased objects of one type that one function created.
type Group struct {
	Type format.ObjectType
	// Function indexes Run.Functions.
	Function uint16
	// Count and Bytes are of those unreleased. Created counts the released ones too.
	Count, Bytes, Created int64
	// Largest are the biggest few, and the earliest among equals.
	Largest []format.Object
}

// examples is how many objects Group.Largest holds at most.
const examples = 5

// Peak is the most memory that a process held in buffers, images and
// allocations, on all its devices together. Allocations on the host do not count.
type Peak struct {
	Process     uint32
	Bytes, Time int64
}

type source struct {
	typ      format.ObjectType
	function uint16
}

type tracker struct {
	run *analyze.Run
	// alive is by process and ID: a forked child that releases its copy does not release
	// the parent's. It also holds a release whose creation has not been seen.
	alive []map[int64]format.Object
	// created is by function and type, onHost by function, held and peaks by process.
	created      [][format.OtherObject + 1]int64
	onHost       []bool
	held         []int64
	peaks        []Peak
	since, until int64
}

// Find reads the objects of a run. Its filter chooses processes, and objects by
// when they were created; a release counts whenever it came.
func Find(run *analyze.Run) (*Report, error) {
	t := &tracker{
		run: run, alive: make([]map[int64]format.Object, len(run.Processes)), created: make([][format.OtherObject + 1]int64, len(run.Functions)),
		held: make([]int64, len(run.Processes)), peaks: make([]Peak, len(run.Processes)),
	}
	t.since, t.until = run.Filter.Window()
	for _, f := range run.Functions {
		t.onHost = append(t.onHost, strings.Contains(f.Name, "HostMemAlloc") || strings.Contains(f.Name, "AllocHost"))
	}
	for process := range t.alive {
		t.alive[process] = map[int64]format.Object{}
	}
	q := scan.Query{Objects: scan.All, Filter: &analyze.Filter{Processes: run.Filter.Processes}}
	err := scan.Rows(run, q, func(batch scan.Batch, from, to int) error {
		b := batch.(*scan.Objects)
		for i := from; i < to; i++ {
			t.add(&format.Object{
				Time: b.Time[i], ID: b.ID[i], Handle: b.Handle[i], Size: b.Size[i], Thread: b.Thread[i],
				Function: b.Function[i], Type: min(b.Type[i], format.OtherObject), Change: b.Change[i],
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t.report(), nil
}

func (t *tracker) inWindow(o *format.Object) bool { return t.since <= o.Time && o.Time < t.until }

func (t *tracker) add(o *format.Object) {
	process := t.run.Threads[o.Thread].Process
	if o.Change == format.Created && t.inWindow(o) {
		t.created[o.Function][o.Type]++
	}
	other, paired := t.alive[process][o.ID]
	switch {
	case !paired:
		if t.alive[process][o.ID] = *o; o.Change == format.Created {
			t.hold(process, o, o.Size)
		}
	case other.Change != o.Change:
		if delete(t.alive[process], o.ID); other.Change == format.Created {
			other.Time = o.Time
			t.hold(process, &other, -other.Size)
		}
	}
}

// hold changes a process's memory at o's time. What it held just before counts
// too, since that may have been allocated before the filter's window.
func (t *tracker) hold(process uint32, o *format.Object, bytes int64) {
	if bytes == 0 || t.onHost[o.Function] {
		return
	}
	if o.Time >= t.since {
		t.reach(process, t.since)
	}
	if t.held[process] += bytes; t.inWindow(o) {
		t.reach(process, o.Time)
	} else if o.Time >= t.until {
		t.held[process] -= bytes
	}
}

func (t *tracker) reach(process uint32, time int64) {
	if t.held[process] > t.peaks[process].Bytes {
		t.peaks[process] = Peak{process, t.held[process], time}
	}
}

func (t *tracker) report() *Report {
	t.run.Verify()
	decided := map[*analyze.Trace]bool{}
	for _, trace := range t.run.Traces {
		decided[trace] = Doubt(trace) == ""
	}
	leaked, undecided := map[source]*Group{}, map[source]*Group{}
	for process, alive := range t.alive {
		groups := undecided
		if decided[t.run.Processes[process].Trace] {
			groups = leaked
		}
		for _, o := range alive {
			if o.Change != format.Created || !t.inWindow(&o) {
				continue
			}
			from := source{o.Type, o.Function}
			if groups[from] == nil {
				groups[from] = &Group{Type: o.Type, Function: o.Function, Created: t.created[o.Function][o.Type]}
			}
			groups[from].add(o)
		}
		t.reach(uint32(process), t.since)
	}
	peaks := slices.DeleteFunc(t.peaks, func(p Peak) bool { return p.Bytes == 0 })
	slices.SortStableFunc(peaks, func(a, b Peak) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return &Report{sorted(leaked), sorted(undecided), peaks}
}

// Doubt says why the objects still alive at the end of a trace need not be leaks, or is empty.
func Doubt(t *analyze.Trace) string {
	switch {
	case t.End == nil || len(t.Losses()) > 0:
		return "the trace is not whole"
	case t.End.Signal != "":
		return "the program was ended by " + t.End.Signal
	default:
		return ""
	}
}

func (g *Group) add(o format.Object) {
	g.Count, g.Bytes = g.Count+1, g.Bytes+o.Size
	at, _ := slices.BinarySearchFunc(g.Largest, o, func(a, b format.Object) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Thread, b.Thread), cmp.Compare(a.ID, b.ID))
	})
	if at < examples {
		g.Largest = slices.Insert(g.Largest[:min(len(g.Largest), examples-1)], at, o)
	}
}

func sorted(groups map[source]*Group) (all []Group) {
	for _, g := range groups {
		all = append(all, *g)
	}
	slices.SortFunc(all, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Function, b.Function))
	})
	return all
}
