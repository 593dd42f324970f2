// Package instrument holds what the two kernel rewriters, spirv and ptx, have
// in common: the description of a rewritten kernel, and the choice of where
// its counters go.
//
// A rewritten kernel takes one more argument, a zeroed buffer of 64-bit
// counters. Each work-item counts in private memory and adds its counts to the
// buffer once, when it returns. The buffer holds several copies of each counter
// ("stripes"), so that work-items that end together do not fight for one word.
package instrument

import (
	"encoding/binary"
	"fmt"
)

// Instruction is one instruction of the kernel as it was before rewriting.
type Instruction struct {
	Offset int // in bytes, from the start of the module
	Opcode string
	Text   string
	File   string // empty if the module has no line information
	Line   int    // 0 if unknown
	At     BlockRef
}

// Layout places each copy of each counter in the buffer.
type Layout struct {
	Stripes int
	// StripeStep and CounterStep are distances in 64-bit words.
	StripeStep, CounterStep int
}

// Kernel is a kernel that has been rewritten to count.
type Kernel struct {
	// Module is the rewritten module, in the language of the original.
	Module []byte
	// Instructions lists the kernel and every function that it can call, in module order.
	Instructions []Instruction
	Plan         *Plan
	Layout       Layout
}

// BufferSize returns the size in bytes of the kernel's extra argument.
func (k *Kernel) BufferSize() int {
	last := max(len(k.Plan.Counters)-1, 0)
	return 8 * ((k.Layout.Stripes-1)*k.Layout.StripeStep + last*k.Layout.CounterStep + 1)
}

// Counts returns how often each of k.Instructions ran, from the counter buffer
// that a launch of workItems work-items left behind.
func (k *Kernel) Counts(buffer []byte, workItems uint64) ([]uint64, error) {
	if len(buffer) != k.BufferSize() {
		return nil, fmt.Errorf("counter buffer has %d bytes, want %d", len(buffer), k.BufferSize())
	}
	counters := make([]uint64, len(k.Plan.Counters))
	for c := range counters {
		for s := range k.Layout.Stripes {
			counters[c] += binary.LittleEndian.Uint64(buffer[8*(s*k.Layout.StripeStep+c*k.Layout.CounterStep):])
		}
	}
	blocks, err := k.Plan.Solve(counters, workItems)
	if err != nil {
		return nil, err
	}
	counts := make([]uint64, len(k.Instructions))
	for i, inst := range k.Instructions {
		counts[i] = blocks[inst.At.Function][inst.At.Block]
	}
	return counts, nil
}
