package report

import (
	"cmp"
	"slices"
)

// family is what the rows that Options.By splits have in common.
type family struct {
	name      string
	operation uint32
	shape     Shape
}

func (r *APIRow) family() family { return family{name: r.Name} }

func (r *DeviceRow) family() family {
	f := family{name: r.Name, operation: r.Operation}
	if r.Shape != nil {
		f.shape = *r.Shape
	}
	return f
}

// standing is where a row sorts. The rest of its key only makes the order certain.
type standing struct {
	family          family
	time, calls     int64
	backend, device string
	group           *Group
}

func (r *APIRow) standing() standing {
	return standing{r.family(), r.TotalNS, r.Calls, r.Backend, "", r.Group}
}

func (r *DeviceRow) standing() standing {
	return standing{r.family(), r.Time().TotalNS, r.Calls, r.Backend, r.Device, r.Group}
}

func (r *Report) sort() {
	r.API = sorted(r.API, (*APIRow).standing)
	r.Device = sorted(r.Device, (*DeviceRow).standing)
}

func sorted[Row any](rows []Row, standingOf func(*Row) standing) []Row {
	// A family's time orders it among the others, if its rows are split into groups.
	families := map[family]int64{}
	for i := range rows {
		if s := standingOf(&rows[i]); s.group != nil {
			families[s.family] += s.time
		}
	}
	type place struct {
		time int64
		row  *Row
	}
	places := make([]place, len(rows))
	for i := range rows {
		s := standingOf(&rows[i])
		if places[i] = (place{s.time, &rows[i]}); s.group != nil {
			places[i].time = families[s.family]
		}
	}
	slices.SortFunc(places, func(x, y place) int {
		if x.time != y.time {
			return cmp.Compare(y.time, x.time)
		}
		a, b := standingOf(x.row), standingOf(y.row)
		return cmp.Or(a.family.compare(&b.family), cmp.Compare(b.time, a.time), cmp.Compare(b.calls, a.calls),
			cmp.Compare(a.backend, b.backend), cmp.Compare(a.device, b.device), a.group.compare(b.group))
	})
	result := make([]Row, len(rows))
	for i, p := range places {
		result[i] = *p.row
	}
	return result
}

func (f *family) compare(g *family) int {
	return cmp.Or(cmp.Compare(f.name, g.name), cmp.Compare(f.operation, g.operation),
		slices.Compare(f.shape.Global[:], g.shape.Global[:]), slices.Compare(f.shape.Local[:], g.shape.Local[:]),
		cmp.Compare(f.shape.SIMD, g.shape.SIMD), cmp.Compare(f.shape.Size, g.shape.Size), cmp.Compare(f.shape.Direction, g.shape.Direction))
}
