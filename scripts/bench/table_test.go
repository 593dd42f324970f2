//go:build linux

package main

import (
	"slices"
	"strings"
	"testing"
)

func TestRenderComparesMedians(t *testing.T) {
	results := func(name string, r role, values ...float64) row {
		out := row{variant: variant{name: name, role: r}}
		for _, v := range values {
			out.samples = append(out.samples, sample{result: v})
		}
		return out
	}
	broken := results("broken", contender, 1)
	broken.failed = true
	c := benchCase{columns: []column{
		medianColumn("ns", result, 1), spreadColumn, ratioColumn("ratio"), addedColumn, addedLimitColumn,
		medianColumn("unmeasured", wait, 1),
	}}
	text := render(c, []row{
		results("bare", baseline, 11, 9, 10),
		results("floor", limit, 24, 28),
		results("tool", contender, 34, 47, 30),
		broken,
	}, false)

	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range []string{
		"ns spread ratio added × limit",
		"floor 26.0 ±8% 2.60 +16.0 1.00",
		"tool 34.0 ±25% 3.40 +24.0 1.50",
		"broken (FAILED)",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %q in:\n%s", want, text)
		}
	}
}

func TestADroppedEventFailsTheRun(t *testing.T) {
	s := loop{mode: "launch", count: 10, threads: 2}
	r := report{API: []reportRow{{Name: "clSetKernelArg", Calls: 66}}, Device: []reportRow{{Name: "tick", Calls: 22}}}
	if err := s.check(r, callsAndCommands); err != nil {
		t.Error(err)
	}
	r.Device[0].Calls--
	if s.check(r, callsAndCommands) == nil {
		t.Error("a missing launch passed")
	}
}
