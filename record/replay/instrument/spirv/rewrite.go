package spirv

import (
	"errors"
	"slices"
	"strings"

	"ptitrace/record/replay/instrument"
)

// Rewrite returns a module in which the named kernel counts its instructions, in
// launches of up to workItems. It is the module's only entry point.
//
// The kernel keeps its counters in a private array, and hands each function
// that it calls a pointer to it. Once the driver has inlined those, the
// counters are registers.
func Rewrite(data []byte, kernel string, workItems uint64) (*instrument.Kernel, error) {
	m, err := parse(data)
	if err != nil {
		return nil, err
	}
	entry, body, err := m.kernel(kernel)
	if err != nil {
		return nil, err
	}
	graphs, problems := m.flowGraphs()
	plan, err := instrument.NewPlan(graphs, body)
	if err != nil {
		return nil, err
	}
	for _, f := range plan.Reached {
		if problems[f] != nil {
			return nil, problems[f]
		}
	}
	k := &instrument.Kernel{Instructions: m.listing(plan), Plan: plan, Layout: chooseLayout(plan, workItems)}
	r := &rewriter{builder: newBuilder(m), plan: plan, name: kernel, entry: entry, body: body}
	k.Module, err = r.rewrite(k.Layout)
	return k, err
}

type rewriter struct {
	*builder
	plan        *instrument.Plan
	name        string
	entry, body int // as module.kernel returns them

	// Ids of types, and of the function that flushes the counters.
	u32, u64, size, globalPointer, privatePointer, flush uint32
}

func (r *rewriter) rewrite(layout instrument.Layout) ([]byte, error) {
	if err := r.declareTypes(); err != nil {
		return nil, err
	}
	for i := range r.m.functions {
		r.function(i)
	}
	r.flushFunction(layout)
	code := append(r.globals(), r.code...)
	header := slices.Clone(r.m.words[:headerWords])
	header[boundWord] = r.nextID
	if r.nextID > maxBound {
		return nil, errors.New("SPIR-V module has no ids left for counters")
	}
	return encode(header, code)
}

func (r *rewriter) declareTypes() error {
	r.u32, r.u64 = r.intType(32), r.intType(64)
	for _, in := range r.m.globals {
		switch {
		case in.op == opMemoryModel && in.operands[0] == addressingPhysical32:
			r.size = r.u32
		case in.op == opMemoryModel && in.operands[0] == addressingPhysical64:
			r.size = r.u64
		}
	}
	if r.size == 0 {
		return errors.New("SPIR-V module is a shader, not an OpenCL or Level Zero kernel")
	}
	r.globalPointer = r.typeID(opTypePointer, storageGlobal, r.u64)
	r.privatePointer = r.typeID(opTypePointer, storageFunction, r.u64)
	r.flush = r.id()
	return nil
}

// extraParameter returns the type of the parameter that a function gains, or 0.
func (r *rewriter) extraParameter(f int) uint32 {
	switch {
	case f == r.entry, f == r.body:
		return r.globalPointer
	case r.plan.Reaches(f):
		return r.privatePointer
	}
	return 0
}

// pointers are the ids that a function has for the counters, or 0.
type pointers struct{ buffer, private uint32 }

func (r *rewriter) function(index int) {
	f := r.m.functions[index]
	var have pointers
	switch extra := r.extraParameter(index); extra {
	case 0:
		r.code = append(r.code, f.head...)
	case r.globalPointer:
		have.buffer = r.extendHead(f, extra)
	default:
		have.private = r.extendHead(f, extra)
	}
	for b, block := range f.blocks {
		code := slices.DeleteFunc(slices.Clone(block), r.m.isDebug)
		last := code[len(code)-1]
		// A merge instruction must stay next to its branch.
		tail := len(code) - 1
		if tail > 0 && code[tail-1].isMerge() {
			tail--
		}
		head := 1
		for head < tail && code[head].op == opVariable {
			head++
		}
		head = min(head, tail)

		r.code = append(r.code, code[:head]...)
		if index == r.body && b == 0 {
			have.private = r.privateCounters()
		}
		for _, in := range code[head:tail] {
			r.code = append(r.code, r.extendCall(in, have))
		}
		for _, c := range r.plan.CountersAt(instrument.BlockRef{Function: index, Block: b}) {
			r.count(c, have.private, last)
		}
		if index == r.body && last.op == opReturn {
			r.value(opFunctionCall, r.typeID(opTypeVoid), r.flush, have.private, have.buffer)
		}
		r.code = append(r.code, code[tail:]...)
	}
	r.emit(opFunctionEnd)
}

// extendHead emits a function's head with one more parameter, and returns it.
func (r *rewriter) extendHead(f *function, extra uint32) uint32 {
	declared := f.head[0].operands
	signature := []uint32{declared[0]}
	for _, parameter := range f.head[1:] {
		signature = append(signature, parameter.operands[0])
	}
	r.emit(opFunction, declared[0], f.id, declared[2]&^controlNoSideEffects,
		r.typeID(opTypeFunction, append(signature, extra)...))
	r.code = append(r.code, f.head[1:]...)
	return r.value(opFunctionParameter, extra)
}

// extendCall adds the argument that a callee has gained. A caller that has
// nothing to pass belongs to another kernel, and never runs.
func (r *rewriter) extendCall(in instruction, have pointers) instruction {
	if in.op != opFunctionCall {
		return in
	}
	callee, ok := r.m.functionIndex[in.operands[2]]
	extra := r.extraParameter(callee)
	if !ok || extra == 0 {
		return in
	}
	argument := have.private
	if extra == r.globalPointer {
		argument = have.buffer
	}
	if argument == 0 {
		argument = r.constant(opConstantNull, extra)
	}
	in.operands = append(slices.Clip(in.operands), argument)
	return in
}

// privateCounters emits the work-item's zeroed counters and returns a pointer to the first.
func (r *rewriter) privateCounters() uint32 {
	array := r.typeID(opTypeArray, r.u64, r.number(r.u32, max(len(r.plan.Counters), 1)))
	variable := r.value(opVariable, r.typeID(opTypePointer, storageFunction, array), storageFunction)
	zero := r.number(r.size, 0)
	first := r.value(opInBoundsPtrAccess, r.privatePointer, variable, zero, zero)
	for c := range r.plan.Counters {
		r.emit(opStore, r.privateCounter(first, c), r.number(r.u64, 0))
	}
	return first
}

func (r *rewriter) privateCounter(first uint32, c int) uint32 {
	return r.value(opInBoundsPtrAccess, r.privatePointer, first, r.number(r.size, c))
}

// count emits the step of one counter, ahead of its block's terminator.
func (r *rewriter) count(c int, private uint32, terminator instruction) {
	step, zero := r.number(r.u64, 1), r.number(r.u64, 0)
	switch r.plan.Counters[c].Event {
	case instrument.Taken:
		step = r.value(opSelect, r.u64, terminator.operands[0], step, zero)
	case instrument.NotTaken:
		step = r.value(opSelect, r.u64, terminator.operands[0], zero, step)
	case instrument.Ran:
	}
	counter := r.privateCounter(private, c)
	r.emit(opStore, counter, r.value(opIAdd, r.u64, r.value(opLoad, r.u64, counter), step))
}

// globals returns what precedes the functions, with the new declarations in
// their sections and with one entry point.
func (r *rewriter) globals() []instruction {
	var out []instruction
	for _, capability := range r.capabilities {
		out = append(out, instruction{op: opCapability, operands: []uint32{capability}})
	}
	decorations := r.decorations
	for _, in := range r.m.globals {
		if in.isType() || in.op == opTypeForwardPointer {
			out = append(out, decorations...)
			decorations = nil
		}
		if in, keep := r.global(in); keep {
			out = append(out, in)
		}
	}
	return slices.Concat(out, decorations, r.declarations)
}

// global adapts one instruction from outside the functions, or drops it.
func (r *rewriter) global(in instruction) (_ instruction, keep bool) {
	entry := r.m.functions[r.entry].id
	switch in.op {
	case opCapability:
		return in, !slices.Contains(r.capabilities, in.operands[0])
	case opExecutionMode, opExecutionModeID:
		return in, in.operands[0] == entry
	case opEntryPoint:
		if decodeString(in.operands[2:]) != r.name {
			return in, false
		}
		used := in.operands[min(2+len(encodeString(r.name)), len(in.operands)):]
		for _, variable := range r.builtIns {
			if !slices.Contains(used, variable) {
				in.operands = append(slices.Clip(in.operands), variable)
			}
		}
	case opString:
		// llvm-spirv lists the parameters' C types and qualifiers in strings, and
		// runtimes take the number of arguments from those lists.
		text := r.m.names[in.operands[0]]
		for prefix, extra := range map[string]string{"kernel_arg_type.": "ulong*,", "kernel_arg_type_qual.": ","} {
			if strings.HasPrefix(text, prefix+r.name+".") {
				in.operands = append([]uint32{in.operands[0]}, encodeString(text+extra)...)
			}
		}
	}
	return in, !r.m.isDebug(in)
}
