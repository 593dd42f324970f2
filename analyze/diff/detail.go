package diff

import (
	"ptitrace/analyze"
	"ptitrace/analyze/hist"
	"ptitrace/analyze/report"
	"ptitrace/analyze/sample"
	"ptitrace/format"
)

// detail is what a comparison needs of a device row, beyond its report. A run can have
// 100,000 of them, so the usual command touches little: one kernel, and the shape that it had before.
type detail struct {
	// first is the earliest launch of kernel, which is the one that was seen
	// last. A row has a kernel for each process and build; others has the rest.
	kernel uint32
	first  launch
	// shape is that of the last command, if there has been one. earlier is nil while all had it.
	shape    shape
	hasShape bool

	// waits are the times from QUEUED to START.
	waits     hist.Histogram
	waitTotal sample.Estimator

	others  map[uint32]launch
	earlier *shapes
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

func (s *shapes) add(v *shape) {
	s.global.add(v.global)
	s.local.add(v.local)
	s.simd.add(scalar(v.simd))
	s.direction.add(scalar(v.direction))
}

// shapes returns all that the commands had.
func (d *detail) shapes() *shapes {
	if d.earlier == nil {
		d.earlier = new(shapes)
	}
	if d.hasShape {
		d.earlier.add(&d.shape)
	}
	return d.earlier
}

// Add implements report.Detail.
func (d *detail) Add(b *analyze.Commands, i int) {
	wait, this := b.Start[i]-b.Queued[i], launch{b.Enqueue[i], -1}
	if d.waitTotal.Add(b.Timing[i], b.Flags[i], wait); b.Timing[i] == analyze.Timed {
		d.waits.Add(wait)
		this.ns = b.End[i] - b.Start[i]
	}
	if kernel := b.Kernel[i]; kernel != 0 && (kernel != d.kernel || this.enqueue < d.first.enqueue) {
		d.offer(kernel, this)
	}
	g, l, s := &b.Global, &b.Local, &d.shape
	if !d.hasShape || s.simd != b.SIMD[i] || s.direction != b.Direction[i] ||
		s.global[0] != g[0][i] || s.global[1] != g[1][i] || s.global[2] != g[2][i] ||
		s.local[0] != l[0][i] || s.local[1] != l[1][i] || s.local[2] != l[2][i] {
		d.see(shape{extent{g[0][i], g[1][i], g[2][i]}, extent{l[0][i], l[1][i], l[2][i]}, b.SIMD[i], b.Direction[i]})
	}
}

func (d *detail) see(s shape) {
	if d.hasShape && s != d.shape {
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
	d.waits.Merge(&other.waits)
	d.waitTotal.Merge(&other.waitTotal)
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
