package explain

import (
	"fmt"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/table"
	"ptitrace/format"
)

// uploads follows what is made, written and given to kernels. That takes every
// argument of every call, in order, so it is a reading of its own: made only
// if uploads took time worth saving, and of a long run only for the opening.
type uploads struct {
	*pass
	heaps      map[uint32]*heap
	signatures signatures
	// made is, by thread, what its latest call said of the memory that it made.
	made map[uint32]made
	// filled remembers when the device last filled the host's memory at an address.
	filled [1 << filledBits]struct {
		host uint64
		at   int64
	}
	sums map[uint16]*uploadSums
}

const filledBits = 10

type made struct {
	function      uint16
	flags, parent uint64
}

// uploadSums is the commands of one function, by the number of bits in their size.
type uploadSums struct {
	bytes, repeatedBytes [64]int64
	repeats              int64
	largest              upload
}

// The search reads leastSearched calls of the window, or one in searchedShare of the run's if that is more.
const leastSearched, searchedShare = 1_000_000, 100

func (u *uploads) read() error {
	q := analyze.Query{
		Calls:   analyze.Arguments | analyze.Threads | analyze.Kernels | analyze.Statuses,
		Objects: analyze.All, Marks: analyze.All,
		Filter: &analyze.Filter{Until: u.run.Filter.Until, Processes: u.run.Filter.Processes},
	}
	left := max(leastSearched, u.run.Rows(format.KindCalls)/searchedShare)
	return u.run.Ordered(q, func(batch analyze.Batch, from, to int) error {
		for i := from; i < to; i++ {
			switch b := batch.(type) {
			case *analyze.Calls:
				if u.counts(b.Start[i]) {
					left--
				}
				if left < 0 {
					u.uploadsUntil = b.Start[i]
					return analyze.ErrStop
				}
				if !format.IsError(b.Status[i]) {
					u.call(b, i)
				}
			case *analyze.Objects:
				u.object(b, i)
			case *analyze.Marks:
				if b.Kind[i] == format.CollectionOff {
					u.heapOf(b.Thread[i]).obscure()
				}
			}
		}
		return nil
	})
}

func (h *heap) obscure() { h.obscured, h.epoch = true, h.epoch+1 }

func (u *uploads) heapOf(thread uint32) *heap {
	id := u.run.Threads[thread].Process
	h := u.heaps[id]
	if h == nil {
		t := u.run.Processes[id].Trace
		h = &heap{objects: map[uint64]*buffer{}, kernels: map[uint64]*arguments{}, obscured: t == nil || t.Header.Redacted}
		u.heaps[id] = h
	}
	return h
}

func (u *uploads) object(b *analyze.Objects, i int) {
	const memReadOnly = 1 << 2 // CL_MEM_READ_ONLY
	if !isMemory(b.Type[i]) {
		return
	}
	h, call := u.heapOf(b.Thread[i]), u.made[b.Thread[i]]
	if delete(u.made, b.Thread[i]); b.Change[i] == format.Released {
		h.remove(b.Handle[i])
		return
	}
	if call.function != b.Function[i] {
		call = made{}
	}
	memory := &buffer{
		address: b.Handle[i], size: uint64(b.Size[i]), readOnly: call.flags&memReadOnly != 0,
		onHost: strings.Contains(u.run.Functions[b.Function[i]].Name, "Host"),
	}
	if memory.whole = memory; h.objects[call.parent] != nil {
		memory.whole = h.objects[call.parent].whole
	}
	h.add(memory, b.Type[i] == format.AllocationObject)
}

// mostArguments is over what any driver allows a kernel.
const mostArguments = 1 << 12

func (u *uploads) call(b *analyze.Calls, i int) {
	r, args, h := &u.roles[b.Function[i]], b.Args(i), u.heapOf(b.Thread[i])
	value := func(param int) uint64 {
		if param == none {
			return 0
		}
		return args.Values[param]
	}
	if r.obscures {
		h.obscure()
	}
	switch {
	case r.argument != none && value(1) < mostArguments:
		var memory *buffer
		eachHandle(args, r.argument, func(handle uint64) { memory = h.find(handle) })
		if memory != nil && (memory.readOnly || u.signatures.onlyReads(u.run, b.Kernel[i], int(value(1)))) {
			memory = nil
		}
		h.argumentsOf(value(0), b.Kernel[i]).bind(int(value(1)), memory)
	case r.launches != none:
		h.launch(value(r.launches), b.Kernel[i])
	case r.target != none:
		u.write(h, b.Function[i], upload{value(r.target), value(r.offset), value(r.size), value(r.host), b.Start[i], h.epoch})
	case r.downloads:
		u.fill(value(r.host), b.Start[i])
	case r.manages:
		u.made[b.Thread[i]] = made{b.Function[i], value(r.flags), value(r.parent)}
	}
}

func (u *uploads) fill(host uint64, at int64) {
	slot := &u.filled[slotOf(host, filledBits)]
	slot.host, slot.at = host, at
}

// write takes any command that writes memory. It is an upload if its source is the host's memory.
func (u *uploads) write(h *heap, function uint16, w upload) {
	if u.sums[function] == nil {
		u.sums[function] = new(uploadSums)
	}
	sums, class, target := u.sums[function], sizeClass(int64(w.size)), h.find(w.handle)
	if u.counts(w.at) {
		sums.bytes[class] += int64(w.size)
	}
	if target == nil || target.onHost {
		u.fill(w.handle, w.at)
		return
	}
	if source := h.find(w.host); w.host == 0 || source != nil && !source.onHost {
		target.whole.uploads = nil
		return
	}
	if w.handle, w.offset = target.address, w.offset+w.handle-target.address; target.readOnly {
		w.epoch = 0
	}
	changed := int64(-1)
	if slot := u.filled[slotOf(w.host, filledBits)]; slot.host == w.host {
		changed = slot.at
	}
	if target.whole.upload(w, changed) && u.counts(w.at) {
		sums.repeats, sums.repeatedBytes[class] = sums.repeats+1, sums.repeatedBytes[class]+int64(w.size)
		if w.size > sums.largest.size {
			sums.largest = w
		}
	}
}

// repeatedUpload looks for them if the transfers that can be uploads cost at least so much.
func (p *pass) repeatedUpload(least float64) (Finding, error) {
	f := Finding{
		Rule: "repeated-upload", Basis: Estimated,
		Message: "The same range was written again from the same host address, and no kernel or transfer had changed it. " +
			"Contents are not compared: if the host changed the data in between, the upload is needed.",
		Fix: "Upload data that does not change once, before the loop.",
	}
	transfers, candidates := map[string]*operation{}, map[uint16]*operation{}
	for i, op := range p.wanted(Transfers) {
		transfers[p.run.Operations[i].Name] = op
	}
	var atStake int64
	for i, r := range p.roles {
		if op := transfers[p.run.Functions[i].Name]; op != nil && r.target != none && r.host != none {
			candidates[uint16(i)] = op
			for _, sized := range op.sizes {
				atStake += sized.cost.total()
			}
		}
	}
	if float64(atStake) < least {
		return f, nil
	}
	u := &uploads{pass: p, signatures: signatures{}, heaps: map[uint32]*heap{}, made: map[uint32]made{}, sums: map[uint16]*uploadSums{}}
	err := u.read()
	var repeats int64
	for function, sums := range u.sums {
		op := candidates[function]
		if op == nil || sums.repeats == 0 {
			continue
		}
		var cost, bytes int64
		for class, sized := range op.sizes {
			cost, bytes = cost+scale(sized.cost.total(), sums.repeatedBytes[class], sums.bytes[class]), bytes+sums.repeatedBytes[class]
		}
		evidence := fmt.Sprintf("%s of %s in all; the largest is %s at offset %d of %#x", table.Counted(sums.repeats, "repeat"),
			table.Bytes.Show(bytes), table.Bytes.Show(int64(sums.largest.size)), sums.largest.offset, sums.largest.handle)
		if repeats += sums.repeats; p.uploadsUntil > 0 {
			evidence += fmt.Sprintf(" (up to %s; the cost takes the rest of the run to be alike)", show(p.uploadsUntil))
		}
		f.add(p.run.Functions[function].Name, cost, evidence)
	}
	return f.given(repeats > 1), err
}
