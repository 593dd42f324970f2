package instrument

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Return is the successor of a block that leaves its function.
const Return = -1

// Block is a basic block, reduced to where control goes from it.
type Block struct {
	// Next lists the successors: indices of blocks of the same function, or Return.
	Next []int
	// Conditional marks a two-way branch, which goes to Next[0] if its condition holds.
	Conditional bool
	// Calls lists the functions that the block calls, once for each call.
	Calls []int
}

// Function is a function's blocks, the entry block first. A function that is
// only declared has none.
type Function struct {
	Name   string
	Blocks []Block
}

// BlockRef names a block by its indices.
type BlockRef struct{ Function, Block int }

// Event is what a counter counts.
type Event int

// The events that a rewriter must be able to count, all at the end of a block.
const (
	Ran      Event = iota // the block ran
	Taken                 // its condition held
	NotTaken              // its condition did not hold
)

// Counter is one counter for a rewriter to insert.
type Counter struct {
	At    BlockRef
	Event Event
}

// Plan says where counters go, and recovers every block's count from them.
//
// Flushing a counter costs an atomic addition per work-item, which is more than
// a small kernel's whole body. So only as many counters are placed as the flow
// graph has independent cycles (Knuth's spanning-tree method). The other counts
// follow from conservation: what enters a block leaves it.
type Plan struct {
	Counters []Counter
	// Reached lists the defined functions that the kernel can reach, callers
	// first. The kernel itself is Reached[0].
	Reached []int

	functions []Function
	graphs    map[int]*graph
	byBlock   map[BlockRef][]int
}

// NewPlan places counters in functions[kernel] and in all that it calls.
func NewPlan(functions []Function, kernel int) (*Plan, error) {
	if len(functions[kernel].Blocks) == 0 {
		return nil, fmt.Errorf("kernel %q has no body", functions[kernel].Name)
	}
	reached, acyclic := inOrder(len(functions), kernel, func(f int) []int { return callees(functions, f) })
	if !acyclic {
		return nil, fmt.Errorf("kernel %q uses recursion", functions[kernel].Name)
	}
	p := &Plan{Reached: reached, functions: functions, graphs: map[int]*graph{}, byBlock: map[BlockRef][]int{}}
	for _, f := range reached {
		g := newGraph(functions[f].Blocks)
		for _, e := range g.cycleClosers() {
			at := BlockRef{f, e.block}
			e.counter = len(p.Counters)
			p.byBlock[at] = append(p.byBlock[at], e.counter)
			p.Counters = append(p.Counters, Counter{at, e.event})
		}
		p.graphs[f] = g
	}
	return p, nil
}

// Reaches reports whether the kernel can reach a function that has a body.
func (p *Plan) Reaches(function int) bool { return p.graphs[function] != nil }

// CountersAt returns the indices of the counters that go at the end of a block.
func (p *Plan) CountersAt(at BlockRef) []int { return p.byBlock[at] }

// Solve returns how often each block ran, indexed by function and block, given
// the counters' totals over a launch.
func (p *Plan) Solve(counters []uint64, workItems uint64) ([][]uint64, error) {
	counts := make([][]uint64, len(p.functions))
	entered := make([]uint64, len(p.functions))
	entered[p.Reached[0]] = workItems
	for _, f := range p.Reached {
		blocks := p.functions[f].Blocks
		counts[f] = make([]uint64, len(blocks))
		g := p.graphs[f]
		for i, flow := range g.flows(counters, entered[f]) {
			if flow > math.MaxInt64 {
				return nil, errors.New("the counters contradict each other; the kernel may write outside its memory")
			}
			if e := g.edges[i]; e.event == Ran {
				counts[f][e.block] = flow
			}
		}
		for b, block := range blocks {
			for _, callee := range block.Calls {
				entered[callee] += counts[f][b]
			}
		}
	}
	return counts, nil
}

// repeats reports whether a work-item may run a block twice: in a loop, or in
// a function that is called from two places.
func (p *Plan) repeats() bool {
	calls := 0
	for _, f := range p.Reached {
		calls += len(callees(p.functions, f))
		blocks := p.functions[f].Blocks
		successors := func(b int) []int {
			return slices.DeleteFunc(slices.Clone(blocks[b].Next), func(next int) bool { return next == Return })
		}
		if _, acyclic := inOrder(len(blocks), 0, successors); !acyclic {
			return true
		}
	}
	return calls >= len(p.Reached)
}

// callees lists the defined functions that f calls, once for each call.
func callees(functions []Function, f int) (all []int) {
	for _, b := range functions[f].Blocks {
		for _, callee := range b.Calls {
			if len(functions[callee].Blocks) > 0 {
				all = append(all, callee)
			}
		}
	}
	return all
}

// inOrder sorts topologically the nodes that can be reached from first: each comes after all
// that lead to it. If some form a cycle, the order is incomplete.
func inOrder(nodes, first int, successors func(int) []int) (order []int, acyclic bool) {
	incoming := make([]int, nodes)
	reached := []int{first}
	for i := 0; i < len(reached); i++ {
		for _, next := range successors(reached[i]) {
			incoming[next]++
			if incoming[next] == 1 && next != first {
				reached = append(reached, next)
			}
		}
	}
	if incoming[first] == 0 {
		order = append(order, first)
	}
	for i := 0; i < len(order); i++ {
		for _, next := range successors(order[i]) {
			incoming[next]--
			if incoming[next] == 0 {
				order = append(order, next)
			}
		}
	}
	return order, len(order) == len(reached)
}
