package diff

import (
	"math"
	"slices"

	"ptitrace/analyze/hist"
	"ptitrace/analyze/sample"
)

// cell is what one run has for one row. It is all zeros if the run has none of it.
type cell struct {
	calls, errors, bytes int64
	// time is what is compared, and total also holds the first launches.
	time  sample.Estimate
	total int64
	// timed counts the calls that the percentiles cover.
	timed, p25, p50, p75, p99 int64
	// missing is about how much time the untimed calls took.
	missing int64
	// blind is set if none of the calls is timed.
	blind, estimated bool
	queued, submit   int64
}

// series is a row's cells: by side, and then by run.
type series [2][]cell

func (c *comparison) newSeries() series {
	cells := make([]cell, len(c.profiles))
	return series{cells[:c.RunsA], cells[c.RunsA:]}
}

func (e *entry) cell(time sample.Estimate, times *hist.Histogram) cell {
	var p [4]int64
	times.Quantiles(p[:], 0.25, 0.5, 0.75, 0.99)
	return cell{
		calls: e.count, time: time, total: time.TotalNS, timed: times.Count,
		p25: p[0], p50: p[1], p75: p[2], p99: p[3],
		missing: e.untimed * times.Mean(), blind: times.Count == 0, estimated: e.skipped > 0,
	}
}

func (c *comparison) makeRows() {
	run, device, api := c.addRow(Total, RunTime, nil), c.newSeries(), c.newSeries()
	for _, p := range c.profiles {
		time := p.run.Duration()
		run.cells[p.side][p.repeat] = cell{calls: 1, time: sample.Estimate{TotalNS: time}, total: time}
	}
	if !slices.ContainsFunc(c.profiles, (*profile).hostOnly) {
		groups := match(c.profiles, func(p *profile) []entry { return p.commands })
		for i := range groups {
			c.addCommands(&groups[i], device)
		}
		if len(groups) > 0 {
			c.addRow(Total, DeviceTime, nil).cells = device
		}
	}
	groups := match(c.profiles, func(p *profile) []entry { return p.calls })
	for i := range groups {
		c.addWhole(API, &groups[i], api)
	}
	if len(groups) > 0 {
		c.addRow(Total, APITime, nil).cells = api
	}
	for _, row := range c.Rows {
		row.summarise()
	}
}

func (c *comparison) addRow(section Section, name string, g *group) *Row {
	row := &Row{Section: section, Name: name, Causes: []string{}, cells: c.newSeries(), group: g}
	if g != nil {
		row.Kind, row.Variant = g.last().kind, g.variant
	}
	c.Rows = append(c.Rows, row)
	return row
}

// addWhole makes the row of all of a group's time, and adds that to its section's total.
func (c *comparison) addWhole(section Section, g *group, total series) {
	row := c.addRow(section, g.last().name, g)
	// What no run has timed, such as markers on some drivers, is equally absent from every total.
	timedSomewhere := slices.ContainsFunc(g.entries, func(e *entry) bool { return e.times.Count > 0 })
	for _, e := range g.entries {
		own, sum := &row.cells[e.side][e.repeat], &total[e.side][e.repeat]
		*own = e.cell(e.time, e.times)
		own.errors, own.bytes = e.errors, e.bytes
		sum.calls, sum.errors, sum.bytes = sum.calls+own.calls, sum.errors+own.errors, sum.bytes+own.bytes
		sum.time, sum.total, sum.missing = sum.time.Plus(own.time), sum.total+own.total, sum.missing+own.missing
		if sum.estimated = sum.estimated || own.estimated; own.blind && timedSomewhere {
			sum.missing += g.longest()
		}
		own.time.TotalNS -= e.firstNS
	}
}

func (g *group) longest() (ns int64) {
	for _, e := range g.entries {
		ns = max(ns, e.time.TotalNS)
	}
	return ns
}

func (c *comparison) addCommands(g *group, total series) {
	if sides := g.sides(); len(sides[0]) > 0 && len(sides[1]) > 0 &&
		!slices.ContainsFunc(g.entries, func(e *entry) bool { return !e.hasSteadyState() }) {
		c.splitFirstLaunches(g)
	}
	c.addWhole(Device, g, total)
	submission := c.addRow(Submission, g.last().name, g)
	for _, e := range g.entries {
		own := &submission.cells[e.side][e.repeat]
		*own = e.cell(e.detail.waitTotal(), &e.detail.waits)
		own.queued, own.submit = e.queued, e.submit
		// The cells have all that is needed of the histograms, whose memory can go to the next rows.
		e.times, e.detail.waits = nil, hist.Histogram{}
	}
}

// splitFirstLaunches moves them out of a group's entries, into a row of their own.
func (c *comparison) splitFirstLaunches(g *group) {
	g.split = true
	row := c.addRow(FirstLaunch, g.last().name, g)
	for _, e := range g.entries {
		times := make([]int64, 0, 16)
		for _, l := range e.detail.firsts {
			if l.ns >= 0 {
				times, e.firstNS = append(times, l.ns), e.firstNS+l.ns
			}
		}
		slices.Sort(times)
		for _, ns := range times {
			e.times.Remove(ns)
		}
		n := int64(len(times))
		percentile := func(p int64) int64 { return times[(p*n+99)/100-1] }
		row.cells[e.side][e.repeat] = cell{
			calls: n, time: sample.Estimate{TotalNS: e.firstNS}, total: e.firstNS, timed: n,
			p25: percentile(25), p50: percentile(50), p75: percentile(75), p99: percentile(99),
		}
	}
}

// summarise fills the figures that stand for all of a side's runs.
func (r *Row) summarise() {
	r.A, r.StatsA = summarise(r.cells[0])
	r.B, r.StatsB = summarise(r.cells[1])
	if r.A != nil && r.B != nil && (*r.A > 0 || *r.B == 0) {
		r.Change = new(100 * r.effect() / float64(max(1, *r.A)))
	}
}

func summarise(cells []cell) (time *int64, s *Stats) {
	if !slices.ContainsFunc(cells, func(c cell) bool { return c.calls > 0 }) {
		return nil, nil
	}
	s = &Stats{
		Calls:     median(cells, func(c *cell) int64 { return c.calls }),
		Errors:    median(cells, func(c *cell) int64 { return c.errors }),
		Bytes:     median(cells, func(c *cell) int64 { return c.bytes }),
		TotalNS:   median(cells, func(c *cell) int64 { return c.total }),
		P50NS:     median(cells, cellMedian),
		P99NS:     median(cells, func(c *cell) int64 { return c.p99 }),
		QueuedNS:  median(cells, func(c *cell) int64 { return c.queued }),
		SubmitNS:  median(cells, func(c *cell) int64 { return c.submit }),
		Estimated: slices.ContainsFunc(cells, func(c cell) bool { return c.estimated }),
	}
	if s.Estimated {
		if bound := median(cells, cellError); bound != unbounded {
			s.ErrorNS = &bound
		}
	}
	if slices.ContainsFunc(cells, func(c cell) bool { return c.blind }) {
		return nil, s
	}
	return new(median(cells, cellTime)), s
}

// unbounded sorts after every real error, and can still be added to one.
const unbounded = math.MaxInt64 / 4

func cellTime(c *cell) int64   { return c.time.TotalNS }
func cellLower(c *cell) int64  { return c.p25 }
func cellUpper(c *cell) int64  { return c.p75 }
func cellMedian(c *cell) int64 { return c.p50 }

func cellError(c *cell) int64 {
	if c.time.ErrorNS == sample.Unbounded {
		return unbounded
	}
	return c.time.ErrorNS
}

func median(cells []cell, of func(*cell) int64) int64 {
	if len(cells) == 1 {
		return of(&cells[0])
	}
	values := make([]int64, 0, 16)
	for i := range cells {
		values = append(values, of(&cells[i]))
	}
	slices.Sort(values)
	low, high := values[(len(values)-1)/2], values[len(values)/2]
	return low + (high-low)/2
}

// span returns the least and the greatest of a figure over a side's runs.
func span(cells []cell, of func(*cell) int64) (least, greatest int64) {
	least = math.MaxInt64
	for i := range cells {
		v := of(&cells[i])
		least, greatest = min(least, v), max(greatest, v)
	}
	return least, greatest
}

// apart reports whether all runs of one side have more of a figure than any of the other.
func (s series) apart(of func(*cell) int64) bool {
	leastA, greatestA := span(s[0], of)
	leastB, greatestB := span(s[1], of)
	return greatestA < leastB || greatestB < leastA
}
