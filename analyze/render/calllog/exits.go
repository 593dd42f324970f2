package calllog

import (
	"bufio"
	"container/heap"
	"math"
)

// exit is the return of a call that has been entered.
type exit struct {
	time  int64
	depth uint8
	line  []byte
}

// running holds exits until their time has come.
type running struct {
	// stacks holds the exits of each thread, with the earliest on top. The memory of a popped line is used again.
	stacks [][]exit
	// alarms has the time and thread of each exit, even of one that has since been written.
	alarms alarms
}

// hold keeps a copy of the line.
func (r *running) hold(thread uint32, time int64, depth uint8, line []byte) {
	stack := r.stacks[thread]
	if len(stack) == cap(stack) {
		stack = append(stack, exit{})
	} else {
		stack = stack[:len(stack)+1]
	}
	top := &stack[len(stack)-1]
	*top = exit{time, depth, append(top.line[:0], line...)}
	for i := len(stack) - 1; i > 0 && stack[i].time > stack[i-1].time; i-- {
		stack[i], stack[i-1] = stack[i-1], stack[i]
	}
	r.stacks[thread] = stack
	r.alarms = append(r.alarms, alarm{time, thread})
	heap.Fix(&r.alarms, len(r.alarms)-1)
}

// due reports whether any exit may have to come before a line of this time.
func (r *running) due(time int64) bool { return len(r.alarms) > 0 && r.alarms[0].time <= time }

// leaveBefore writes the exits that come before a line. Those of its very time
// wait, since under a coarse clock a call can begin as the one around it ends,
// unless the line shows that its thread has left them.
func (r *running) leaveBefore(out *bufio.Writer, time int64, thread uint32, depth uint8) {
	for len(r.alarms) > 0 && r.alarms[0].time < time {
		r.leave(out, r.alarms[0].time, r.alarms[0].thread, 0)
		heap.Pop(&r.alarms)
	}
	r.leave(out, time, thread, depth)
}

func (r *running) leaveAll(out *bufio.Writer) { r.leaveBefore(out, math.MaxInt64, 0, 0) }

func (r *running) leave(out *bufio.Writer, time int64, thread uint32, depth uint8) {
	stack := r.stacks[thread]
	for n := len(stack) - 1; n >= 0 && stack[n].time <= time && stack[n].depth >= depth; n-- {
		out.Write(stack[n].line)
		r.stacks[thread] = stack[:n]
	}
}

type alarm struct {
	time   int64
	thread uint32
}

// alarms is a heap with the earliest first. Its Push and Pop carry no value, which would be allocated.
type alarms []alarm

func (h *alarms) Len() int           { return len(*h) }
func (h *alarms) Less(i, j int) bool { return (*h)[i].time < (*h)[j].time }
func (h *alarms) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *alarms) Push(any)           {}

func (h *alarms) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
