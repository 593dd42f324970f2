package format

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tinylib/msgp/msgp"
)

// The stream is written by hand: for each row a lane, a mask and the differences.
func TestAnArgReaderSkipsAndFolds(t *testing.T) {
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
	read := func(stream []byte, foldUntil int) (rows [][3]int64, err error) {
		var last [6]uint64
		err = forge(t, &encoder{}, len(column), stream, "args").ReadArgs(column, api.Functions, wanted, func(r *ArgReader) {
			for r.Next() {
				rows, last[r.Row] = append(rows, [3]int64{int64(r.Row), int64(r.Values()[0])}), r.Values()[6]
				r.Fold(foldUntil, &last[r.Row])
			}
		})
		for i := range rows {
			rows[i][2] = int64(last[rows[i][0]])
		}
		return rows, err
	}
	const handle = 1 << 40
	for foldUntil, want := range map[int][][3]int64{
		0: {{0, handle, 300}, {2, handle, -700}, {3, handle, -700}, {4, handle, -699}, {5, handle - 1, -697}},
		4: {{0, handle, -700}, {4, handle, -699}, {5, handle - 1, -697}},
		6: {{0, handle, -699}, {5, handle - 1, -697}},
	} {
		got, err := read(stream, foldUntil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("folding until row %d: %v\n%s", foldUntil, err, diff)
		}
	}
	for n := range stream {
		if _, err := read(slices.Clone(stream[:n]), 0); err == nil {
			t.Errorf("the first %d bytes gave no error", n)
		}
	}
}
