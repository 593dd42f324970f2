package diff

import (
	"slices"
	"strings"

	"ptitrace/analyze/report"
)

// group is the entries that mean the same, in the order of their runs.
type group struct {
	entries []*entry
	variant string
	// shared is set if other groups have launches of the same operations.
	shared bool
	// split is set if its first launches have a row of their own.
	split bool
}

// likenesses are the ways in which two entries of one name can be the same thing,
// from the closest down. Whatever differs within a group is a cause.
var likenesses = []struct{ device, program, options bool }{
	{true, true, true}, {true, false, true}, {true, true, false}, {false, true, true},
	{true, false, false}, {false, false, true}, {false, true, false}, {},
}

// match groups the entries of all runs. Afterwards a group has at most one for each run.
func match(profiles []*profile, entriesOf func(*profile) []entry) []group {
	type name struct{ name, kind string }
	most := len(entriesOf(profiles[0]))
	places, named := make(map[name]int, most), make([][]*entry, 0, most)
	for _, p := range profiles {
		entries := entriesOf(p)
		for i := range entries {
			key := name{entries[i].name, entries[i].kind}
			place, known := places[key]
			if !known {
				place, named = len(named), append(named, make([]*entry, 0, len(profiles)))
				places[key] = place
			}
			named[place] = append(named[place], &entries[i])
		}
	}
	groups := make([]group, 0, len(named))
	for _, entries := range named {
		for _, family := range families(entries) {
			for _, g := range splitByShape(family) {
				g.mergeRuns()
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// families splits the entries of one name. A likeness counts only if all the runs that
// have entries left share it: a program that came from a cache in some repeats then
// matches by its options, or by its name alone.
func families(entries []*entry) []group {
	if countRuns(entries) == len(entries) {
		return []group{{entries: entries}}
	}
	var groups []group
	for _, like := range likenesses {
		runs := countRuns(entries)
		var rest []*entry
		for _, alike := range partition(entries, func(e *entry) identity {
			return identity{device: only(like.device, e.device), program: only(like.program, e.program), options: only(like.options, e.options)}
		}) {
			if countRuns(alike) == runs {
				groups = append(groups, group{entries: alike})
			} else {
				rest = append(rest, alike...)
			}
		}
		entries = inOrder(rest)
	}
	if len(groups) > 1 {
		nameVariants(groups)
	}
	return groups
}

func only(wanted bool, s string) string {
	if wanted {
		return s
	}
	return ""
}

// nameVariants names each group by its latest entry, as a report of that run would.
func nameVariants(groups []group) {
	var devices, programs bool
	for _, g := range groups {
		e, f := g.last(), groups[0].last()
		devices, programs = devices || e.device != f.device, programs || e.program != f.program || e.options != f.options
	}
	for i := range groups {
		e := groups[i].last()
		variant := "@" + e.run.Operations[e.operations[0]].Variant()
		groups[i].shared = devices
		groups[i].variant = strings.TrimSpace(only(programs, variant) + only(devices, " on "+e.device))
	}
}

// splitByShape gives each shape a group. If one went and one came, they are a pair.
func splitByShape(family group) []group {
	if family.last().shape == nil {
		return []group{family}
	}
	var (
		groups []group
		alone  [2][]int
	)
	for i, entries := range partition(family.entries, func(e *entry) report.Shape { return *e.shape }) {
		g := group{entries: entries, variant: strings.TrimSpace(family.variant + " " + entries[0].shape.Describe()), shared: true}
		if groups = append(groups, g); entries[0].side == g.last().side {
			alone[g.last().side] = append(alone[g.last().side], i)
		}
	}
	if len(alone[0]) == 1 && len(alone[1]) == 1 {
		went, came := alone[0][0], alone[1][0]
		groups[came].entries = append(groups[went].entries, groups[came].entries...)
		groups = slices.Delete(groups, went, went+1)
	}
	if len(groups) == 1 {
		groups[0].shared = family.shared
	}
	return groups
}

// partition keeps the order of the entries, and of the keys as they first occur.
func partition[K comparable](entries []*entry, key func(*entry) K) (parts [][]*entry) {
	places := map[K]int{}
	for _, e := range entries {
		place, known := places[key(e)]
		if !known {
			place, parts = len(parts), append(parts, nil)
			places[key(e)] = place
		}
		parts[place] = append(parts[place], e)
	}
	return parts
}

func inOrder(entries []*entry) []*entry {
	slices.SortStableFunc(entries, func(e, f *entry) int {
		if e.side != f.side {
			return e.side - f.side
		}
		return e.repeat - f.repeat
	})
	return entries
}

func countRuns(entries []*entry) (runs int) {
	for i, e := range entries {
		if i == 0 || e.profile != entries[i-1].profile {
			runs++
		}
	}
	return runs
}

func (g *group) last() *entry { return g.entries[len(g.entries)-1] }

func (g *group) mergeRuns() {
	merged := g.entries[:1]
	for _, e := range g.entries[1:] {
		if into := merged[len(merged)-1]; into.profile == e.profile {
			into.merge(e)
		} else {
			merged = append(merged, e)
		}
	}
	g.entries = merged
}

// sides returns the entries of A and of B.
func (g *group) sides() [2][]*entry {
	a := 0
	for a < len(g.entries) && g.entries[a].side == 0 {
		a++
	}
	return [2][]*entry{g.entries[:a], g.entries[a:]}
}
