package format

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tinylib/msgp/msgp"
)

// The stream is written by hand: for each row a lane, a mask and the differences.
func TestAnArgReaderSkipsUnwantedRows(t *testing.T) {
	api := Builtin()
	set, flush := uint16(api.Lookup("clSetKernelArg")), uint16(api.Lookup("clFlush"))
	wanted := make([]bool, len(api.Functions))
	wanted[set] = true
	stream := msgp.AppendArrayHeader(nil, 21)
	// Another writer may spell a small number in more bytes.
	stream = append(stream, 0xcd, 0, 3)
	for _, v := range []int64{
		0b1100001, 1 << 40, 5, 300,
		0, 1, 0xa0,
		3, 0b1000000, -1000,
		3, 0,
		3, 0b1000000, 1,
		3, 0b1000001, -1, 2,
	} {
		stream = msgp.AppendInt64(stream, v)
	}
	column := []uint16{set, flush, set, set, set, set}
	read := func(stream []byte) (rows [][3]int64, err error) {
		decoder := forge(t, &encoder{}, len(column), stream, "args")
		err = decoder.ReadArgs(column, api.Functions, wanted, func(r *ArgReader) {
			for r.Next() {
				rows = append(rows, [3]int64{int64(r.Row), int64(r.Values()[0]), int64(r.Values()[6])})
			}
		})
		return rows, err
	}
	const handle = 1 << 40
	want := [][3]int64{{0, handle, 300}, {2, handle, -700}, {3, handle, -700}, {4, handle, -699}, {5, handle - 1, -697}}
	got, err := read(stream)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for n := range stream {
		if _, err := read(slices.Clone(stream[:n])); err == nil {
			t.Errorf("the first %d bytes gave no error", n)
		}
	}
}
