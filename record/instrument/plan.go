package instrument

import (
	"cmp"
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
	reached, err := callersFirst(functions, kernel)
	if err != nil {
		return nil, err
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

// callersFirst orders the defined functions that kernel reaches so that each
// comes after all of its callers.
func callersFirst(functions []Function, kernel int) ([]int, error) {
	callees := func(f int) (all []int) {
		for _, b := range functions[f].Blocks {
			for _, callee := range b.Calls {
				if len(functions[callee].Blocks) > 0 {
					all = append(all, callee)
				}
			}
		}
		return all
	}
	callSites := make([]int, len(functions))
	reached := []int{kernel}
	for i := 0; i < len(reached); i++ {
		for _, callee := range callees(reached[i]) {
			if callSites[callee]++; callSites[callee] == 1 && callee != kernel {
				reached = append(reached, callee)
			}
		}
	}
	var order []int
	if callSites[kernel] == 0 {
		order = append(order, kernel)
	}
	for i := 0; i < len(order); i++ {
		for _, callee := range callees(order[i]) {
			if callSites[callee]--; callSites[callee] == 0 {
				order = append(order, callee)
			}
		}
	}
	if len(order) < len(reached) {
		return nil, fmt.Errorf("kernel %q uses recursion", functions[kernel].Name)
	}
	return order, nil
}

// graph is a function's flow graph. Each block is an edge from its own start
// node to its own end node, and each side of a conditional branch is an edge
// too. Other jumps cannot be counted without changing the control flow, so the
// nodes at their two ends are merged.
type graph struct {
	edges       []*edge
	nodes       int
	entry, exit int
}

type edge struct {
	from, to int
	block    int
	event    Event
	bypass   bool // it seems to jump over work, as a bounds check does
	counter  int  // -1 if its flow is derived
}

func newGraph(blocks []Block) *graph {
	g := &graph{nodes: 2*len(blocks) + 1}
	start := func(b int) int {
		if b == Return {
			return g.nodes - 1
		}
		return 2 * b
	}
	end := func(b int) int { return 2*b + 1 }

	merged := newSets(g.nodes)
	ways := make([]int, g.nodes)
	for b, block := range blocks {
		for _, next := range block.Next {
			ways[start(next)]++
			if !block.Conditional {
				merged.join(end(b), start(next))
			}
		}
	}
	add := func(from, to int, e edge) {
		e.from, e.to, e.counter = merged.find(from), merged.find(to), -1
		g.edges = append(g.edges, &e)
	}
	for b, block := range blocks {
		add(start(b), end(b), edge{block: b, event: Ran})
		if !block.Conditional {
			continue
		}
		for side, next := range block.Next {
			bypass := next == Return || next > b && ways[start(next)] > 1
			add(end(b), start(next), edge{block: b, event: Taken + Event(side), bypass: bypass})
		}
	}
	g.entry, g.exit = merged.find(start(0)), merged.find(start(Return))
	return g
}

// cycleClosers returns the edges outside a spanning forest, which are the ones
// to count. A counter that stays at zero is not flushed, so the edges that are
// likely to be rare are offered to the forest last: bypasses, and among those
// the earliest, since a guard comes before the loop that it guards.
func (g *graph) cycleClosers() []*edge {
	rarity := func(e *edge) int {
		switch {
		case e.bypass:
			return 2
		case e.event == Ran:
			return 1
		}
		return 0
	}
	order := slices.Clone(g.edges)
	slices.SortStableFunc(order, func(a, b *edge) int {
		return cmp.Or(cmp.Compare(rarity(a), rarity(b)), cmp.Compare(b.block, a.block))
	})
	forest := newSets(g.nodes)
	closers := slices.DeleteFunc(order, func(e *edge) bool { return forest.join(e.from, e.to) })
	slices.Reverse(closers)
	return closers
}

// flows returns the flow along each edge. It peels the forest from its leaves:
// a node with one unknown edge left must balance through that edge. Sums wrap,
// so a negative flow shows as a huge one.
func (g *graph) flows(counters []uint64, entered uint64) []uint64 {
	flows := make([]uint64, len(g.edges))
	surplus := make([]uint64, g.nodes)
	surplus[g.entry] += entered
	surplus[g.exit] -= entered
	settle := func(i int, flow uint64) {
		flows[i] = flow
		surplus[g.edges[i].from] -= flow
		surplus[g.edges[i].to] += flow
	}

	// The XOR of a node's unknown edges is that edge once only one is left.
	unknown, last := make([]int, g.nodes), make([]int, g.nodes)
	mark := func(i, step int) {
		for _, n := range [2]int{g.edges[i].from, g.edges[i].to} {
			unknown[n] += step
			last[n] ^= i
		}
	}
	for i, e := range g.edges {
		if e.counter >= 0 {
			settle(i, counters[e.counter])
		} else {
			mark(i, 1)
		}
	}
	for leaf := range g.nodes {
		for n := leaf; unknown[n] == 1; {
			i := last[n]
			mark(i, -1)
			if e := g.edges[i]; e.from == n {
				settle(i, surplus[n])
				n = e.to
			} else {
				settle(i, -surplus[n])
				n = e.from
			}
		}
	}
	return flows
}

// sets is a union-find structure.
type sets []int

func newSets(n int) sets {
	s := make(sets, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func (s sets) find(i int) int {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// join merges two sets and reports whether they were apart.
func (s sets) join(a, b int) bool {
	a, b = s.find(a), s.find(b)
	s[a] = b
	return a != b
}
