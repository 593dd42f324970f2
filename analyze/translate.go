package analyze

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"

	"github.com/apache/arrow/go/v17/arrow"
)

// TranslateThreads turns a column of the trace's IDs into the run's. Those that it does not describe become 0.
func (t *Trace) TranslateThreads(column []uint32) { t.ids.threads.apply(column) }

// TranslateKernels is TranslateThreads for kernels.
func (t *Trace) TranslateKernels(column []uint32) { t.ids.kernels.apply(column) }

// TranslateQueues is TranslateThreads for queues.
func (t *Trace) TranslateQueues(column []uint32) { t.ids.queues.apply(column) }

// TranslateFunctions turns indexes of the trace's API table into the run's.
func (t *Trace) TranslateFunctions(column []uint16) error {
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
func RunLength[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int32 | ~int64](column []T) int {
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
