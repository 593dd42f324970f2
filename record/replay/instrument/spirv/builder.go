package spirv

import "slices"

// builder makes new instructions for a module. Types and constants are made on
// first use; SPIR-V forbids declaring a type twice.
type builder struct {
	m      *module
	nextID uint32
	known  map[string]uint32

	// The new instructions, by the section that they belong in.
	decorations, declarations, code []instruction
	// What they need the module to declare, and the entry point to list.
	capabilities, builtIns []uint32
}

func newBuilder(m *module) *builder {
	b := &builder{m: m, nextID: max(m.words[boundWord], 1), known: map[string]uint32{}}
	for _, in := range m.globals {
		if in.isType() {
			b.known[declarationKey(in.op, in.operands[1:])] = in.operands[0]
		}
	}
	return b
}

func declarationKey(op uint16, operands []uint32) string {
	return string(appendWords(appendWords(nil, uint32(op)), operands...))
}

func (b *builder) id() uint32 {
	b.nextID++
	return b.nextID - 1
}

// emit appends an instruction to the functions' code.
func (b *builder) emit(op uint16, operands ...uint32) {
	b.code = append(b.code, instruction{op: op, operands: operands})
}

// value emits an instruction that has a result, and returns that.
func (b *builder) value(op uint16, resultType uint32, operands ...uint32) uint32 {
	id := b.id()
	b.emit(op, append([]uint32{resultType, id}, operands...)...)
	return id
}

// declare returns the id of a declaration, whose result stands at resultAt among the operands.
func (b *builder) declare(op uint16, resultAt int, operands []uint32) uint32 {
	key := declarationKey(op, operands)
	id, ok := b.known[key]
	if !ok {
		id = b.id()
		b.known[key] = id
		withResult := slices.Insert(slices.Clone(operands), resultAt, id)
		b.declarations = append(b.declarations, instruction{op: op, operands: withResult})
	}
	return id
}

func (b *builder) typeID(op uint16, operands ...uint32) uint32 { return b.declare(op, 0, operands) }

func (b *builder) constant(op uint16, typeAndValue ...uint32) uint32 {
	return b.declare(op, 1, typeAndValue)
}

func (b *builder) need(capability uint32) {
	if !slices.Contains(b.capabilities, capability) {
		b.capabilities = append(b.capabilities, capability)
	}
}

var intCapabilities = map[int]uint32{8: capabilityInt8, 16: capabilityInt16, 64: capabilityInt64}

func (b *builder) intType(width int) uint32 {
	if capability, ok := intCapabilities[width]; ok {
		b.need(capability)
	}
	return b.typeID(opTypeInt, uint32(width), 0)
}

// number returns a small constant of a 32-bit or 64-bit integer type.
func (b *builder) number(intType uint32, n int) uint32 {
	if intType == b.intType(64) {
		return b.constant(opConstant, intType, uint32(n), 0)
	}
	return b.constant(opConstant, intType, uint32(n))
}

// builtIn returns a built-in variable: the module's own, or else a new one.
func (b *builder) builtIn(name string, which, valueType uint32) (id uint32) {
	marksIt := func(in instruction) bool {
		return in.op == opDecorate && slices.Equal(in.operands[1:], []uint32{decorationBuiltIn, which})
	}
	if i := slices.IndexFunc(b.m.globals, marksIt); i >= 0 {
		id = b.m.globals[i].operands[0]
	} else {
		id = b.declareBuiltIn(name, which, valueType)
	}
	b.builtIns = append(b.builtIns, id)
	return id
}

// declareBuiltIn does as llvm-spirv does, which is what the runtimes that
// translate back to LLVM recognise.
func (b *builder) declareBuiltIn(name string, which, valueType uint32) uint32 {
	b.need(capabilityLinkage)
	id := b.id()
	pointer := b.typeID(opTypePointer, storageInput, valueType)
	b.declarations = append(b.declarations, instruction{op: opVariable, operands: []uint32{pointer, id, storageInput}})
	for _, decoration := range [][]uint32{
		{id, decorationBuiltIn, which},
		{id, decorationConstant},
		slices.Concat([]uint32{id, decorationLinkage}, encodeString(name), []uint32{linkageImport}),
	} {
		b.decorations = append(b.decorations, instruction{op: opDecorate, operands: decoration})
	}
	return id
}
