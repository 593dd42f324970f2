package spirv

import (
	"encoding/binary"
	"slices"
)

// Specialize returns a module whose specialisation constants default to the
// given values. It then means the same to any driver and any translator.
func Specialize(data []byte, constants map[uint32][]byte) ([]byte, error) {
	if len(constants) == 0 {
		return data, nil
	}
	m, err := parse(data)
	if err != nil {
		return nil, err
	}
	values := map[uint32][]byte{}
	for _, in := range m.globals {
		if in.op == opDecorate && in.operands[1] == decorationSpecID && len(in.operands) == 3 {
			values[in.operands[0]] = constants[in.operands[2]]
		}
	}
	for _, in := range m.globals {
		isSpecConstant := opSpecConstantTrue <= in.op && in.op <= opSpecConstant
		if !isSpecConstant || len(in.operands) < 2 || values[in.operands[1]] == nil {
			continue
		}
		value := append(slices.Clone(values[in.operands[1]]), make([]byte, 8)...)
		// Level Zero does not give a value's size, so bytes of something else may follow it.
		if t := m.types[in.operands[0]]; (t.op == opTypeInt || t.op == opTypeFloat) && t.operands[1] < 32 {
			clear(value[t.operands[1]/8:])
		}
		// A Boolean's value is its opcode.
		if head := &m.words[in.offset/4]; in.op != opSpecConstant {
			*head = *head&^0xffff | opSpecConstantTrue
			if value[0] == 0 {
				*head = *head&^0xffff | opSpecConstantFalse
			}
		}
		for i := range min(len(in.operands)-2, 2) {
			in.operands[2+i] = binary.LittleEndian.Uint32(value[4*i:])
		}
	}
	return appendWords(nil, m.words...), nil
}
