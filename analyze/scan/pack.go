package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"ptitrace/format"
)

// Putting rows in time order holds a chunk of every trace at once, since the ranks of a job all run at
// the same time. Decoded, that is megabytes for each rank, and a real job can have thousands of ranks.
// So all chunks but a few wait in memory in the packed form of this file, about a fifteenth of the size.
// The file's own coding would not do: it cannot be decoded a piece at a time, nor is it in time order.

// packedPiece is some rows of a batch, in time order.
type packedPiece struct {
	// key is that of the first row.
	key int64
	// count is the number of integers in steps.
	rows, count int32
	// steps has what appendSparse made of the steps of all columns, and long the arguments' long data.
	steps, long []byte
}

func (p *packedPiece) size() int64 {
	const own = 64
	return int64(own + cap(p.steps) + cap(p.long))
}

// packer turns each value into a step: its difference from the value in the row above, which is mostly 0.
type packer struct {
	steps []int64
	bytes []byte
	// above[n] has the values of the last call that had n values. It is valid if bit n of used is set.
	above [format.MaxValues + 1][format.MaxValues]uint64
	used  uint64
}

func (p *packer) pack(b Batch, rows []int32) packedPiece {
	h := b.head()
	piece := packedPiece{rows: int32(len(rows))}
	p.steps = p.steps[:0]
	for i := range h.fields {
		if h.has(&h.fields[i]) {
			p.steps = h.fields[i].Values.AppendSteps(p.steps, rows)
		}
	}
	if calls, ok := b.(*Calls); ok && h.columns&Arguments != 0 {
		piece.long = p.packArgs(calls, rows)
	}
	p.bytes = appendSparse(p.bytes[:0], p.steps)
	piece.count, piece.steps = int32(len(p.steps)), slices.Clone(p.bytes)
	return piece
}

// unpack fills a batch from a piece of the batch that had this head.
func (p *packer) unpack(into Batch, head Head, piece packedPiece) {
	h := into.head()
	h.reset(head, int(piece.rows))
	p.steps = resize(p.steps, int(piece.count))
	readSparse(p.steps, piece.steps)
	steps := p.steps
	for i := range h.fields {
		if h.has(&h.fields[i]) {
			h.fields[i].Values.SumSteps(steps[:h.rows])
			steps = steps[h.rows:]
		}
	}
	if calls, ok := into.(*Calls); ok && h.columns&Arguments != 0 {
		calls.functions = h.run.Functions
		p.unpackArgs(calls, steps, piece.long)
	}
}

// rowAbove returns the values of the last call that had n values. They are 0 at the start of a piece.
func (p *packer) rowAbove(n int) []uint64 {
	if p.used&(1<<n) == 0 {
		p.used |= 1 << n
		clear(p.above[n][:n])
	}
	return p.above[n][:n]
}

// packArgs adds, for each row, the size of its long data and the steps of its values.
func (p *packer) packArgs(b *Calls, rows []int32) (long []byte) {
	steps := p.steps
	p.used = 0
	for _, row := range rows {
		args := b.Args(int(row))
		steps = append(steps, int64(len(args.Long)))
		long = append(long, args.Long...)
		above := p.rowAbove(len(args.Values))
		steps = slices.Grow(steps, len(above))[:len(steps)+len(above)]
		added := steps[len(steps)-len(above):][:len(above)]
		for i, v := range args.Values[:len(above)] {
			added[i] = int64(v - above[i])
			above[i] = v
		}
	}
	p.steps = steps
	return long
}

func (p *packer) unpackArgs(b *Calls, steps []int64, long []byte) {
	b.args.Reset()
	b.args.Values = slices.Grow(b.args.Values, len(steps))
	p.used = 0
	for _, function := range b.Function {
		size := steps[0]
		values := p.rowAbove(b.functions[function].Values())
		for i, step := range steps[1:][:len(values)] {
			values[i] += uint64(step)
		}
		b.args.Append(values, long[:size])
		steps, long = steps[1+len(values):], long[size:]
	}
}

const maskBits = 64

// appendSparse appends, for each 64 values, a mask of those that are not 0, and then those.
func appendSparse(b []byte, values []int64) []byte {
	for group := range slices.Chunk(values, maskBits) {
		var mask uint64
		for i, v := range group {
			nonZero := uint64(v|-v) >> 63
			mask |= nonZero << (i % maskBits)
		}
		b = binary.AppendUvarint(b, mask)
		for ; mask != 0; mask &= mask - 1 {
			b = binary.AppendVarint(b, group[bits.TrailingZeros64(mask)])
		}
	}
	return b
}

func readSparse(into []int64, b []byte) {
	clear(into)
	for group := range slices.Chunk(into, maskBits) {
		mask, n := binary.Uvarint(b)
		b = b[n:]
		for ; mask != 0; mask &= mask - 1 {
			group[bits.TrailingZeros64(mask)], n = binary.Varint(b)
			b = b[n:]
		}
	}
}
