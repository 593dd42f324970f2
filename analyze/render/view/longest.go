package view

import (
	"cmp"
	"math/bits"
	"sync/atomic"

	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// event is a call, a mark or a command. Millions pass through, so it is small and has no pointer.
type event struct {
	start, duration int64
	name            name
	// more is, for a call, the kernel that it names, and for a command its index among the commands.
	more uint32
	// status and unreturned are a call's.
	status     int32
	lane       int16
	unreturned bool
}

func (e *event) isCommand() bool { return e.name&nameKind == operationName }

type deviceCommand struct {
	enqueue, enqueued, queued, submit int64
	// sizes is bytes, SIMD width, and the global and local sizes.
	sizes  [8]int64
	thread uint32
	timing scan.Timing
}

type eventList struct {
	events   []event
	commands []deviceCommand
}

// longest keeps the events that a page draws one by one.
type longest struct {
	// Events are kept if they last longer than shortest, which rises as they become more than detail.
	shortest atomic.Int64
	detail   int
	eventList
}

// room is how many events pile up before they are thinned.
func (l *longest) room() int { return l.detail + l.detail/2 }

// reserve makes room at once, which costs nothing where it stays unused.
func (l *longest) reserve(detail int, rows int64) {
	l.detail = detail
	l.shortest.Store(-1)
	most := min(rows, int64(l.room()+format.ChunkRows))
	l.events, l.commands = make([]event, 0, most), make([]deviceCommand, 0, most)
}

// keep takes over the events of a list.
func (l *longest) keep(more *eventList) {
	for _, e := range more.events {
		if e.isCommand() {
			e.more += uint32(len(l.commands))
		}
		l.events = append(l.events, e)
	}
	l.commands = append(l.commands, more.commands...)
	if more.events, more.commands = more.events[:0], more.commands[:0]; len(l.events) > l.room() {
		l.thin()
	}
}

// thin drops the shortest events, down to the number that a page takes.
func (l *longest) thin() {
	if len(l.events) > l.detail {
		l.shortest.Store(max(l.shortest.Load(), nthShortest(l.events, len(l.events)-1-l.detail)))
	}
	shortest, events, commands := l.shortest.Load(), 0, uint32(0)
	for _, e := range l.events {
		if e.duration <= shortest {
			continue
		}
		if e.isCommand() {
			l.commands[commands], e.more, commands = l.commands[e.more], commands, commands+1
		}
		l.events[events], events = e, events+1
	}
	l.events, l.commands = l.events[:events], l.commands[:commands]
}

// nthShortest returns the duration that would be at index n if the events were sorted by them. It finds a few bits of it at a time.
func nthShortest(events []event, n int) (found int64) {
	const digit = 13
	var all int64
	for i := range events {
		all |= events[i].duration
	}
	for shift := bits.Len64(uint64(all)) / digit * digit; shift >= 0; shift -= digit {
		var counts [1 << digit]int32
		for i := range events {
			if rest := uint64(events[i].duration^found) >> (shift & 63); rest < 1<<digit {
				counts[rest]++
			}
		}
		value := 0
		for ; n >= int(counts[value]); value++ {
			n -= int(counts[value])
		}
		found |= int64(value) << shift
	}
	return found
}

// byLane returns, for each lane, the indexes of its events by their start. Of those that start together, the longest is first.
func (l *longest) byLane(lanes int) [][]int32 {
	starts, all := make([]int64, len(l.events)), make([][]int32, lanes)
	for i := range l.events {
		starts[i], all[l.events[i].lane] = l.events[i].start, append(all[l.events[i].lane], int32(i))
	}
	var sorter scan.Sorter
	for _, order := range all {
		copy(order, sorter.Sort(order, starts))
		scan.BreakTies(order, starts, func(a, b int32) int {
			return cmp.Or(cmp.Compare(l.events[b].duration, l.events[a].duration), cmp.Compare(l.events[a].name, l.events[b].name))
		})
	}
	return all
}
