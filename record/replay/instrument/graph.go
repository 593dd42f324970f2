package instrument

import (
	"cmp"
	"slices"
)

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
	incoming := make([]int, g.nodes)
	for b, block := range blocks {
		for _, next := range block.Next {
			incoming[start(next)]++
			if !block.Conditional {
				merged.join(end(b), start(next))
			}
		}
	}
	add := func(from, to int, e edge) {
		e.from, e.to = merged.find(from), merged.find(to)
		e.counter = -1
		g.edges = append(g.edges, &e)
	}
	for b, block := range blocks {
		add(start(b), end(b), edge{block: b, event: Ran})
		if !block.Conditional {
			continue
		}
		for side, next := range block.Next {
			bypass := next == Return || next > b && incoming[start(next)] > 1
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

	// For each node, unknown counts the edges whose flow is not settled, and last is the XOR of
	// their indices. When only one is left, last is therefore its index.
	unknown := make([]int, g.nodes)
	last := make([]int, g.nodes)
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
