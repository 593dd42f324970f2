package report

import (
	"sync"

	"ptitrace/analyze"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/sample"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// commandSums sums commands by group, model of device, operation and shape.
type commandSums struct {
	run                          *analyze.Run
	verbose, sampled, histograms bool
	groups                       *grouping
	models                       []uint32
	newDetail                    func() Detail

	mu   sync.Mutex
	sums map[commandKey]*commandSum
	// last is, by operation, the sum that was used last, which spares most rows the map.
	last    []*commandSum
	shapes  map[Shape]*Shape
	details []Detail
	// made lists the sums in the order in which they lie in memory.
	made []*commandSum
	// backlog is set if rows may be put off.
	backlog *backlog
	// touched only keeps the compiler from dropping the loads that warm the cache.
	touched uint16
}

type commandKey struct {
	group, model, operation uint32
	shape                   *Shape // one pointer for each shape
}

type commandSum struct {
	key                   commandKey
	times                 hist.Histogram
	queued, submit, bytes int64
	// rare is nil until a command is untimed, sampled or captured.
	rare   *rareSum
	detail Detail
}

type rareSum struct {
	untimed                scan.Untimed
	captured, untimedBytes int64
	estimator              sample.Estimator
}

// deviceModels returns, for each device, the first of the same backend and name.
func deviceModels(run *analyze.Run) []uint32 {
	type model struct {
		backend format.Backend
		name    string
	}
	first, models := map[model]uint32{}, make([]uint32, len(run.Devices))
	for i, d := range run.Devices {
		if _, known := first[model{d.Backend, d.Name}]; !known {
			first[model{d.Backend, d.Name}] = uint32(i)
		}
		models[i] = first[model{d.Backend, d.Name}]
	}
	return models
}

func newCommandSums(run *analyze.Run, opt Options, groups *grouping, models []uint32) *commandSums {
	s := &commandSums{
		run: run, verbose: opt.Verbose, histograms: opt.Histograms, newDetail: opt.NewDetail, groups: groups, models: models,
		sampled: run.Sampled(),
		sums:    make(map[commandKey]*commandSum, len(run.Operations)), last: make([]*commandSum, len(run.Operations)), shapes: map[Shape]*Shape{},
	}
	if len(run.Operations) >= manyOperations && opt.By == Whole && !s.verbose && !s.sampled && s.newDetail == nil {
		s.backlog = new(backlog)
	}
	return s
}

// add takes a block of rows at a time through short loops. With many kernels each
// row misses the cache twice, and a short loop lets the processor overlap the misses.
func (s *commandSums) add(b *scan.Commands) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backlog != nil {
		s.putOff(b)
		return
	}
	var block [256]*commandSum
	for from := 0; from < b.Len(); {
		group, end := s.groups.ofCommands(b, from)
		for from < end {
			sums := block[:min(len(block), end-from)]
			s.find(sums, group, b, from)
			s.addTo(sums, b, from)
			from += len(sums)
		}
	}
}

// find gives the sum for each row from this one on.
func (s *commandSums) find(sums []*commandSum, group uint32, b *scan.Commands, from int) {
	devices, operations, last, models := b.Device[from:][:len(sums)], b.Operation[from:][:len(sums)], s.last, s.models
	for i, operation := range operations {
		sum, model := last[operation], models[devices[i]]
		var shape *Shape
		if s.verbose {
			shape = s.shapeOf(b, from+i, sum)
		}
		if sum == nil || sum.key.group != group || sum.key.model != model || sum.key.shape != shape {
			sum = s.sum(commandKey{group, model, operation, shape})
			last[operation] = sum
		}
		sums[i] = sum
	}
}

func (s *commandSums) addTo(sums []*commandSum, b *scan.Commands, from int) {
	n := len(sums)
	queued, submit, start, end := b.Queued[from:][:n], b.Submit[from:][:n], b.Start[from:][:n], b.End[from:][:n]
	bytes, timings, flags := b.Bytes[from:][:n], b.Timing[from:][:n], b.Flags[from:][:n]
	// An untimed command's stamps are 0, so it adds nothing to the intervals.
	for i, sum := range sums {
		sum.queued, sum.submit, sum.bytes = sum.queued+submit[i]-queued[i], sum.submit+start[i]-submit[i], sum.bytes+bytes[i]
	}
	if len(s.sums) >= manyOperations {
		for i, sum := range sums {
			s.touched += sum.times.Touch(end[i] - start[i])
		}
	}
	for i, sum := range sums {
		if timings[i] == scan.Timed {
			sum.times.Add(end[i] - start[i])
		}
		if s.sampled || timings[i] != scan.Timed || flags[i]&format.Captured != 0 {
			sum.addRare(timings[i], flags[i], end[i]-start[i], bytes[i])
		}
	}
	if s.newDetail != nil {
		s.details = s.details[:0]
		for _, sum := range sums {
			s.details = append(s.details, sum.detail)
		}
		s.details[0].AddToEach(s.details, b, from)
	}
}

// directions spares each row the joining of a string.
var directions = func() (names [256]string) {
	for d := range names {
		names[d] = format.Direction(d).String()
	}
	return names
}()

// ShapeOf returns the shape of row i of a batch that has Shapes and Sizes.
func ShapeOf(b *scan.Commands, i int) Shape {
	return Shape{
		b.SIMD[i], [3]int64{b.Global[0][i], b.Global[1][i], b.Global[2][i]},
		[3]int64{b.Local[0][i], b.Local[1][i], b.Local[2][i]}, b.Bytes[i], directions[b.Direction[i]],
	}
}

func (s *commandSums) shapeOf(b *scan.Commands, i int, last *commandSum) *Shape {
	shape := ShapeOf(b, i)
	if last != nil && *last.key.shape == shape {
		return last.key.shape
	}
	return s.intern(shape)
}

func (s *commandSums) intern(shape Shape) *Shape {
	known := s.shapes[shape]
	if known == nil {
		known = new(shape)
		s.shapes[shape] = known
	}
	return known
}

func (s *commandSums) sum(key commandKey) *commandSum {
	sum := s.sums[key]
	if sum == nil {
		if sum = (&commandSum{key: key}); s.newDetail != nil {
			sum.detail = s.newDetail()
		}
		s.sums[key], s.made = sum, append(s.made, sum)
	}
	return sum
}

func (s *commandSum) addRare(timing scan.Timing, flags format.CommandFlags, ns, bytes int64) {
	if s.rare == nil {
		s.rare = new(rareSum)
	}
	if timing != scan.Timed {
		s.rare.untimed[timing]++
		s.rare.untimedBytes += bytes
	} else if flags&format.Captured != 0 {
		s.rare.captured++
	}
	s.rare.estimator.Add(timing, flags, ns)
}

func (s *commandSums) merge(other *commandSums) {
	for key, theirs := range other.sums {
		if key.shape != nil {
			key.shape = s.intern(*key.shape)
		}
		ours := s.sum(key)
		ours.times.Merge(&theirs.times)
		ours.queued, ours.submit = ours.queued+theirs.queued, ours.submit+theirs.submit
		ours.bytes += theirs.bytes
		if ours.detail != nil {
			ours.detail.Merge(theirs.detail)
		}
		if ours.rare == nil {
			ours.rare = theirs.rare
		} else if theirs.rare != nil {
			ours.rare.untimed.Merge(&theirs.rare.untimed)
			ours.rare.captured += theirs.rare.captured
			ours.rare.untimedBytes += theirs.rare.untimedBytes
			ours.rare.estimator.Merge(&theirs.rare.estimator)
		}
	}
}

// rows uses the sums up, so that their memory can go to the rows.
func (s *commandSums) rows() []DeviceRow {
	if s.backlog != nil {
		for i := range s.backlog.ranges {
			s.catchUp(&s.backlog.ranges[i])
		}
	}
	rows := make([]DeviceRow, 0, len(s.made))
	for _, sum := range s.made {
		key := &sum.key
		op, device := &s.run.Operations[key.operation], &s.run.Devices[key.model]
		row := DeviceRow{
			Backend: device.Backend.String(), Device: device.Name, Name: op.Name, Kind: op.Kind,
			Operation: key.operation, Program: op.Program, Options: op.Options,
			Group: s.groups.group(key.group, true), Shape: key.shape,
			Calls: sum.times.Count, Timed: sum.times.Count, Stats: statsOf(&sum.times),
			QueuedNS: sum.queued, SubmitNS: sum.submit, Bytes: sum.bytes,
		}
		timedBytes := sum.bytes
		if rare := sum.rare; rare != nil {
			timedBytes -= rare.untimedBytes
			if row.Captured = rare.captured; rare.untimed.Total() > 0 {
				row.Calls, row.Untimed = row.Calls+rare.untimed.Total(), &rare.untimed
			}
			if s.sampled {
				row.Estimate = estimateOf(rare.estimator.Total())
			}
		}
		if sum.detail != nil || s.histograms {
			row.Times, row.Detail = new(sum.times), sum.detail
		}
		if row.TotalNS > 0 {
			row.BytesPerSecond = int64(min(float64(timedBytes)/float64(row.TotalNS)*1e9, 1<<62))
		}
		rows, sum.times = append(rows, row), hist.Histogram{}
	}
	return rows
}
