package model

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"ptitrace/analyze"
	"ptitrace/format"
)

// graph is what a walk tells of dependencies.
type graph struct {
	before map[int64][]int64
	// commands are in the order of their IDs, and tests number them by that.
	commands []Command
	waits    []Wait
}

func graphOf(t *testing.T, run *analyze.Run) *graph {
	t.Helper()
	g := &graph{before: map[int64][]int64{}}
	walk(t, run, Observer{
		Dependency: func(d Dependency) { g.before[d.After] = append(g.before[d.After], d.Before) },
		Command:    func(c *Command) { g.commands = append(g.commands, *c) },
		Wait:       func(w *Wait) { g.waits = append(g.waits, *w) },
	})
	slices.SortFunc(g.commands, func(a, b Command) int { return int(a.ID - b.ID) })
	return g
}

// reachable returns the nodes from which a path leads to this one.
func reachable[T comparable](node T, before func(T) []T) map[T]bool {
	seen := map[T]bool{}
	for todo := slices.Clone(before(node)); len(todo) > 0; todo = todo[1:] {
		if !seen[todo[0]] {
			seen[todo[0]] = true
			todo = append(todo, before(todo[0])...)
		}
	}
	return seen
}

// ancestors returns, for each command, all that it depends on.
func (g *graph) ancestors() (all [][]int) {
	for _, c := range g.commands {
		var numbers []int
		found := reachable(c.ID, func(node int64) []int64 { return g.before[node] })
		for number, other := range g.commands {
			if found[other.ID] {
				numbers = append(numbers, number)
			}
		}
		all = append(all, numbers)
	}
	return all
}

// closure takes the commands that each directly follows, and returns all that it does.
func closure(direct [][]int) (all [][]int) {
	for i := range direct {
		all = append(all, slices.Sorted(maps.Keys(reachable(i, func(node int) []int { return direct[node] }))))
	}
	return all
}

// oracle enqueues random commands, and works out their order by OpenCL's rules in the plainest way.
type oracle struct {
	*script
	random *rand.Rand
	// queues has the queue of each command. device has those that it follows on the device,
	// and host those through waits.
	queues       []uint32
	device, host [][]int
	barriers     map[int]bool
	// events has the command of each event that is alive.
	events map[uint64]int
	// awaited has the commands that each wait was directly for.
	awaited [][]int
}

func (o *oracle) on(queue uint32) (commands []int) {
	for i, q := range o.queues {
		if q == queue {
			commands = append(commands, i)
		}
	}
	return commands
}

func (o *oracle) someEvents() (handles []uint64, commands []int) {
	for _, handle := range slices.Sorted(maps.Keys(o.events)) {
		if o.random.IntN(4) == 0 {
			handles, commands = append(handles, handle), append(commands, o.events[handle])
		}
	}
	return handles, commands
}

func (o *oracle) step() {
	queue := 1 + o.random.Uint32N(4)
	waitList, follows := o.someEvents()
	switch choice := o.random.IntN(20); {
	case choice == 0:
		o.call("clFinish", map[string]any{"commandQueue": queueHandleOf(queue)})
		o.awaited = append(o.awaited, o.on(queue))
	case choice == 1 && waitList != nil:
		o.call("clWaitForEvents", map[string]any{"eventList": waitList})
		o.awaited = append(o.awaited, follows)
	case choice == 2:
		o.Flush()
	default:
		o.enqueueAny(queue, waitList, follows)
	}
}

func (o *oracle) enqueueAny(queue uint32, waitList []uint64, follows []int) {
	const copying = "clEnqueueCopyBuffer"
	const marker, barrier = "clEnqueueMarkerWithWaitList", "clEnqueueBarrierWithWaitList"
	function := []string{copying, copying, copying, marker, barrier}[o.random.IntN(5)]
	for _, earlier := range o.on(queue) {
		if queue <= 2 || o.barriers[earlier] || function != copying && waitList == nil {
			follows = append(follows, earlier)
		}
	}
	number := len(o.queues)
	args := map[string]any{"commandQueue": queueHandleOf(queue), "eventWaitList": waitList}
	// Few handles are used over and over, as a driver's allocator does.
	event := 0xe0 + o.random.Uint64N(6)
	if _, alive := o.events[event]; !alive {
		args["event"] = []uint64{event}
		o.events[event] = number
	} else if !slices.Contains(waitList, event) {
		o.object("clReleaseEvent", format.Object{Handle: event, Type: format.EventObject, Change: format.Released})
		delete(o.events, event)
	}
	o.enqueue(function, queue, args)
	o.queues = append(o.queues, queue)
	o.barriers[number] = function == barrier
	o.device = append(o.device, follows)
	o.host = append(o.host, slices.Concat(follows, slices.Concat(o.awaited...)))
}

func TestDependenciesFollowOpenCLsRules(t *testing.T) {
	for seed := range uint64(100) {
		o := &oracle{random: rand.New(rand.NewPCG(seed, 0)), barriers: map[int]bool{}, events: map[uint64]int{}}
		g := graphOf(t, runOf(t, func(s *script) {
			o.script = s
			for range 60 {
				o.step()
			}
		}))
		equal(t, closure(o.host), g.ancestors())

		equal(t, len(o.awaited), len(g.waits))
		for i, w := range g.waits {
			awaited := closure(append(slices.Clone(o.device), o.awaited[i]))[len(o.device)]
			for number, c := range g.commands {
				all, some := reaches(&w, &c)
				is := slices.Contains(awaited, number)
				// On in-order queues, the reach leaves no doubt.
				if all && !is || is && !some || c.Queue <= 2 && all != some || w.Unknown {
					t.Fatalf("seed %d: wait %d is %+v, and whether it is for command %d is %v", seed, i, w, number, is)
				}
			}
		}
	}
}

func reaches(w *Wait, c *Command) (all, some bool) {
	for _, r := range w.For {
		if r.Queue == c.Queue {
			return c.Enqueue.From <= r.All, c.Enqueue.From <= r.Some
		}
	}
	return false, false
}

func TestACommandDoesNotWaitForItself(t *testing.T) {
	event := []uint64{0xe0}
	g := graphOf(t, runOf(t, func(s *script) {
		s.enqueue("clEnqueueCopyBuffer", 3, map[string]any{"commandQueue": queueHandleOf(3), "event": event})
		s.enqueue("clEnqueueMarkerWithWaitList", 3,
			map[string]any{"commandQueue": queueHandleOf(3), "eventWaitList": event, "event": event})
	}))
	equal(t, [][]int{nil, nil}, g.ancestors())
}

func TestNoEventIsForgottenWhileItLives(t *testing.T) {
	const events = 50_000
	g := graphOf(t, runOf(t, func(s *script) {
		for i := range uint64(events) {
			queue := uint32(min(i, 1) + 1)
			s.enqueue("clEnqueueCopyBuffer", queue,
				map[string]any{"commandQueue": queueHandleOf(queue), "event": []uint64{0x1000 + 64*i}})
		}
		s.call("clWaitForEvents", map[string]any{"eventList": []uint64{0x1000}})
	}))
	first := g.commands[0].Enqueue.From
	equal(t, []Reach{{1, first, first}}, g.waits[0].For)
}

func TestAWaitForAUserEventIsForNoKnownQueue(t *testing.T) {
	event := []uint64{0xe0}
	g := graphOf(t, runOf(t, func(s *script) {
		s.enqueue("clEnqueueCopyBuffer", 1, map[string]any{"commandQueue": queueHandleOf(1), "event": event})
		s.object("clReleaseEvent", format.Object{Handle: event[0], Type: format.EventObject, Change: format.Released})
		s.object("clCreateUserEvent", format.Object{Handle: event[0], Type: format.EventObject, Change: format.Created})
		s.call("clWaitForEvents", map[string]any{"eventList": event})
	}))
	equal(t, true, g.waits[0].Unknown && len(g.waits[0].For) == 0)
}

func TestACommandBufferRunsOnTheQueueThatItWasMadeFor(t *testing.T) {
	const buffer = 0xcb
	g := graphOf(t, runOf(t, func(s *script) {
		s.call("clCreateCommandBufferKHR", map[string]any{
			"queues": []uint64{queueHandleOf(2)}, "result": uint64(buffer),
		})
		s.enqueue("clEnqueueCopyBuffer", 1, map[string]any{"commandQueue": queueHandleOf(1), "event": []uint64{0xe0}})
		s.enqueue("clEnqueueCommandBufferKHR", 2,
			map[string]any{"commandBuffer": uint64(buffer), "eventWaitList": []uint64{0xe0}, "event": []uint64{0xe1}})
		s.enqueue("clEnqueueCopyBuffer", 2, map[string]any{"commandQueue": queueHandleOf(2)})
		s.enqueue("clEnqueueCopyBuffer", 3, map[string]any{
			"commandQueue": queueHandleOf(3), "eventWaitList": []uint64{0xe1},
		})
	}))
	equal(t, closure([][]int{{}, {0}, {1}, {1}}), g.ancestors())
}
