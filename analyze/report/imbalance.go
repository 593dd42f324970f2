package report

import (
	"maps"
	"slices"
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
	*Shape
	Groups int   `json:"groups"`
	MinNS  int64 `json:"min_ns"`
	MeanNS int64 `json:"mean_ns"`
	MaxNS  int64 `json:"max_ns"`
	// Slowest is the Label of the group with MaxNS, and SlowestRank its rank.
	Slowest     string `json:"slowest"`
	SlowestRank int    `json:"slowest_rank"`

	// row is the first device row that it covers.
	row *DeviceRow
}

// spread is time by group.
type spread map[*Group]int64

func (r *Report) imbalance(groups *grouping) []Imbalance {
	device := imbalanceOf(r.Device, (*DeviceRow).standing, groups, func(row *DeviceRow) Imbalance {
		if row == nil {
			return Imbalance{Section: "device", Name: Everything}
		}
		return Imbalance{Section: "device", Name: row.Name, Shape: row.Shape, row: row}
	})
	return append(device, imbalanceOf(r.API, (*APIRow).standing, groups, func(row *APIRow) Imbalance {
		if row == nil {
			return Imbalance{Section: "api", Name: Everything}
		}
		return Imbalance{Section: "api", Name: row.Name}
	})...)
}

// imbalanceOf takes sorted rows. heading names the result for a row's family, or for all of them.
func imbalanceOf[Row any](rows []Row, standingOf func(*Row) standing, groups *grouping, heading func(*Row) Imbalance) []Imbalance {
	if len(rows) == 0 || standingOf(&rows[0]).group == nil {
		return nil
	}
	all := spread{}
	if groups.by == ByRank {
		for _, t := range groups.run.Traces {
			all[&groups.groups[groups.ofRank(t.Header.Rank)]] = 0
		}
	}
	for i := range rows {
		s := standingOf(&rows[i])
		all[s.group] += s.time
	}
	result := []Imbalance{all.describe(heading(nil), len(all))}
	for i := 0; i < len(rows); {
		first, family, times := &rows[i], standingOf(&rows[i]).family, spread{}
		for ; i < len(rows) && standingOf(&rows[i]).family == family; i++ {
			s := standingOf(&rows[i])
			times[s.group] += s.time
		}
		result = append(result, times.describe(heading(first), len(all)))
	}
	return result
}

func (s spread) describe(m Imbalance, groups int) Imbalance {
	present := slices.SortedFunc(maps.Keys(s), (*Group).compare)
	slowest, total := present[0], int64(0)
	m.Groups, m.MinNS = groups, s[slowest]
	for _, g := range present {
		if total, m.MinNS = total+s[g], min(m.MinNS, s[g]); s[g] > s[slowest] {
			slowest = g
		}
	}
	if len(present) < groups {
		m.MinNS = 0
	}
	m.MeanNS, m.MaxNS, m.Slowest, m.SlowestRank = total/int64(groups), s[slowest], slowest.Label, slowest.Rank
	return m
}
