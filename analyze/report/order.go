package report

import (
	"cmp"
	"slices"

	"ptitrace/analyze/scan"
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
	sortRows(r.API, (*APIRow).standing)
	sortRows(r.Device, (*DeviceRow).standing)
}

func sortRows[Row any](rows []Row, standingOf func(*Row) standing) {
	// A family's time orders it among the others, if its rows are split into groups.
	keys, families := make([]int64, len(rows)), map[family]int64{}
	for i := range rows {
		s := standingOf(&rows[i])
		if keys[i] = -s.time; s.group != nil {
			families[s.family] -= s.time
		}
	}
	if len(families) > 0 {
		for i := range rows {
			keys[i] = families[standingOf(&rows[i]).family]
		}
	}
	order := new(scan.Sorter).Order(keys)
	scan.BreakTies(order, keys, func(x, y int32) int {
		a, b := standingOf(&rows[x]), standingOf(&rows[y])
		return cmp.Or(a.family.compare(&b.family), cmp.Compare(b.time, a.time), cmp.Compare(b.calls, a.calls),
			cmp.Compare(a.backend, b.backend), cmp.Compare(a.device, b.device), a.group.compare(b.group))
	})
	permute(rows, order)
}

// permute moves each row order[i] to i, without a second copy of the rows. It uses order up.
func permute[Row any](rows []Row, order []int32) {
	for start := range order {
		first, at := rows[start], start
		for int(order[at]) != start && int(order[at]) != at {
			from := int(order[at])
			rows[at], order[at], at = rows[from], int32(at), from
		}
		rows[at], order[at] = first, int32(at)
	}
}

func (f *family) compare(g *family) int {
	return cmp.Or(cmp.Compare(f.name, g.name), cmp.Compare(f.operation, g.operation),
		slices.Compare(f.shape.Global[:], g.shape.Global[:]), slices.Compare(f.shape.Local[:], g.shape.Local[:]),
		cmp.Compare(f.shape.SIMD, g.shape.SIMD), cmp.Compare(f.shape.Size, g.shape.Size), cmp.Compare(f.shape.Direction, g.shape.Direction))
}
