package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"ptitrace/analyze"
	"ptitrace/format"
)

// packedPiece is rows of a batch in a fifteenth of their size. It never leaves this process.
type packedPiece struct {
	// key is that of the first row.
	key         int64
	rows, count int32
	// steps are count differences, as appendSparse writes them.
	steps, long []byte
}

func (p *packedPiece) size() int64 {
	const own = 64
	return int64(own + cap(p.steps) + cap(p.long))
}

// packer turns each value into its difference from the one above it, which is mostly 0.
type packer struct {
	steps []int64
	bytes []byte
	// above holds, by their number, the values of the last call that had so many.
	above [format.MaxValues + 1][format.MaxValues]uint64
	used  uint64
}

func (p *packer) pack(b Batch, fields []field, rows []int32) packedPiece {
	piece, columns := packedPiece{rows: int32(len(rows))}, b.head().columns
	p.steps = p.steps[:0]
	for _, f := range fields {
		if f.in&columns != 0 {
			p.steps = f.values.appendSteps(p.steps, rows)
		}
	}
	if calls, ok := b.(*Calls); ok && columns&Arguments != 0 {
		piece.long = p.packArgs(calls, rows)
	}
	p.bytes = appendSparse(p.bytes[:0], p.steps)
	piece.count, piece.steps = int32(len(p.steps)), slices.Clone(p.bytes)
	return piece
}

func (p *packer) unpack(into Batch, fields []field, head Head, piece packedPiece, run *analyze.Run) {
	head.rows = int(piece.rows)
	*into.head() = head
	p.steps = resize(p.steps, int(piece.count))
	readSparse(p.steps, piece.steps)
	steps := p.steps
	for _, f := range fields {
		if f.in&head.columns != 0 {
			f.values.sumSteps(steps[:head.rows])
			steps = steps[head.rows:]
		}
	}
	if calls, ok := into.(*Calls); ok && head.columns&Arguments != 0 {
		calls.functions = run.Functions
		p.unpackArgs(calls, steps, piece.long)
	}
}

func (s slice[T]) appendSteps(steps []int64, rows []int32) []int64 {
	values, all := *s.values, slices.Grow(steps, len(rows))[:len(steps)+len(rows)]
	added, above := all[len(steps):][:len(rows)], int64(0)
	for i, row := range rows {
		v := int64(values[row])
		added[i], above = v-above, v
	}
	return all
}

func (s slice[T]) sumSteps(steps []int64) {
	values, sum := resize(*s.values, len(steps))[:len(steps)], int64(0)
	for i, step := range steps {
		sum += step
		values[i] = T(sum)
	}
	*s.values = values
}

// rowAbove returns the last so many values, which are 0 at the start of a piece.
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
		steps, long = append(steps, int64(len(args.Long))), append(long, args.Long...)
		above := p.rowAbove(len(args.Values))
		steps = slices.Grow(steps, len(above))[:len(steps)+len(above)]
		added := steps[len(steps)-len(above):][:len(above)]
		for i, v := range args.Values[:len(above)] {
			added[i], above[i] = int64(v-above[i]), v
		}
	}
	p.steps = steps
	return long
}

func (p *packer) unpackArgs(b *Calls, steps []int64, long []byte) {
	b.args.Reset()
	b.args.Values, p.used = slices.Grow(b.args.Values, len(steps)), 0
	for _, function := range b.Function {
		size, values := steps[0], p.rowAbove(b.functions[function].Values())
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
			mask |= uint64(v|-v) >> 63 << (i % maskBits)
		}
		for b = binary.AppendUvarint(b, mask); mask != 0; mask &= mask - 1 {
			b = binary.AppendVarint(b, group[bits.TrailingZeros64(mask)])
		}
	}
	return b
}

func readSparse(into []int64, b []byte) {
	clear(into)
	for group := range slices.Chunk(into, maskBits) {
		mask, n := binary.Uvarint(b)
		for b = b[n:]; mask != 0; mask, b = mask&(mask-1), b[n:] {
			group[bits.TrailingZeros64(mask)], n = binary.Varint(b)
		}
	}
}
