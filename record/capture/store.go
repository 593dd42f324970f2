package capture

import (
	"bytes"
	"hash/maphash"
	"maps"
	"slices"

	"ptitrace/format"
)

// store writes captures within a budget. Contents that the trace already holds cost nothing.
type store struct {
	out *format.Writer
	// budget is the whole; left is what has not been spent.
	budget, left uint64
	// inFlight is the memory of the launches that are being copied. The budget
	// bounds that too, and so what capturing adds to the program's and our memory.
	inFlight uint64
	// held has a fast hash of each stored region. It only does the accounts: the
	// writer decides by SHA-256 what is equal.
	held map[uint64]bool
	seed maphash.Seed
}

func newStore(out *format.Writer, budget int64) *store {
	return &store{out: out, budget: uint64(budget), left: uint64(budget), held: map[uint64]bool{}, seed: maphash.MakeSeed()}
}

func (s *store) reserve(size uint64) bool {
	if size > min(s.budget-s.inFlight, format.MaxBlobSize) {
		return false
	}
	s.inFlight += size
	return true
}

func (s *store) release(size uint64) { s.inFlight -= size }

// Upper bounds on what the format adds to a capture's memory.
const (
	launchOverhead = 512
	argOverhead    = 384
	regionOverhead = 256 // for each of before and after; also a thousandth of the contents
)

// add stores a capture with its memory, unless that would exceed the budget.
func (s *store) add(c *format.Capture, before, after [][]byte) bool {
	cost := uint64(launchOverhead + len(c.Kernel) + len(c.Obstacle))
	for _, arg := range c.Args {
		cost += argOverhead + uint64(len(arg.Value))
	}
	changed := make([]bool, len(after))
	fresh := map[uint64]bool{}
	charge := func(data []byte) {
		cost += regionOverhead + uint64(len(data))/1000
		if hash := maphash.Bytes(s.seed, data); !s.held[hash] && !fresh[hash] {
			fresh[hash], cost = true, cost+uint64(len(data))
		}
	}
	for i, data := range before {
		charge(data)
		if after != nil && !bytes.Equal(data, after[i]) {
			changed[i] = true
			charge(after[i])
		}
	}
	if cost > s.left {
		return false
	}
	s.left -= cost
	maps.Copy(s.held, fresh)

	// The writer keeps its first error, and the recorder reports that.
	c.Before = make([]format.Blob, len(before))
	for i, data := range before {
		c.Before[i], _ = s.out.WriteBlob(data)
	}
	c.After = slices.Clone(c.Before[:len(after)])
	for i, data := range after {
		if changed[i] {
			c.After[i], _ = s.out.WriteBlob(data)
		}
	}
	s.write(&format.Captures{Launches: []format.Capture{*c}})
	return true
}

func (s *store) write(record *format.Captures) {
	_ = s.out.WriteRecord(format.KindCaptures, record) // the writer keeps the error
}
