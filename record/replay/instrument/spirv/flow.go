package spirv

import (
	"errors"
	"fmt"

	"ptitrace/record/replay/instrument"
)

// flowGraphs reduces the module's functions to their control flow. What cannot
// be counted is an error only if the kernel reaches it, so such errors are
// returned by function.
func (m *module) flowGraphs() ([]instrument.Function, []error) {
	graphs := make([]instrument.Function, len(m.functions))
	problems := make([]error, len(m.functions))
	for i, f := range m.functions {
		labels := make(map[uint32]int, len(f.blocks))
		for b, block := range f.blocks {
			labels[block[0].operands[0]] = b
		}
		graphs[i] = instrument.Function{Name: m.names[f.id], Blocks: make([]instrument.Block, len(f.blocks))}
		for b, code := range f.blocks {
			block, err := m.flowOf(code, labels)
			if err != nil {
				problems[i] = fmt.Errorf("SPIR-V block at offset %#x %w", code[0].offset, err)
			}
			graphs[i].Blocks[b] = block
		}
	}
	return graphs, problems
}

func (m *module) flowOf(code []instruction, labels map[uint32]int) (instrument.Block, error) {
	var block, none instrument.Block
	for _, in := range code {
		switch in.op {
		case opFunctionCall:
			callee, ok := m.functionIndex[in.operands[2]]
			if !ok {
				return none, errors.New("calls something that is not a function")
			}
			block.Calls = append(block.Calls, callee)
		case opFunctionPointerCall:
			return none, errors.New("calls through a function pointer")
		}
	}

	var targets []uint32
	switch last := code[m.terminator(code)]; last.op {
	case opReturn, opReturnValue, opUnreachable:
		block.Next = []int{instrument.Return}
	case opBranch:
		targets = last.operands[:1]
	case opBranchConditional:
		targets = last.operands[1:3]
		block.Conditional = true
	case opSwitch:
		targets = append(targets, last.operands[1])
		for i, step := 1, m.caseWords(last); i+step < len(last.operands); i += step {
			targets = append(targets, last.operands[i+step])
		}
	default:
		return none, errors.New("does not end in a branch or a return")
	}
	for _, label := range targets {
		next, ok := labels[label]
		if !ok {
			return none, errors.New("branches out of its function")
		}
		block.Next = append(block.Next, next)
	}
	return block, nil
}

// terminator returns the index of a block's last instruction, line notes aside.
func (m *module) terminator(code []instruction) int {
	last := len(code) - 1
	for m.isDebug(code[last]) {
		last--
	}
	return last
}

// caseWords returns the length of one case of an OpSwitch: a value as wide as
// the selector, and a label.
func (m *module) caseWords(in instruction) int {
	if t := m.types[m.typeOf[in.operands[0]]]; t.op == opTypeInt && t.operands[1] > 32 {
		return 3
	}
	return 2
}
