package export

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"slices"
)

// This file has Parquet's two codings of integers: the hybrid of RLE and bit-packing, and DELTA_BINARY_PACKED.

// appendRepeat appends a run of the RLE hybrid coding: n times one value of so many bits.
func appendRepeat(b []byte, n int, value uint32, width int) []byte {
	b = binary.AppendUvarint(b, uint64(n)<<1)
	return binary.LittleEndian.AppendUint32(b, value)[:len(b)+(width+7)/8]
}

// beginPacked begins that coding's other kind of run: n values, padded to a multiple of 8.
func beginPacked(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n+7)/8<<1|1) }

// appendRun appends values that are not negative, as one run of either kind.
func appendRun[T signed](b []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return b
	}
	if constant(values) {
		return appendRepeat(b, len(values), uint32(values[0]), width)
	}
	b, whole := beginPacked(b, len(values)), len(values)&^7
	var rest [8]T
	if b = appendBits(b, values[:whole], 0, uint(width)); copy(rest[:], values[whole:]) > 0 {
		b = appendBits(b, rest[:], 0, uint(width))
	}
	return b
}

// appendBits appends a multiple of 8 values, each less base and in width bits, the lowest bit first.
func appendBits[T signed](b []byte, values []T, base T, width uint) []byte {
	at, end := len(b), len(b)+len(values)/8*int(width)
	b = slices.Grow(b, end-at+8)[:end+8]
	if width <= 8 {
		// Eight values fit in a word and fill whole bytes.
		pair := func(v []T) uint64 { return uint64(v[0]-base) | uint64(v[1]-base)<<(width&63) }
		for ; len(values) >= 8; values, at = values[8:], at+int(width) {
			low, high := pair(values)|pair(values[2:])<<(2*width&63), pair(values[4:])|pair(values[6:])<<(2*width&63)
			binary.LittleEndian.PutUint64(b[at:], low|high<<(4*width&63))
		}
		return b[:end]
	}
	var word uint64
	mask, used := ^uint64(0)>>(64-width), uint(0)
	for _, v := range values {
		field := uint64(v-base) & mask
		word |= field << (used & 63)
		if used += width; used >= 64 {
			binary.LittleEndian.PutUint64(b[at:], word)
			at, used = at+8, used-64
			word = field >> (width - used)
		}
	}
	binary.LittleEndian.PutUint64(b[at:], word)
	return b[:end]
}

// A block of deltas is stored less the least of them, and each of its groups has a width of its own.
const (
	blockDeltas = 128
	blockGroups = 4
	groupDeltas = blockDeltas / blockGroups
)

// appendDeltas appends values in the coding DELTA_BINARY_PACKED. Differences wrap, as it allows.
func appendDeltas[T int32 | int64](b []byte, values []T) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(b, blockDeltas), blockGroups), uint64(len(values)))
	if len(values) == 0 {
		return binary.AppendVarint(b, 0)
	}
	b = binary.AppendVarint(b, int64(values[0]))
	var deltas [blockDeltas]T
	mask := ^uint64(0) >> (64 - reflect.TypeFor[T]().Bits())
	for ; len(values) > 1; values = values[min(blockDeltas, len(values)-1):] {
		block := values[:min(blockDeltas+1, len(values))]
		if constant(block) {
			b = append(b, make([]byte, 1+blockGroups)...)
			continue
		}
		last, least := block[0], block[1]-block[0]
		for i, v := range block[1:] {
			deltas[i%blockDeltas], least, last = v-last, min(least, v-last), v
		}
		fill(deltas[len(block)-1:], least)
		b = append(binary.AppendVarint(b, int64(least)), make([]byte, blockGroups)...)
		widths := len(b) - blockGroups
		for g := range blockGroups {
			group := deltas[g*groupDeltas:][:groupDeltas]
			var all T
			for _, d := range group {
				all |= d - least
			}
			if width := bits.Len64(uint64(all) & mask); width > 0 {
				b[widths+g] = byte(width)
				b = appendBits(b, group, least, uint(width))
			}
		}
	}
	return b
}
