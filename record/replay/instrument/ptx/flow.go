package ptx

import (
	"errors"
	"fmt"

	"ptitrace/record/replay/instrument"
)

// span is a basic block: the instructions code[first] to code[last].
type span struct{ first, last int }

// flow is a function's basic blocks.
type flow struct {
	spans []span
	graph instrument.Function
	// problem says why the function cannot be counted. It matters only if the kernel reaches it.
	problem error
}

// endsBlock reports whether control may go elsewhere than to the next instruction.
func (in instruction) endsBlock() bool {
	switch in.base() {
	case "bra", "brx", "ret", "exit", "trap":
		return true
	}
	return false
}

// targets returns the indices of the instructions that a jump may go to, and labels them.
func (f *function) targets(in instruction) ([]int, error) {
	if in.base() != "bra" && in.base() != "brx" {
		return nil, nil
	}
	if len(in.operands) == 0 {
		return nil, errors.New("has no target")
	}
	names := []string{in.operands[len(in.operands)-1].text}
	if in.base() == "brx" {
		list, _ := in.scope.find(names[0])
		names = list.targets
		if len(names) == 0 || in.guard != "" {
			return nil, errors.New("is an indexed branch with a guard or without targets")
		}
	}
	targets := make([]int, len(names))
	for i, name := range names {
		l, ok := in.scope.find(name)
		if !ok {
			return nil, fmt.Errorf("jumps to the unknown label %q", name)
		}
		targets[i] = l.next
		f.code[l.next].label = name + ": "
	}
	return targets, nil
}

func (m *module) flowOf(f *function) flow {
	fl := flow{graph: instrument.Function{Name: f.name}}
	refuse := func(in instruction, err error) {
		fl.problem = fmt.Errorf("PTX instruction at offset %#x %w", in.tokens[0].start, err)
	}

	starts := make([]bool, len(f.code)+1)
	starts[0] = true
	targets := make([][]int, len(f.code))
	for i, in := range f.code {
		var err error
		targets[i], err = f.targets(in)
		if err != nil {
			refuse(in, err)
		}
		for _, target := range targets[i] {
			starts[target] = true
		}
		starts[i+1] = starts[i+1] || in.endsBlock()
	}
	blockOf := make([]int, len(f.code))
	for i := range f.code {
		if starts[i] {
			fl.spans = append(fl.spans, span{first: i})
		}
		blockOf[i] = len(fl.spans) - 1
		fl.spans[blockOf[i]].last = i
	}

	for b, s := range fl.spans {
		var block instrument.Block
		for _, in := range f.code[s.first : s.last+1] {
			if err := m.noteCall(&block, f, in); err != nil {
				refuse(in, err)
			}
		}
		last := f.code[s.last]
		for _, target := range targets[s.last] {
			block.Next = append(block.Next, blockOf[target])
		}
		if last.endsBlock() && block.Next == nil {
			block.Next = []int{instrument.Return}
		}
		block.Conditional = last.endsBlock() && last.guard != ""
		if block.Conditional || !last.endsBlock() {
			block.Next = append(block.Next, b+1)
		}
		fl.graph.Blocks = append(fl.graph.Blocks, block)
	}
	return fl
}

// noteCall adds an instruction to its block's calls if it is one. It refuses
// what would break the rule that a function runs once for each call in a block
// that ran, and then returns.
func (m *module) noteCall(block *instrument.Block, f *function, in instruction) error {
	if in.base() == "exit" && !f.isKernel {
		return errors.New("ends the thread inside a called function")
	}
	if in.base() != "call" {
		return nil
	}
	name, arguments := in.callee()
	if len(arguments) == 0 || arguments[len(arguments)-1] != in.operands[len(in.operands)-1] {
		return errors.New("calls through a function pointer")
	}
	callee, defined := m.defined[name]
	if defined && in.guard != "" {
		return errors.New("is a predicated call")
	}
	if defined {
		block.Calls = append(block.Calls, callee)
	}
	return nil
}
