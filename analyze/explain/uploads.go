package explain

import (
	"fmt"
	"strings"

	"ptitrace/analyze"
	"ptitrace/analyze/merge"
	"ptitrace/analyze/words"
	"ptitrace/internal/clc"
)

// uploads follows what is made, written and given to kernels. That takes the
// arguments of most calls, in order, so it is a reading of its own (accesses.go):
// made only if uploads took time worth saving, and of a long run only for the opening.
type uploads struct {
	*pass
	byCalls, byObjects merge.Stream[access]
	// heaps is by process.
	heaps      []*heap
	signatures signatures
	// made is, by thread, its latest call that made memory.
	made []access
	sums map[uint16]*uploadSums
}

// uploadSums is the commands of one function, by the number of bits in their size.
type uploadSums struct {
	bytes, repeatedBytes [64]int64
	repeats              int64
	largest              upload
}

// follow takes in all that comes before the horizon. At equal times a call comes before what it did to an object.
func (u *uploads) follow(horizon int64) {
	merge.Interleave(u.byCalls.Take(horizon), u.byObjects.Take(horizon), u.access, u.access)
}

func (u *uploads) access(at int64, a *access) {
	switch h := u.heapOf(a.thread); a.kind {
	case binds:
		u.bind(h, a)
	case launches:
		h.launch(a.handle, a.kernel)
	case writes:
		u.write(h, a.function, upload{a.handle, a.offset, a.size, a.host, at, h.epoch})
	case downloads:
		h.fill(a.host, at)
	case makes:
		u.made[a.thread] = *a
	case bufferBegins, allocationBegins:
		u.begin(h, a)
	case memoryEnds:
		u.made[a.thread] = access{}
		h.remove(a.handle)
	case obscures:
		h.obscured, h.epoch = true, h.epoch+1
	}
}

func (u *uploads) heapOf(thread uint32) *heap {
	id := u.run.Threads[thread].Process
	if u.heaps[id] == nil {
		t := u.run.Processes[id].Trace
		u.heaps[id] = &heap{objects: map[uint64]*buffer{}, kernels: map[uint64]*arguments{}, obscured: t == nil || t.Header.Redacted}
	}
	return u.heaps[id]
}

func (u *uploads) begin(h *heap, a *access) {
	const memReadOnly = 1 << 2 // CL_MEM_READ_ONLY
	var flags, parent uint64
	if call := &u.made[a.thread]; call.function == a.function {
		flags, parent = call.size, call.handle
	}
	u.made[a.thread] = access{}
	memory := &buffer{
		address: a.handle, size: a.size, readOnly: flags&memReadOnly != 0,
		onHost: strings.Contains(u.run.Functions[a.function].Name, "Host"),
	}
	if memory.whole = memory; h.objects[parent] != nil {
		memory.whole = h.objects[parent].whole
	}
	h.add(memory, a.kind == allocationBegins)
}

func (u *uploads) bind(h *heap, a *access) {
	args, index, memory := h.argumentsOf(a.handle, a.kernel), int(a.offset), h.find(a.host)
	if memory != nil && args.signature == nil {
		args.signature = u.signatures.of(u.run, a.kernel)
	}
	if memory != nil && (memory.readOnly || args.signature.ReadOnly(u.run.Kernels[a.kernel].Name, index)) {
		memory = nil
	}
	args.bind(index, memory)
}

// signatures holds those of each source, by its hash.
type signatures map[string]*clc.Source

// longestSource bounds the programs that are searched.
const longestSource = 16 << 20

func (s signatures) of(run *analyze.Run, kernel uint32) *clc.Source {
	program := &run.Programs[run.Kernels[kernel].Program]
	if s[program.Hash] == nil && program.Trace != nil && program.Content.Size <= longestSource {
		// Without its source, a kernel may write all that it is given.
		source, _ := program.Trace.Blob(program.Content)
		s[program.Hash] = clc.Parse(source, "")
	}
	return s[program.Hash]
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
		h.fill(w.handle, w.at)
		return
	}
	if source := h.find(w.host); w.host == 0 || source != nil && !source.onHost {
		target.whole.uploads = nil
		return
	}
	if w.handle, w.offset = target.address, w.offset+w.handle-target.address; target.readOnly {
		w.epoch = 0
	}
	if target.whole.upload(w, h.filledAt(w.host)) && u.counts(w.at) {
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
	u := &uploads{
		pass: p, heaps: make([]*heap, len(p.processes)), signatures: signatures{},
		made: make([]access, len(p.threads)), sums: map[uint16]*uploadSums{},
	}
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
		evidence := fmt.Sprintf("%s of %s in all; the largest is %s at offset %d of %#x", words.Counted(sums.repeats, "repeat"),
			words.Bytes.Show(bytes), words.Bytes.Show(int64(sums.largest.size)), sums.largest.offset, sums.largest.handle)
		if repeats += sums.repeats; p.uploadsUntil > 0 {
			evidence += fmt.Sprintf(" (up to %s; the cost takes the rest of the run to be alike)", show(p.uploadsUntil))
		}
		f.add(p.run.Functions[function].Name, cost, evidence)
	}
	return f.given(repeats > 1), err
}
