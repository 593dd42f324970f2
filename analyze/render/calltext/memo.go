package calltext

import (
	"bytes"

	"ptitrace/analyze/scan"
)

// Programs repeat their calls, pointers and all, so the text of recent arguments is kept.
// That saves 10% of the log of a recording of 20 million calls.
const (
	memoBits = 9
	// mostRemembered bounds the long data of a call that is kept.
	mostRemembered = 256
)

// memo is a call's text, and all that the text depends on.
type memo struct {
	plan       *plan
	kernel     uint32
	values     []uint64
	long, text []byte
}

// AppendArgs appends " name = value" for each argument of row i of a batch that has Arguments and Kernels.
func (f *Formatter) AppendArgs(text []byte, b *scan.Calls, i int) []byte {
	p := f.planOf(b.Function[i])
	values, kernel := b.Values(i), b.Kernel[i]
	var long []byte
	if len(p.shown) > len(p.params) {
		long = b.Args(i).Long
	}
	if len(long) > mostRemembered {
		return f.spell(text, b, i, p)
	}
	hash := uint64(b.Function[i])
	for _, at := range p.shown {
		hash = hash*31 + values[at]
	}
	hash *= 0x9e3779b97f4a7c15
	slot := hash >> (64 - memoBits)
	if f.latest[slot] != uint32(hash>>16) {
		// Calls that never come again must not pay for being kept.
		f.latest[slot] = uint32(hash >> 16)
		return f.spell(text, b, i, p)
	}
	m := &f.memos[slot]
	if m.plan != p || m.kernel != kernel || !m.hasValues(values) || !bytes.Equal(m.long, long) {
		*m = memo{plan: p, kernel: kernel, values: m.values[:0], long: append(m.long[:0], long...), text: m.text}
		for _, at := range p.shown {
			m.values = append(m.values, values[at])
		}
		m.text = f.spell(m.text[:0], b, i, p)
	}
	return append(text, m.text...)
}

func (m *memo) hasValues(values []uint64) bool {
	for n, at := range m.plan.shown {
		if m.values[n] != values[at] {
			return false
		}
	}
	return true
}
