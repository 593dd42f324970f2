package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ptitrace/analyze/table"
	"ptitrace/format"
)

// memory follows what is made, written and bound to kernels, for the rules on uploads and allocations.
type memory struct {
	*pass
	// churn is by the function that made the memory.
	churn map[uint16]*churnSums
	// repeats is, by function, the largest range that was uploaded again.
	repeats map[uint16]upload
	// downloads remembers when the device last filled the host's memory at an address.
	downloads  [1 << downloadBits]download
	signatures signatures
	// transfers is, by function, the operation of its commands.
	transfers map[uint16]*operation
}

const downloadBits = 10

type download struct {
	host uint64
	at   int64
}

// heap is the memory of one process.
type heap struct {
	objects map[uint64]*buffer
	// allocations are those that pointers lead into, by address.
	allocations []*buffer
	// kernels holds, by handle, what each has for arguments.
	kernels map[uint64]*arguments
	last    *arguments
	// freed counts, by size, the memory that was released and could have been kept.
	freed map[uint64]*freed
	// obscured is set once kernels may write what is not known to be their
	// argument. Each launch then begins an epoch, as a gap in collection does.
	obscured bool
	epoch    int64
}

type buffer struct {
	address, size    uint64
	readOnly, onHost bool
	// whole is the buffer that this one is a part of, or itself.
	whole *buffer
	// uploads are those that nothing is known to have changed since.
	uploads []upload
}

type upload struct {
	handle, offset, size, host uint64
	at, epoch                  int64
}

// mostUploads bounds the ranges that are remembered for one buffer.
const mostUploads = 32

type arguments struct {
	handle uint64
	kernel uint32
	// writable holds, by index, the memory that the kernel can change.
	writable []*buffer
}

type freed struct{ count, time int64 }

type churnSums struct{ count, time, bytes int64 }

func (m *memory) step(at int64, t *thread, s *step) {
	h := &t.heap
	if h.objects == nil {
		h.objects, h.kernels, h.freed = map[uint64]*buffer{}, map[uint64]*arguments{}, map[uint64]*freed{}
		h.obscured = h.obscured || m.trace.Header.Redacted
	}
	switch s.kind {
	case launches:
		if h.obscured {
			h.epoch++
		}
		for _, b := range h.argumentsOf(s).writable {
			if b != nil {
				b.uploads = b.uploads[:0]
			}
		}
	case binds:
		m.bind(h, s)
	case writes:
		m.write(at, h, s)
	case downloads:
		m.downloads[slotOf(s.value, downloadBits)] = download{s.value, at}
	case obscures:
		h.obscured, h.epoch = true, h.epoch+1
	case manages:
		t.managing, t.managingSince = *s, at
	case creates:
		m.create(at, t, s)
	case releases:
		m.release(at, t, s)
	default:
	}
}

// callFor returns the call that made or freed an object at this time, and how long it took.
func (t *thread) callFor(at int64, s *step) (step, int64) {
	if t.managing.function != s.function || at > t.managing.end+1 {
		return step{}, 0
	}
	return t.managing, t.managing.end - t.managingSince
}

func (m *memory) create(at int64, t *thread, s *step) {
	const memReadOnly = 1 << 2 // CL_MEM_READ_ONLY
	h := &t.heap
	call, time := t.callFor(at, s)
	b := &buffer{address: s.handle, size: s.size, readOnly: call.value&memReadOnly != 0}
	if b.whole = b; h.objects[call.handle] != nil {
		b.whole = h.objects[call.handle].whole
	}
	if h.objects[s.handle] = b; format.ObjectType(s.value) == format.AllocationObject {
		b.onHost = strings.Contains(m.run.Functions[s.function].Name, "Host")
		i, _ := h.search(s.handle)
		h.allocations = slices.Insert(h.allocations, i, b)
	}
	spare := h.freed[s.size]
	if spare == nil {
		return
	}
	release := spare.time / spare.count
	if spare.count, spare.time = spare.count-1, spare.time-release; spare.count == 0 {
		delete(h.freed, s.size)
	}
	if time > 0 && m.counts(at) && m.waited[s.function].wanted && m.run.Filter.Kernel == nil {
		if m.churn[s.function] == nil {
			m.churn[s.function] = new(churnSums)
		}
		sums := m.churn[s.function]
		*sums = churnSums{sums.count + 1, sums.time + time + release, sums.bytes + int64(s.size)}
	}
}

// mostFreedSizes bounds the sizes that are remembered for a program whose sizes never repeat.
const mostFreedSizes = 1 << 14

func (m *memory) release(at int64, t *thread, s *step) {
	h := &t.heap
	delete(h.objects, s.handle)
	if i, found := h.search(s.handle); found {
		h.allocations = slices.Delete(h.allocations, i, i+1)
	}
	if s.size == 0 {
		return
	}
	if h.freed[s.size] == nil {
		if len(h.freed) >= mostFreedSizes {
			clear(h.freed)
		}
		h.freed[s.size] = new(freed)
	}
	_, time := t.callFor(at, s)
	spare := h.freed[s.size]
	spare.count, spare.time = spare.count+1, spare.time+time
}

func (h *heap) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(h.allocations, address, func(b *buffer, at uint64) int { return cmp.Compare(b.address, at) })
}

// find returns the memory that a handle names or a pointer leads into, or nil.
func (h *heap) find(value uint64) *buffer {
	if b := h.objects[value]; b != nil {
		return b
	}
	if i, _ := h.search(value); i > 0 && value-h.allocations[i-1].address < h.allocations[i-1].size {
		return h.allocations[i-1]
	}
	return nil
}

func (h *heap) argumentsOf(s *step) *arguments {
	if h.last == nil || h.last.handle != s.handle {
		if h.last = h.kernels[s.handle]; h.last == nil {
			h.last = &arguments{handle: s.handle}
			h.kernels[s.handle] = h.last
		}
	}
	if h.last.kernel != s.kernel { // the handle has been used again
		h.last.kernel, h.last.writable = s.kernel, h.last.writable[:0]
	}
	return h.last
}

// mostArguments is over what any driver allows a kernel.
const mostArguments = 1 << 12

func (m *memory) bind(h *heap, s *step) {
	if s.offset >= mostArguments {
		return
	}
	args, index := h.argumentsOf(s), int(s.offset)
	if b := h.find(s.value); b != nil && !b.readOnly && !m.signatures.onlyReads(m.run, s.kernel, index) {
		args.writable = append(args.writable, make([]*buffer, max(0, index+1-len(args.writable)))...)
		args.writable[index] = b.whole
	} else if index < len(args.writable) {
		args.writable[index] = nil
	}
}

func (m *memory) write(at int64, h *heap, s *step) {
	b := h.find(s.handle)
	if b == nil || b.onHost {
		m.downloads[slotOf(s.handle, downloadBits)] = download{s.handle, at}
		return
	}
	u := upload{b.address, s.offset + s.handle - b.address, s.size, s.value, at, h.epoch}
	if b.readOnly {
		u.epoch = 0
	}
	b = b.whole
	if source := h.find(s.value); s.value == 0 || source != nil && !source.onHost && m.roles[s.function].offset == none {
		b.uploads = b.uploads[:0]
		return
	}
	filled, repeated := m.downloads[slotOf(u.host, downloadBits)], false
	b.uploads = slices.DeleteFunc(b.uploads, func(old upload) bool {
		stale := filled.host == u.host && filled.at >= old.at
		old.at = at
		repeated = repeated || old == u && !stale
		return old.handle != u.handle || old.offset < u.offset+u.size && u.offset < old.offset+old.size
	})
	if len(b.uploads) < mostUploads {
		b.uploads = append(b.uploads, u)
	}
	if op := m.transfers[s.function]; repeated && op != nil && m.counts(at) {
		sums := op.sized(int64(u.size))
		sums.repeated, sums.repeatedBytes = sums.repeated+1, sums.repeatedBytes+int64(u.size)
		if u.size > m.repeats[s.function].size {
			m.repeats[s.function] = u
		}
	}
}

func (m *memory) prepare(p *pass) {
	m.pass, m.churn, m.repeats, m.transfers = p, map[uint16]*churnSums{}, map[uint16]upload{}, map[uint16]*operation{}
	byName := map[string]*operation{}
	for i, op := range p.run.Operations {
		if op.Kind == format.TransferCommand {
			byName[op.Name] = &p.operations[i]
		}
	}
	for i, f := range p.run.Functions {
		m.transfers[uint16(i)] = byName[f.Name]
	}
}

func (m *memory) repeatedUpload() Finding {
	f := Finding{
		Rule: "repeated-upload", Basis: Estimated,
		Message: "The same range was written again from the same host address, and no kernel or transfer had changed it. " +
			"Contents are not compared: if the host changed the data in between, the upload is needed.",
		Fix: "Upload data that does not change once, before the loop.",
	}
	var all int64
	for function, largest := range m.repeats {
		op := m.transfers[function]
		var count, bytes, cost int64
		for _, sums := range op.sizes {
			count, bytes = count+sums.repeated, bytes+sums.repeatedBytes
			cost += scale(sums.cost.total(), min(sums.repeatedBytes, sums.bytes), sums.bytes)
		}
		if op.wanted {
			all += count
			f.add(m.run.Functions[function].Name, cost, fmt.Sprintf("%s of %s in all; the largest is %s at offset %d of %#x",
				table.Counted(count, "repeat"), table.Bytes.Show(bytes), table.Bytes.Show(int64(largest.size)), largest.offset, largest.handle))
		}
	}
	return f.given(all > 1)
}

// smallTransfer is a size below which a transfer's fixed cost outweighs its bytes on any bus.
const smallTransfer = 16 << 10

func (p *pass) smallTransfers() Finding {
	f := Finding{
		Rule: "small-transfers", Basis: Measured,
		Message: "Many transfers are under 16 KiB, where the fixed cost of a command outweighs the bytes that it moves.",
		Fix:     "Gather the pieces in one buffer and move them in one transfer. Pass a few bytes as a kernel argument instead.",
	}
	var count int64
	for i, op := range p.wanted(Transfers) {
		var (
			cost  mean
			bytes int64
		)
		for _, sums := range op.sizes[1:sizeClass(smallTransfer)] {
			cost.merge(sums.cost)
			bytes += sums.bytes
		}
		if cost.count < manyCommands {
			continue
		}
		f.add(p.run.Label(i), cost.total(), fmt.Sprintf("%s of %s on average, %s each",
			table.Counted(cost.count, "transfer"), table.Bytes.Show(bytes/cost.count), show(cost.each())))
		if count += cost.count; cost.guessed {
			f.Basis = Estimated
		}
	}
	return f.given(count >= 4*manyCommands)
}

func (m *memory) allocationChurn() Finding {
	f := Finding{
		Rule: "allocation-churn", Basis: AtLeast,
		Message: "Memory is released and then made again at the same size. The cost is that of the calls; " +
			"most drivers add more when new memory is first used.",
		Fix: "Create the memory once, outside the loop, and use it again.",
	}
	var count int64
	for function, sums := range m.churn {
		count += sums.count
		f.add(m.run.Functions[function].Name, sums.time, fmt.Sprintf("%s, of %s on average, had the size of one released before",
			table.Counted(sums.count, "allocation"), table.Bytes.Show(sums.bytes/sums.count)))
	}
	return f.given(count >= manyCommands)
}
