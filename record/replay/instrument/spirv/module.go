// Package spirv rewrites a SPIR-V kernel so that it counts its own instructions.
//
// It works on the binary words and passes through what it does not know, since
// real modules hold vendor instructions that no published grammar describes.
package spirv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	magic       = 0x07230203
	headerWords = 5
	// boundWord is where the header holds the first unused id.
	boundWord = 3
	// maxBound is the specification's universal limit on ids.
	maxBound = 1<<22 - 1
	// maxOperands is what the 16-bit length of an instruction allows.
	maxOperands = 1<<16 - 2
)

type instruction struct {
	op       uint16
	operands []uint32
	offset   int
}

func (in instruction) isType() bool {
	return in.op >= opTypeVoid && in.op < opTypeForwardPointer && len(in.operands) > 0
}

// isMerge reports whether an instruction is a hint about the branch that follows it.
func (in instruction) isMerge() bool {
	return in.op == opLoopMerge || in.op == opSelectionMerge || in.op == opLoopControlINTEL
}

type function struct {
	id uint32
	// head is OpFunction and the parameters.
	head []instruction
	// Each block runs from its OpLabel to its terminator.
	blocks [][]instruction
}

type module struct {
	// words is the whole module. The instructions' operands point into it.
	words []uint32
	// globals is everything outside functions.
	globals   []instruction
	functions []*function

	types         map[uint32]instruction
	typeOf        map[uint32]uint32
	names         map[uint32]string // from OpName, OpString and OpExtInstImport
	functionIndex map[uint32]int
	entryPoints   map[string]uint32 // the function of each kernel
}

// Is reports whether data starts as a SPIR-V module does.
func Is(data []byte) bool {
	return len(data) >= 4*headerWords &&
		(binary.LittleEndian.Uint32(data) == magic || binary.BigEndian.Uint32(data) == magic)
}

func parse(data []byte) (*module, error) {
	if !Is(data) || len(data)%4 != 0 {
		return nil, errors.New("not a SPIR-V module")
	}
	var order binary.ByteOrder = binary.LittleEndian
	if order.Uint32(data) != magic {
		order = binary.BigEndian
	}
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = order.Uint32(data[4*i:])
	}
	if words[boundWord] > maxBound {
		return nil, fmt.Errorf("SPIR-V module has %d ids; the limit is %d", words[boundWord], maxBound)
	}
	m := &module{
		words: words, types: map[uint32]instruction{}, typeOf: map[uint32]uint32{},
		names: map[uint32]string{}, functionIndex: map[uint32]int{}, entryPoints: map[string]uint32{},
	}
	var open *function
	for at := headerWords; at < len(words); {
		op := uint16(words[at])
		length := int(words[at] >> 16)
		if length <= fewestOperands[op] || at+length > len(words) {
			return nil, fmt.Errorf("SPIR-V instruction at offset %#x has a wrong length", 4*at)
		}
		in := instruction{op, words[at+1 : at+length : at+length], 4 * at}
		at += length
		m.index(in)
		switch {
		case op == opFunction && open == nil:
			open = &function{id: in.operands[1], head: []instruction{in}}
		case open == nil:
			m.globals = append(m.globals, in)
		case op == opFunctionEnd:
			m.functionIndex[open.id] = len(m.functions)
			m.functions = append(m.functions, open)
			open = nil
		case op == opLabel:
			open.blocks = append(open.blocks, []instruction{in})
		case len(open.blocks) > 0:
			open.blocks[len(open.blocks)-1] = append(open.blocks[len(open.blocks)-1], in)
		case op == opFunctionParameter:
			open.head = append(open.head, in)
		}
	}
	if open != nil {
		return nil, errors.New("SPIR-V module ends inside a function")
	}
	return m, nil
}

// index notes what an instruction defines.
func (m *module) index(in instruction) {
	switch {
	case in.isType():
		m.types[in.operands[0]] = in
	case in.op == opName, in.op == opString, in.op == opExtInstImport:
		m.names[in.operands[0]] = decodeString(in.operands[1:])
	case in.op == opEntryPoint:
		m.entryPoints[decodeString(in.operands[2:])] = in.operands[1]
	case in.op == opDecorate:
		if in.operands[1] == decorationLinkage && m.names[in.operands[0]] == "" {
			m.names[in.operands[0]] = decodeString(in.operands[2:])
		}
	case len(in.operands) >= 2:
		// A type is the first operand only as the type of the result that follows, so this works for unknown opcodes.
		if _, ok := m.types[in.operands[0]]; ok {
			m.typeOf[in.operands[1]] = in.operands[0]
		}
	}
}

// isDebug reports whether an instruction only describes the source.
func (m *module) isDebug(in instruction) bool {
	if in.op == opExtInst {
		set := m.names[in.operands[2]]
		return strings.Contains(set, "DebugInfo") || set == "SPIRV.debug"
	}
	return in.op == opLine || in.op == opNoLine
}

// kernel finds the function of an entry point, and the function that holds its
// code. They differ when llvm-spirv has put a wrapper of the same name in
// between. Most runtimes skip that wrapper, so nothing may be counted in it.
func (m *module) kernel(name string) (entry, body int, err error) {
	id, ok := m.entryPoints[name]
	if !ok {
		return 0, 0, fmt.Errorf("SPIR-V module has no kernel %q", name)
	}
	entry, ok = m.functionIndex[id]
	if !ok {
		return 0, 0, fmt.Errorf("SPIR-V module does not define kernel %q", name)
	}
	if blocks := m.functions[entry].blocks; len(blocks) == 1 {
		code := slices.DeleteFunc(slices.Clone(blocks[0]), m.isDebug)
		if len(code) == 3 && code[1].op == opFunctionCall && m.names[code[1].operands[2]] == name {
			if body, ok := m.functionIndex[code[1].operands[2]]; ok {
				return entry, body, nil
			}
		}
	}
	return entry, entry, nil
}

func decodeString(words []uint32) string {
	text, _, _ := bytes.Cut(appendWords(nil, words...), []byte{0})
	return string(text)
}

func encodeString(text string) []uint32 {
	words := make([]uint32, len(text)/4+1)
	for i := range len(text) {
		words[i/4] |= uint32(text[i]) << (8 * (i % 4))
	}
	return words
}

func appendWords(data []byte, words ...uint32) []byte {
	for _, w := range words {
		data = binary.LittleEndian.AppendUint32(data, w)
	}
	return data
}

func encode(header []uint32, code []instruction) ([]byte, error) {
	data := appendWords(nil, header...)
	for _, in := range code {
		if len(in.operands) > maxOperands {
			return nil, fmt.Errorf("SPIR-V instruction at offset %#x has no room for another operand", in.offset)
		}
		data = appendWords(data, uint32(len(in.operands)+1)<<16|uint32(in.op))
		data = appendWords(data, in.operands...)
	}
	return data, nil
}
