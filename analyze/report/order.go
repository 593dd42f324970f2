package report

import (
	"cmp"
	"slices"
)

// subject is what a row measures: a function, or an operation in one shape.
// The rows into which Options.By splits a row all have the same subject.
type subject struct {
	name      string
	operation uint32
	shape     Shape
}

func (s *subject) compare(t *subject) int {
	return cmp.Or(
		cmp.Compare(s.name, t.name), cmp.Compare(s.operation, t.operation),
		slices.Compare(s.shape.Global[:], t.shape.Global[:]), slices.Compare(s.shape.Local[:], t.shape.Local[:]),
		cmp.Compare(s.shape.SIMD, t.shape.SIMD), cmp.Compare(s.shape.Size, t.shape.Size),
		cmp.Compare(s.shape.Direction, t.shape.Direction))
}

// sortKey is what rows of either kind are ordered by. All but the time only break ties.
type sortKey struct {
	subject         subject
	time, calls     int64
	backend, device string
	group           *Group
}

func (r *APIRow) sortKey() sortKey {
	return sortKey{subject{name: r.Name}, r.TotalNS, r.Calls, r.Backend, "", r.Group}
}

func (r *DeviceRow) sortKey() sortKey {
	s := subject{name: r.Name, operation: r.Operation}
	if r.Shape != nil {
		s.shape = *r.Shape
	}
	return sortKey{s, r.Time().TotalNS, r.Calls, r.Backend, r.Device, r.Group}
}

// sortRows puts the greatest time first. Rows that are split into groups go by the time of their whole subject.
func sortRows[Row any](rows []Row, keyOf func(*Row) sortKey) {
	subjectTimes := map[subject]int64{}
	for i := range rows {
		if key := keyOf(&rows[i]); key.group != nil {
			subjectTimes[key.subject] += key.time
		}
	}
	type keyed struct {
		sortKey
		leadingTime int64
		row         Row
	}
	order := make([]*keyed, len(rows))
	for i, row := range rows {
		key := keyOf(&rows[i])
		order[i] = &keyed{key, max(key.time, subjectTimes[key.subject]), row}
	}
	slices.SortFunc(order, func(a, b *keyed) int {
		if a.leadingTime != b.leadingTime {
			return cmp.Compare(b.leadingTime, a.leadingTime)
		}
		return cmp.Or(a.subject.compare(&b.subject), cmp.Compare(b.time, a.time), cmp.Compare(b.calls, a.calls),
			cmp.Compare(a.backend, b.backend), cmp.Compare(a.device, b.device), a.group.compare(b.group))
	})
	for i, sorted := range order {
		rows[i] = sorted.row
	}
}
