package format

import (
	"errors"
	"fmt"
	"slices"
)

// Captures is the record of a KindCaptures chunk, and the sum of all of them in a trace.
type Captures struct {
	Launches []Capture    `msgpack:"launches,omitempty"`
	Tallies  []Tally      `msgpack:"tallies,omitempty"`
	Counts   []InstCounts `msgpack:"counts,omitempty"`
}

// Capture is one launch with its memory.
type Capture struct {
	Launch `msgpack:",inline"`
	// Number counts the launches of kernels of this name, from 1, over all processes.
	Number int `msgpack:"number"`
	// KernelID and Device are IDs from the Descriptions.
	KernelID uint32 `msgpack:"kernel_id"`
	Device   uint32 `msgpack:"device"`
	// Constants holds the specialisation constants of a SPIR-V program, by id.
	Constants map[uint32][]byte `msgpack:"constants,omitempty"`
	// Before and After hold the contents of each region.
	Before []Blob `msgpack:"before"`
	After  []Blob `msgpack:"after"`
	// Unfinished is set, and After is empty, if the launch was not seen to succeed.
	Unfinished bool `msgpack:"unfinished,omitempty"`
	// Obstacle says why the launch cannot be replayed, if it cannot.
	Obstacle string `msgpack:"obstacle,omitempty"`
}

// Label names the launch in a message.
func (c *Capture) Label() string { return fmt.Sprintf("%s, launch %d", c.Kernel, c.Number) }

// Tally counts the launches of one kernel that matched the capture's pattern.
type Tally struct {
	KernelID uint32 `msgpack:"kernel_id"`
	Device   uint32 `msgpack:"device"`
	Name     string `msgpack:"name"`
	Launches int    `msgpack:"launches"`
	Captured int    `msgpack:"captured"`
	// OverBudget counts the launches that were wanted and did not fit.
	OverBudget int `msgpack:"over_budget,omitempty"`
}

// InstCounts says how often each instruction of one kernel ran, summed over
// its work-items and over the launches that were collected.
type InstCounts struct {
	Name   string `msgpack:"name"`
	Device string `msgpack:"device"`
	// Set names the instruction set: "SPIR-V" or "PTX". From says where the module came from.
	Set  string `msgpack:"set,omitempty"`
	From string `msgpack:"from,omitempty"`

	Runs      int    `msgpack:"runs"`
	Collected int    `msgpack:"collected"`
	WorkItems uint64 `msgpack:"work_items"`
	// Mismatched counts the collected launches whose outputs changed under counting.
	Mismatched int `msgpack:"mismatched,omitempty"`
	// Notes says why launches were not collected, and how outputs differed.
	Notes []string `msgpack:"notes,omitempty"`

	Files        []SourceFile `msgpack:"files,omitempty"`
	Instructions []InstCount  `msgpack:"instructions"`
	// Continues marks more instructions for the InstCounts before it.
	Continues bool `msgpack:"continues,omitempty"`
}

// SourceFile is a file that instructions come from. Text is empty unless the
// file is a program that the trace holds.
type SourceFile struct {
	Name string `msgpack:"name"`
	Text Blob   `msgpack:"text"`
}

// InstCount is one instruction and its count.
type InstCount struct {
	Offset int    `msgpack:"offset"`
	Opcode string `msgpack:"opcode"`
	Text   string `msgpack:"text"`
	Count  uint64 `msgpack:"count"`
	// File indexes InstCounts.Files if Line is not 0.
	File int `msgpack:"file,omitempty"`
	Line int `msgpack:"line,omitempty"`
}

// WriteCounts stores one kernel's counts, in as many chunks as they need.
func (w *Writer) WriteCounts(counts InstCounts) error {
	const perChunk = 1 << 13
	for rest := counts.Instructions; ; counts = (InstCounts{Continues: true}) {
		n := min(len(rest), perChunk)
		counts.Instructions, rest = rest[:n], rest[n:]
		if err := w.WriteRecord(KindCaptures, &Captures{Counts: []InstCounts{counts}}); err != nil || len(rest) == 0 {
			return err
		}
	}
}

// ReadCaptures returns all that a trace holds of captures and counts, and the
// chunks of those that are damaged.
func ReadCaptures(r *Reader) (all Captures, damage []error) {
	var d Decoder
	for _, chunk := range r.Chunks {
		if chunk.Kind != KindCaptures {
			continue
		}
		var part Captures
		err := d.Load(r, chunk)
		if err == nil {
			err = d.Record(&part)
		}
		if err == nil {
			err = d.damage(all.add(part, len(damage) == 0))
		}
		if err != nil {
			damage = append(damage, err)
		}
	}
	return all, damage
}

func (all *Captures) add(part Captures, unbroken bool) error {
	for _, c := range part.Launches {
		if err := c.validate(); err != nil {
			return fmt.Errorf("%s: %w", c.Label(), err)
		}
		all.Launches = append(all.Launches, c)
	}
	all.Tallies = append(all.Tallies, part.Tallies...)
	for _, counts := range part.Counts {
		instructions := counts.Instructions
		if !counts.Continues {
			counts.Instructions = nil
			all.Counts = append(all.Counts, counts)
		} else if !unbroken || len(all.Counts) == 0 {
			return errors.New("it continues instruction counts whose start may be lost")
		}
		last := &all.Counts[len(all.Counts)-1]
		if slices.ContainsFunc(instructions, func(in InstCount) bool {
			return in.Line < 0 || in.Line > 0 && (in.File < 0 || in.File >= len(last.Files))
		}) {
			return errors.New("an instruction's source line does not exist")
		}
		last.Instructions = append(last.Instructions, instructions...)
	}
	return nil
}

func (c *Capture) validate() error {
	fits := func(region Region, contents Blob) bool { return region.Size == uint64(contents.Size) }
	if !slices.EqualFunc(c.Regions, c.Before, fits) || !c.Unfinished && !slices.EqualFunc(c.Regions, c.After, fits) {
		return errors.New("its memory does not match its description")
	}
	return c.Validate()
}
