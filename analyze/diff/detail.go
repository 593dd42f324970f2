package diff

import (
	"ptitrace/analyze"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/report"
	"ptitrace/analyze/sample"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// detail is what a comparison needs of a device row, beyond its report. A run can have
// 100,000 of them, so the usual command touches little: one kernel, and the shape that it had before.
type detail struct {
	// waits are the times from QUEUED to START. sampled is nil unless the run is.
	waits   hist.Histogram
	sampled *sample.Estimator

	// first is the earliest launch of kernel, which is the one that was seen
	// last. A row has a kernel for each process and build; others has the rest.
	first  launch
	kernel uint32
	// cold is set if the details do not fit in the cache. touched only keeps the compiler from dropping the loads that warm it.
	cold    bool
	touched uint16
	// shape is that of the last command, if there has been one. earlier is nil while all had it.
	hasShape bool
	shape    shape

	others  map[uint32]launch
	earlier *shapes
}

// newDetails returns what makes a run's details.
func newDetails(run *analyze.Run) func() report.Detail {
	sampled := run.Sampled()
	return func() report.Detail {
		d := &detail{cold: len(run.Kernels) >= manyKernels}
		if sampled {
			d.sampled = new(sample.Estimator)
		}
		return d
	}
}

func (d *detail) waitTotal() sample.Estimate {
	if d.sampled != nil {
		return d.sampled.Total()
	}
	return sample.Estimate{TotalNS: d.waits.Sum}
}

// launch has an ns of -1 if it is untimed.
type launch struct{ enqueue, ns int64 }

type shape struct {
	global, local extent
	simd          uint32
	direction     format.Direction
}

type shapes struct {
	global, local   tally[extent]
	simd, direction tally[scalar]
}

// addOthers adds those parts of a shape that another, if there is one, does not share.
func (s *shapes) addOthers(v, other *shape) {
	if other == nil || v.global != other.global {
		s.global.add(v.global)
	}
	if other == nil || v.local != other.local {
		s.local.add(v.local)
	}
	if other == nil || v.simd != other.simd {
		s.simd.add(scalar(v.simd))
	}
	if other == nil || v.direction != other.direction {
		s.direction.add(scalar(v.direction))
	}
}

// shapes returns all that the commands had.
func (d *detail) shapes() *shapes {
	if d.earlier == nil {
		d.earlier = new(shapes)
	}
	d.earlier.addOthers(&d.shape, nil)
	return d.earlier
}

// AddToEach implements report.Detail. It works in short loops, in which the processor overlaps cache misses.
func (d *detail) AddToEach(details []report.Detail, b *scan.Commands, from int) {
	n := len(details)
	if d.cold {
		var touched uint16
		for _, of := range details {
			d := of.(*detail)
			touched += uint16(d.waits.Count) + uint16(d.kernel) + uint16(d.shape.simd)
		}
		for i, of := range details {
			touched += of.(*detail).waits.Touch(b.Start[from+i] - b.Queued[from+i])
		}
		d.touched = touched
	}
	g0, g1, g2, simd := b.Global[0][from:][:n], b.Global[1][from:][:n], b.Global[2][from:][:n], b.SIMD[from:][:n]
	l0, l1, l2, directions := b.Local[0][from:][:n], b.Local[1][from:][:n], b.Local[2][from:][:n], b.Direction[from:][:n]
	for i, of := range details {
		d := of.(*detail)
		s := &d.shape
		if (s.global[0]^g0[i])|(s.global[1]^g1[i])|(s.global[2]^g2[i])|(s.local[0]^l0[i])|(s.local[1]^l1[i])|(s.local[2]^l2[i]) != 0 ||
			s.simd != simd[i] || s.direction != directions[i] || !d.hasShape {
			d.see(shape{extent{g0[i], g1[i], g2[i]}, extent{l0[i], l1[i], l2[i]}, simd[i], directions[i]})
		}
	}
	kernels, enqueues := b.Kernel[from:][:n], b.Enqueue[from:][:n]
	queued, starts, timings := b.Queued[from:][:n], b.Start[from:][:n], b.Timing[from:][:n]
	for i, of := range details {
		d := of.(*detail)
		if kernels[i] != 0 && (kernels[i] != d.kernel || enqueues[i] < d.first.enqueue) {
			this := launch{enqueues[i], -1}
			if timings[i] == scan.Timed {
				this.ns = b.End[from+i] - starts[i]
			}
			d.offer(kernels[i], this)
		}
	}
	for i, of := range details {
		d, wait := of.(*detail), starts[i]-queued[i]
		if timings[i] == scan.Timed {
			d.waits.Add(wait)
		}
		if d.sampled != nil {
			d.sampled.Add(timings[i], b.Flags[from+i], wait)
		}
	}
}

func (d *detail) see(s shape) {
	switch {
	case d.earlier != nil:
		d.earlier.addOthers(&d.shape, &s)
	case d.hasShape && s != d.shape:
		d.shapes()
	}
	d.shape, d.hasShape = s, true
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
	if d.waits.Merge(&other.waits); d.sampled != nil {
		d.sampled.Merge(other.sampled)
	}
	for kernel, l := range other.firsts {
		d.offer(kernel, l)
	}
	if d.see(other.shape); other.earlier != nil {
		ours := d.shapes()
		ours.global.merge(&other.earlier.global)
		ours.local.merge(&other.earlier.local)
		ours.simd.merge(&other.earlier.simd)
		ours.direction.merge(&other.earlier.direction)
	}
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
