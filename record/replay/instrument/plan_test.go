package instrument

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// randomFunctions draws flow graphs with loops, switches and calls. The last
// successor of each block leads forward, so that a walk can always end.
func randomFunctions(t *rapid.T) []Function {
	functions := make([]Function, rapid.IntRange(1, 3).Draw(t, "functions"))
	for f := range functions {
		blocks := make([]Block, rapid.IntRange(1, 9).Draw(t, "blocks"))
		target := func(from int) int {
			if to := rapid.IntRange(from, len(blocks)).Draw(t, "target"); to < len(blocks) {
				return to
			}
			return Return
		}
		for b := range blocks {
			for range rapid.IntRange(0, 3).Draw(t, "other ways") {
				blocks[b].Next = append(blocks[b].Next, target(0))
			}
			blocks[b].Next = append(blocks[b].Next, target(b+1))
			blocks[b].Conditional = len(blocks[b].Next) == 2 && rapid.Bool().Draw(t, "conditional")
			if f+1 < len(functions) {
				blocks[b].Calls = rapid.SliceOfN(rapid.IntRange(f+1, len(functions)-1), 0, 2).Draw(t, "calls")
			}
		}
		functions[f].Blocks = blocks
	}
	return functions
}

func TestSolveRecoversEveryBlockOfARandomWalk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		functions := randomFunctions(t)
		plan, err := NewPlan(functions, 0)
		if err != nil {
			t.Fatal(err)
		}
		want := make([][]uint64, len(functions))
		for _, f := range plan.Reached {
			want[f] = make([]uint64, len(functions[f].Blocks))
		}
		counters := make([]uint64, len(plan.Counters))
		choices := rapid.SliceOfN(rapid.IntRange(0, 11), 0, 60).Draw(t, "choices")
		var walk func(f int)
		walk = func(f int) {
			for b := 0; b != Return; {
				block := functions[f].Blocks[b]
				want[f][b]++
				for _, callee := range block.Calls {
					walk(callee)
				}
				way := len(block.Next) - 1
				if len(choices) > 0 {
					way = choices[0] % len(block.Next)
					choices = choices[1:]
				}
				for _, c := range plan.CountersAt(BlockRef{f, b}) {
					if event := plan.Counters[c].Event; event == Ran || event == Taken+Event(way) {
						counters[c]++
					}
				}
				b = block.Next[way]
			}
		}
		const workItems = 4
		for item := range uint64(workItems) {
			walk(0)
			ranTwice := func(n uint64) bool { return n > item+1 }
			if !plan.repeats() && slices.ContainsFunc(slices.Concat(want...), ranTwice) {
				t.Fatalf("no block should repeat, and %d work-items give %v", item+1, want)
			}
		}
		got, err := plan.Solve(counters, workItems)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func boundsCheck(t *testing.T) *Plan {
	t.Helper()
	plan, err := NewPlan([]Function{{Blocks: []Block{
		{Next: []int{1, 2}, Conditional: true},
		{Next: []int{2}},
		{Next: []int{Return}},
	}}}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestABoundsCheckCountsOnlyItsRareSide(t *testing.T) {
	if diff := cmp.Diff([]Counter{{Event: NotTaken}}, boundsCheck(t).Counters); diff != "" {
		t.Error(diff)
	}
}

func TestImpossibleCountersAreRefused(t *testing.T) {
	if counts, err := boundsCheck(t).Solve([]uint64{9}, 8); err == nil {
		t.Errorf("9 of 8 work-items skipped the body, and the counts are %v", counts)
	}
}

func TestRecursionIsRefused(t *testing.T) {
	calls := func(f int) Function { return Function{Blocks: []Block{{Next: []int{Return}, Calls: []int{f}}}} }
	for _, functions := range [][]Function{{calls(0)}, {calls(1), calls(2), calls(1)}} {
		if _, err := NewPlan(functions, 0); err == nil || !strings.Contains(err.Error(), "recursion") {
			t.Errorf("got %v, want an error about recursion", err)
		}
	}
}
