package format

import (
	"encoding/binary"
	"iter"
)

const (
	// MaxValues is the most values that one call's arguments may take.
	MaxValues = 62
	// ShortData is the size up to which pointed-to data is stored as a value.
	ShortData = 8
	// MaxData is how many bytes are kept of what one argument points to.
	MaxData = 1 << 20

	// lanes is explained at argEncoder.
	lanes = 16
)

// Args are one call's arguments.
type Args struct {
	Function *Function
	// Values holds one value per parameter, then the result, then two for each
	// parameter that has data: the data's size plus one (0 if it was not read),
	// and the data itself, little-endian, if it is short. ResultAt and SizeAt give their places.
	Values []uint64
	// Long joins the data that is not short, in order.
	Long []byte
}

// ResultAt is the place of the result in Args.Values. The value of parameter i is at i.
func (f *Function) ResultAt() int { return len(f.Params) }

// SizeAt is the place in Args.Values of the size of the data of parameter i. Its short data is next.
// For a parameter without data it is the place of the next size, and for len(Params) the number of values.
func (f *Function) SizeAt(i int) int {
	at := f.ResultAt() + 1
	for j := range f.Params[:i] {
		if f.Params[j].Data != "" {
			at += 2
		}
	}
	return at
}

// Sizes yields the index of each parameter that has data, and its SizeAt.
func (f *Function) Sizes() iter.Seq2[int, int] {
	return func(yield func(param, at int) bool) {
		for i := range f.Params {
			if f.Params[i].Data != "" && !yield(i, f.SizeAt(i)) {
				return
			}
		}
	}
}

// longSize is how many bytes of Args.Long belong to the data whose size has this value.
func longSize(value uint64) uint64 {
	if value <= ShortData+1 {
		return 0
	}
	return value - 1
}

// Result is the handle or pointer that the call returned.
func (a Args) Result() uint64 { return a.Values[a.Function.ResultAt()] }

// Data returns what parameter i pointed to, if that was kept. Short data is placed in buf.
func (a Args) Data(i int, buf *[ShortData]byte) ([]byte, bool) {
	at := a.Function.SizeAt(i)
	if a.Function.Params[i].Data == "" || a.Values[at] == 0 {
		return nil, false
	}
	size := a.Values[at] - 1
	if size <= ShortData {
		binary.LittleEndian.PutUint64(buf[:], a.Values[at+1])
		return buf[:size], true
	}
	long := a.Long
	for earlier := a.Function.SizeAt(0); earlier < at; earlier += 2 {
		long = long[longSize(a.Values[earlier]):]
	}
	return long[:size], true
}
