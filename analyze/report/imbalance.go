package report

import (
	"maps"
	"slices"

	"ptitrace/internal/partition"
)

// Everything is the Name of the Imbalance of a whole section.
const Everything = "(all)"

// Imbalance is how the time of one function or operation is spread over the
// groups. A group that has other rows in the section and not this one counts
// with 0, and so does every rank.
type Imbalance struct {
	// Section is "device" or "api".
	Section string `json:"section"`
	Name    string `json:"name"`
	// Row is the first device row that it covers, or nil for a function and for Everything.
	Row *DeviceRow `json:"-"`
	*Shape
	Groups int   `json:"groups"`
	MinNS  int64 `json:"min_ns"`
	MeanNS int64 `json:"mean_ns"`
	MaxNS  int64 `json:"max_ns"`
	// Slowest is the Label of the group with MaxNS, and SlowestRank its rank.
	Slowest     string `json:"slowest"`
	SlowestRank int    `json:"slowest_rank"`
}

// imbalanceOf takes a section's sorted rows. It returns the imbalance of them all, and then that of each subject.
func imbalanceOf[Row row](section string, rows []Row, groups *grouping) []Imbalance {
	if len(rows) == 0 || rows[0].sortKey().group == nil {
		return nil
	}
	all := timesOf(rows)
	if groups.by == ByRank {
		for _, t := range groups.run.Traces {
			all[&groups.groups[groups.ofRank(t.Header.Rank)]] += 0 // a rank without rows counts too
		}
	}
	result := []Imbalance{all.imbalance(section, Everything, len(all))}
	for _, alike := range partition.By(rows, func(r Row) subject { return r.sortKey().subject }) {
		m := timesOf(alike).imbalance(section, alike[0].sortKey().subject.name, len(all))
		if row, ok := any(&alike[0]).(*DeviceRow); ok {
			m.Row, m.Shape = row, row.Shape
		}
		result = append(result, m)
	}
	return result
}

type timeByGroup map[*Group]int64

func timesOf[Row row](rows []Row) timeByGroup {
	times := timeByGroup{}
	for _, r := range rows {
		key := r.sortKey()
		times[key.group] += key.time
	}
	return times
}

// imbalance spreads the times over so many groups, of which those that are missing have 0.
func (times timeByGroup) imbalance(section, name string, groups int) Imbalance {
	present := slices.SortedFunc(maps.Keys(times), (*Group).compare)
	slowest := present[0]
	least := times[slowest]
	var total int64
	for _, g := range present {
		total += times[g]
		least = min(least, times[g])
		if times[g] > times[slowest] {
			slowest = g
		}
	}
	if len(present) < groups {
		least = 0
	}
	return Imbalance{
		Section: section, Name: name, Groups: groups,
		MinNS: least, MeanNS: total / int64(groups), MaxNS: times[slowest],
		Slowest: slowest.Label, SlowestRank: slowest.Rank,
	}
}
