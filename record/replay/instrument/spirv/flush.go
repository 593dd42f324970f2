package spirv

import "ptitrace/record/replay/instrument"

const (
	// stripes is how many copies of the counters there are. A work-group picks
	// one by its id, so CPU threads that run different groups seldom share one.
	stripes = 1024
	// stripeAlign, in 64-bit words, keeps two stripes out of one pair of cache lines.
	stripeAlign = 16
)

func chooseLayout(plan *instrument.Plan, workItems uint64) instrument.Layout {
	if layout, ok := instrument.BitsFor(plan, workItems); ok {
		return layout
	}
	stripeWords := (len(plan.Counters)/stripeAlign + 1) * stripeAlign
	return instrument.Stripes{Copies: stripes, CopyStep: stripeWords, CounterStep: 1}
}

// flushFunction emits the function that puts a work-item's counters in the
// buffer. Being a function, it leaves the kernel's blocks as they are.
func (r *rewriter) flushFunction(layout instrument.Layout) {
	void := r.typeID(opTypeVoid)
	r.emit(opFunction, void, r.flush, controlInline, r.typeID(opTypeFunction, void, r.privatePointer, r.globalPointer))
	var have pointers
	have.private = r.value(opFunctionParameter, r.privatePointer)
	have.buffer = r.value(opFunctionParameter, r.globalPointer)
	r.emit(opLabel, r.id())
	switch layout := layout.(type) {
	case instrument.Stripes:
		r.addToStripe(layout, have)
	case instrument.Bits:
		r.storeBits(layout, have)
	}
	r.emit(opReturn)
	r.emit(opFunctionEnd)
}

// addToStripe adds the nonzero counters to the work-group's stripe.
func (r *rewriter) addToStripe(layout instrument.Stripes, have pointers) {
	group := r.loadAxes("__spirv_BuiltInWorkgroupId", builtInWorkgroupID)
	hash := r.multiplyAdd(group[1], r.number(r.size, 97), group[0])
	hash = r.multiplyAdd(group[2], r.number(r.size, 389), hash)
	stripe := r.value(opBitwiseAnd, r.size, hash, r.number(r.size, layout.Copies-1))
	stripe = r.value(opIMul, r.size, stripe, r.number(r.size, layout.CopyStep))
	stripe = r.value(opInBoundsPtrAccess, r.globalPointer, have.buffer, stripe)

	r.need(capabilityInt64Atomics)
	const relaxed = 0
	for c := range r.plan.Counters {
		n := r.value(opLoad, r.u64, r.privateCounter(have.private, c))
		add, next := r.id(), r.id()
		r.emit(opBranchConditional, r.value(opINotEqual, r.typeID(opTypeBool), n, r.number(r.u64, 0)), add, next)
		r.emit(opLabel, add)
		total := r.value(opInBoundsPtrAccess, r.globalPointer, stripe, r.number(r.size, c))
		r.value(opAtomicIAdd, r.u64, total, r.number(r.u32, scopeDevice), r.number(r.u32, relaxed), n)
		r.emit(opBranch, next)
		r.emit(opLabel, next)
	}
}

// storeBits stores the counters as one integer, at the work-item's linear id.
func (r *rewriter) storeBits(layout instrument.Bits, have pointers) {
	bits := r.number(r.u64, 0)
	for c := range r.plan.Counters {
		bit := r.value(opLoad, r.u64, r.privateCounter(have.private, c))
		bits = r.value(opBitwiseOr, r.u64, bits, r.value(opShiftLeftLogical, r.u64, bit, r.number(r.u64, c)))
	}
	integers := have.buffer
	pointer := r.globalPointer
	if integer := r.intType(layout.Width); integer != r.u64 {
		pointer = r.typeID(opTypePointer, storageGlobal, integer)
		bits = r.value(opUConvert, integer, bits)
		integers = r.value(opBitcast, pointer, integers)
	}

	// OpenCL 1.2 has no built-in for the linear id.
	id := r.loadAxes("__spirv_BuiltInGlobalInvocationId", builtInGlobalID)
	offset := r.loadAxes("__spirv_BuiltInGlobalOffset", builtInGlobalOffset)
	size := r.loadAxes("__spirv_BuiltInGlobalSize", builtInGlobalSize)
	linear := r.number(r.size, 0)
	for axis := 2; axis >= 0; axis-- {
		linear = r.multiplyAdd(linear, size[axis], r.value(opISub, r.size, id[axis], offset[axis]))
	}
	r.emit(opStore, r.value(opInBoundsPtrAccess, pointer, integers, linear), bits)
}

// loadAxes emits the loads of a built-in variable that has a size for each axis.
func (r *rewriter) loadAxes(name string, which uint32) (axes [3]uint32) {
	vector := r.typeID(opTypeVector, r.size, 3)
	loaded := r.value(opLoad, vector, r.builtIn(name, which, vector))
	for axis := range axes {
		axes[axis] = r.value(opCompositeExtract, r.size, loaded, uint32(axis))
	}
	return axes
}

// multiplyAdd emits a × b + c, on sizes.
func (r *rewriter) multiplyAdd(a, b, c uint32) uint32 {
	return r.value(opIAdd, r.size, r.value(opIMul, r.size, a, b), c)
}
