package calltext

import (
	"bytes"

	"ptitrace/analyze"
	"ptitrace/format"
)

// Programs repeat their calls, pointers and all, so the text of recent
// arguments is kept.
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

// AppendArgs appends " name = value" for each argument of row i.
func (f *Formatter) AppendArgs(text []byte, b *analyze.Calls, i int) []byte {
	args, p, kernel := b.Args(i), f.planOf(b.Function[i]), b.Kernel[i]
	var long []byte
	if len(p.shown) > len(p.params) {
		if long = args.Long; len(long) > mostRemembered {
			return f.spell(text, &args, p, kernel)
		}
	}
	hash := uint64(b.Function[i])
	for _, at := range p.shown {
		hash = hash*31 + args.Values[at]
	}
	m := &f.memos[hash*0x9e3779b97f4a7c15>>(64-memoBits)]
	if m.plan != p || m.kernel != kernel || !m.hasValues(&args) || !bytes.Equal(m.long, long) {
		m.plan, m.kernel, m.values, m.long = p, kernel, m.values[:0], append(m.long[:0], long...)
		for _, at := range p.shown {
			m.values = append(m.values, args.Values[at])
		}
		m.text = f.spell(m.text[:0], &args, p, kernel)
	}
	return append(text, m.text...)
}

func (m *memo) hasValues(args *format.Args) bool {
	for n, at := range m.plan.shown {
		if m.values[n] != args.Values[at] {
			return false
		}
	}
	return true
}
