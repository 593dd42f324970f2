package analyze

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"

	"ptitrace/format"

	"github.com/apache/arrow/go/v17/arrow"
)

// Translate puts the columns of a chunk in the run's terms, according to what each holds.
// An ID that the trace does not describe becomes 0.
func (t *Trace) Translate(columns []format.Column) error {
	for _, c := range columns {
		switch c.Holds {
		case format.HoldsTime:
			shift(format.ValuesOf[int64](c.Values), t.Offset)
		case format.HoldsThread:
			t.ids.threads.apply(format.ValuesOf[uint32](c.Values))
		case format.HoldsKernel:
			t.ids.kernels.apply(format.ValuesOf[uint32](c.Values))
		case format.HoldsQueue:
			t.ids.queues.apply(format.ValuesOf[uint32](c.Values))
		case format.HoldsFunction:
			if err := t.translateFunctions(format.ValuesOf[uint16](c.Values)); err != nil {
				return err
			}
		}
	}
	return nil
}

func shift(times []int64, by int64) {
	if by == 0 {
		return
	}
	for i := range times {
		times[i] += by
	}
}

func (t *Trace) translateFunctions(column []uint16) error {
	if !allBelow(column, len(t.functions)) {
		return errors.New("it names a function that the trace's table lacks")
	}
	if !t.sameFunctions {
		for i, f := range column {
			column[i] = t.functions[f]
		}
	}
	return nil
}

// allBelow looks at four values at a time. The limit must be below 1<<15.
func allBelow(column []uint16, limit int) bool {
	const lanes, top = 0x0001000100010001, 1 << 15
	var over uint64
	raw, lift := arrow.GetBytes(column), uint64(top-limit)*lanes
	for ; len(raw) >= 8; raw = raw[8:] {
		four := binary.NativeEndian.Uint64(raw)
		over |= four | (four + lift)
	}
	for _, v := range column[len(column)&^3:] {
		over |= uint64(v) | (uint64(v) + lift)
	}
	return over&(top*lanes) == 0
}

// RunLength counts the leading values of a column that equal its first.
func RunLength[T format.Integer](column []T) int {
	// Runs are long, so blocks are compared as bytes, which the processor does many at a time.
	const block = 256
	n, raw, size := 0, arrow.GetBytes(column), int(reflect.TypeFor[T]().Size())
	for n+block < len(column) && bytes.Equal(raw[n*size:][:block*size], raw[(n+1)*size:][:block*size]) {
		n += block
	}
	for n < len(column) && column[n] == column[0] {
		n++
	}
	return n
}
