package diff

import (
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/failures"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/report"
	"ptitrace/analyze/sample"
	"ptitrace/format"
)

// profile is what has been read of one run.
type profile struct {
	run *analyze.Run
	// side is 0 for A and 1 for B, and repeat the run's place there.
	side, repeat int

	calls, commands []entry
	// drivers is by the name of the device.
	drivers map[string]string
	// arguments is by operation. It is nil until they are read.
	arguments []arguments
	// failures is nil until a row has new errors.
	failures []failures.Group
	// gaps is set if collection was off for a while, so that some arguments are unknown.
	gaps bool
}

// entry is one row of one run's report, or several that were merged.
type entry struct {
	*profile
	name, kind string
	identity
	count, errors, bytes int64
	// untimed counts those that have no time and that no sample stands for.
	untimed, skipped, captured int64
	time                       sample.Estimate
	times                      *hist.Histogram

	// The rest is for commands.
	queued, submit int64
	operations     []uint32
	devices        []string
	detail         *detail
}

// identity tells the commands of one name apart.
type identity struct {
	device, program, options string
	shape                    *report.Shape
}

func (p *profile) read(verbose bool) error {
	r, err := report.Build(p.run, report.Options{Verbose: verbose, NewDetail: func() report.Detail { return new(detail) }})
	if err != nil {
		return err
	}
	p.readDrivers()
	p.calls, p.commands = make([]entry, len(r.API)), make([]entry, len(r.Device))
	for i, row := range r.API {
		p.calls[i] = entry{
			profile: p, name: row.Name, count: row.Calls, errors: row.Errors, untimed: row.Unreturned,
			time: sample.Estimate{TotalNS: row.TotalNS}, times: row.Times,
		}
	}
	for i := range r.Device {
		row, e := &r.Device[i], &p.commands[i]
		*e = entry{
			profile: p, name: row.Name, kind: row.Kind, identity: identity{row.Device, row.Program, row.Options, row.Shape},
			count: row.Calls, bytes: row.Bytes, captured: row.Captured, time: row.Time(), times: row.Times,
			queued: row.QueuedNS, submit: row.SubmitNS,
			operations: []uint32{row.Operation}, devices: []string{row.Device}, detail: row.Detail.(*detail),
		}
		if u := row.Untimed; u != nil {
			e.errors, e.skipped, e.untimed = u[analyze.Failed], u[analyze.NotSampled], u.Total()-u[analyze.NotSampled]
		}
	}
	return nil
}

func (p *profile) hostOnly() bool {
	return slices.ContainsFunc(p.run.Traces, func(t *analyze.Trace) bool { return t.Header.HostOnly })
}

// merge takes in another entry of the same run.
func (e *entry) merge(other *entry) {
	e.count, e.errors, e.bytes = e.count+other.count, e.errors+other.errors, e.bytes+other.bytes
	e.untimed, e.skipped, e.captured = e.untimed+other.untimed, e.skipped+other.skipped, e.captured+other.captured
	e.time, e.queued, e.submit = e.time.Plus(other.time), e.queued+other.queued, e.submit+other.submit
	e.times.Merge(other.times)
	if e.detail != nil {
		e.operations, e.devices = append(e.operations, other.operations...), append(e.devices, other.devices...)
		e.detail.Merge(other.detail)
	}
}

// detail is what a comparison needs of a device row, beyond its report.
type detail struct {
	// waits are the times from QUEUED to START.
	waits     hist.Histogram
	waitTotal sample.Estimator

	// first is the earliest launch of kernel, which is the one that was seen
	// last. A row has a kernel for each process and build; others has the rest.
	kernel uint32
	first  launch
	others map[uint32]launch

	simd, direction tally[scalar]
	global, local   tally[extent]
}

// launch has an ns of -1 if it is untimed.
type launch struct{ enqueue, ns int64 }

// Add implements report.Detail.
func (d *detail) Add(b *analyze.Commands, i int) {
	wait, this := b.Start[i]-b.Queued[i], launch{b.Enqueue[i], -1}
	if d.waitTotal.Add(b.Timing[i], b.Flags[i], wait); b.Timing[i] == analyze.Timed {
		d.waits.Add(wait)
		this.ns = b.End[i] - b.Start[i]
	}
	kernel := b.Kernel[i]
	if kernel == 0 {
		if direction := scalar(b.Direction[i]); !d.direction.isOnly(direction) {
			d.direction.add(direction)
		}
		return
	}
	if kernel != d.kernel || this.enqueue < d.first.enqueue {
		d.offer(kernel, this)
	}
	if simd := scalar(b.SIMD[i]); !d.simd.isOnly(simd) {
		d.simd.add(simd)
	}
	if global := (extent{b.Global[0][i], b.Global[1][i], b.Global[2][i]}); !d.global.isOnly(global) {
		d.global.add(global)
	}
	if local := (extent{b.Local[0][i], b.Local[1][i], b.Local[2][i]}); !d.local.isOnly(local) {
		d.local.add(local)
	}
}

// offer keeps a launch if it is its kernel's earliest so far.
func (d *detail) offer(kernel uint32, l launch) {
	known := kernel == d.kernel
	if !known && d.kernel != 0 {
		if d.others == nil {
			d.others = map[uint32]launch{}
		}
		d.others[d.kernel] = d.first
		d.first, known = d.others[kernel]
		delete(d.others, kernel)
	}
	if d.kernel = kernel; !known || l.enqueue < d.first.enqueue {
		d.first = l
	}
}

// firsts yields the first launch of each kernel.
func (d *detail) firsts(yield func(uint32, launch) bool) {
	if d.kernel == 0 || !yield(d.kernel, d.first) {
		return
	}
	for kernel, l := range d.others {
		if !yield(kernel, l) {
			return
		}
	}
}

// Merge implements report.Detail.
func (d *detail) Merge(with report.Detail) {
	other := with.(*detail)
	d.waits.Merge(&other.waits)
	d.waitTotal.Merge(&other.waitTotal)
	for kernel, l := range other.firsts {
		d.offer(kernel, l)
	}
	d.simd.merge(&other.simd)
	d.direction.merge(&other.direction)
	d.global.merge(&other.global)
	d.local.merge(&other.local)
}

// hasSteadyState reports whether a kernel has timed launches both first and later.
func (e *entry) hasSteadyState() bool {
	var timed int64
	for _, l := range e.detail.firsts {
		if l.ns >= 0 {
			timed++
		}
	}
	return e.kind == format.KernelCommand && timed > 0 && timed < e.times.Count
}
