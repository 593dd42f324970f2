package columnar

import (
	"bytes"

	"github.com/apache/arrow/go/v17/arrow"
)

// The functions that take a Builder return either their input or memory that the Builder lends.

// Compute returns a value for each row.
func Compute[T Integer](b *Builder, value func(row int) T) []T {
	values := lend[T](b, b.rows)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

// Constant reports whether there are values and all are the same, as in most
// columns of most batches. It compares memory, at a fraction of a loop's cost.
func Constant[T Integer](values []T) bool {
	return len(values) > 0 && bytes.Equal(arrow.GetBytes(values[1:]), arrow.GetBytes(values[:len(values)-1]))
}

// Fill sets all the values to one, and returns them.
func Fill[T any](values []T, value T) []T {
	if len(values) > 0 {
		values[0] = value
	}
	for n := 1; n < len(values); n *= 2 {
		copy(values[n:], values[:n])
	}
	return values
}

// Repeat returns the same value for each row.
func Repeat[T Integer](b *Builder, value T) []T { return Fill(lend[T](b, b.rows), value) }

// LookUp returns the element of table for each index.
func LookUp[T, I Integer](b *Builder, table []T, indexes []I) []T {
	if Constant(indexes) {
		return Repeat(b, table[indexes[0]])
	}
	values := lend[T](b, len(indexes))[:len(indexes)]
	for i, index := range indexes {
		values[i] = table[index]
	}
	return values
}

// Subtract returns each value less the same row of other.
func Subtract(b *Builder, values, other []int64) []int64 {
	if Constant(other) {
		return Shift(b, values, -other[0])
	}
	differences := lend[int64](b, len(values))[:len(values)]
	for i, v := range other[:len(values)] {
		differences[i] = values[i] - v
	}
	return differences
}

// Shift returns each value plus by.
func Shift(b *Builder, values []int64, by int64) []int64 {
	if by == 0 {
		return values
	}
	shifted := lend[int64](b, len(values))[:len(values)]
	for i, v := range values {
		shifted[i] = v + by
	}
	return shifted
}

// AsSigned returns the same memory as values of T, which must have the size of U.
func AsSigned[T Signed, U Integer](values []U) []T { return arrow.GetData[T](arrow.GetBytes(values)) }

// Widen returns the values as a wider type.
func Widen[T Signed, U Integer](b *Builder, values []U) []T {
	if Constant(values) {
		return Repeat(b, T(values[0]))
	}
	return Compute(b, func(row int) T { return T(values[row]) })
}
