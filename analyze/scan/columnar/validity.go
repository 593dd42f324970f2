package columnar

import "github.com/apache/arrow/go/v17/arrow/bitutil"

// Validity says which rows of a column are not null.
type Validity struct {
	bits  []byte
	nulls int
}

// Required is the validity of a column that can never be null.
var Required Validity

// Validity returns that of the column.
func (c Column) Validity() Validity {
	switch {
	case !c.Nullable:
		return Required
	case c.Data.NullN() == 0:
		return Validity{bits: []byte{}}
	default:
		return Validity{c.Data.Buffers()[0].Bytes(), c.Data.NullN()}
	}
}

// Unless makes null the rows whose value is missing.
func Unless[T Integer](b *Builder, values []T, missing T) Validity {
	bits := lend[byte](b, (len(values)+7)/8)
	if Constant(values) {
		Fill(bits, 0xff*bit(values[0] != missing))
		return Validity{bits, len(values) * int(bit(values[0] == missing))}
	}
	whole := len(values) / 8
	for i := range whole {
		v := (*[8]T)(values[8*i:])
		low := bit(v[0] != missing) | bit(v[1] != missing)<<1 | bit(v[2] != missing)<<2 | bit(v[3] != missing)<<3
		high := bit(v[4] != missing) | bit(v[5] != missing)<<1 | bit(v[6] != missing)<<2 | bit(v[7] != missing)<<3
		bits[i] = low | high<<4
	}
	clear(bits[whole:])
	for i, v := range values[8*whole:] {
		bits[whole] |= bit(v != missing) << i
	}
	return Validity{bits, len(values) - bitutil.CountSetBits(bits, 0, len(values))}
}

// Only makes null the rows that do not have this value.
func Only[T Integer](b *Builder, values []T, wanted T) Validity {
	others := Unless(b, values, wanted)
	for i := range others.bits {
		others.bits[i] ^= 0xff
	}
	return Validity{others.bits, len(values) - others.nulls}
}

// Where makes null the rows for which known is false.
func (b *Builder) Where(known func(row int) bool) Validity {
	return Unless(b, Compute(b, func(row int) byte { return bit(known(row)) }), 0)
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
