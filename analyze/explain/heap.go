package explain

import (
	"cmp"
	"slices"

	"ptitrace/internal/clc"
)

// heap is the memory of one process, and what its kernels have for arguments.
type heap struct {
	objects map[uint64]*buffer
	// allocations are those that pointers lead into, by address.
	allocations []*buffer
	kernels     map[uint64]*arguments
	// obscured is set once kernels may write what is not known to be their
	// argument. Each launch then begins an epoch, as a gap in collection does.
	obscured bool
	epoch    int64
	// filled remembers, in fixed memory, when the device last filled the host's memory at an address.
	filled *[1 << filledBits]filling
}

const filledBits = 10

type filling struct {
	host uint64
	at   int64
}

func (h *heap) fill(host uint64, at int64) {
	if h.filled == nil {
		h.filled = new([1 << filledBits]filling)
	}
	h.filled[slotOf(host, filledBits)] = filling{host, at}
}

// filledAt is -1 if the device is not known to have filled it.
func (h *heap) filledAt(host uint64) int64 {
	if slot := slotOf(host, filledBits); h.filled != nil && h.filled[slot].host == host {
		return h.filled[slot].at
	}
	return -1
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
	kernel uint32
	// signature is nil until the kernel is given memory.
	signature *clc.Source
	// writable holds, by index, the memory that the kernel can change.
	writable []*buffer
}

func (h *heap) add(b *buffer, isAllocation bool) {
	if h.objects[b.address] = b; isAllocation {
		i, _ := h.search(b.address)
		h.allocations = slices.Insert(h.allocations, i, b)
	}
}

func (h *heap) remove(handle uint64) {
	delete(h.objects, handle)
	if i, found := h.search(handle); found {
		h.allocations = slices.Delete(h.allocations, i, i+1)
	}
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

func (h *heap) argumentsOf(handle uint64, kernel uint32) *arguments {
	args := h.kernels[handle]
	if args == nil || args.kernel != kernel { // handles are used again
		args = &arguments{kernel: kernel}
		h.kernels[handle] = args
	}
	return args
}

// bind sets an argument to memory that the kernel can change, or with nil to anything else.
func (a *arguments) bind(index int, b *buffer) {
	if b != nil {
		a.writable = append(a.writable, make([]*buffer, max(0, index+1-len(a.writable)))...)
		a.writable[index] = b.whole
	} else if index < len(a.writable) {
		a.writable[index] = nil
	}
}

func (h *heap) launch(handle uint64, kernel uint32) {
	if h.obscured {
		h.epoch++
	}
	for _, b := range h.argumentsOf(handle, kernel).writable {
		if b != nil {
			b.uploads = b.uploads[:0]
		}
	}
}

// upload notes one, and reports whether it repeats another that came after the host's data last changed.
func (b *buffer) upload(u upload, changed int64) (repeated bool) {
	b.uploads = slices.DeleteFunc(b.uploads, func(old upload) bool {
		fresh := old.at > changed
		old.at = u.at
		repeated = repeated || old == u && fresh
		return old.handle != u.handle || old.offset < u.offset+u.size && u.offset < old.offset+old.size
	})
	if len(b.uploads) < mostUploads {
		b.uploads = append(b.uploads, u)
	}
	return repeated
}
