package format

import (
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// Copier takes chunks of tables from one trace to another, on one goroutine. Columns go
// as they are stored, arguments are coded anew, and any other part is left out.
type Copier struct {
	functions []Function
	// hidden says, by function, which of its parameters that have data lose it.
	hidden [][]bool

	head  Chunk
	copy  encoder
	calls Calls
	args  argStream
	long  []byte
}

// NewCopier makes a copier whose copies have no data for the parameters that hide chooses, as if it had not been read.
func NewCopier(api *API, hide func(Param) bool) *Copier {
	c := &Copier{functions: api.Functions, hidden: make([][]bool, len(api.Functions))}
	for id, f := range api.Functions {
		for _, p := range f.Params {
			if p.Data != "" {
				c.hidden[id] = append(c.hidden[id], hide(p))
			}
		}
	}
	return c
}

// Take copies the chunk that d has loaded, for Writer.WriteCopy.
func (c *Copier) Take(d *Decoder) error {
	c.head, c.copy.frame, c.copy.parts = d.chunk, c.copy.frame[:0], 0
	table := map[Kind]Table{KindCalls: &c.calls, KindCommands: new(Commands), KindObjects: new(Objects), KindMarks: new(Marks)}[c.head.Kind]
	if table == nil {
		return fmt.Errorf("chunk %d is no table", c.head.Seq)
	}
	for _, column := range table.columns() {
		packed, err := d.packed(column.name())
		if err != nil {
			return d.damage(err)
		}
		if packed != nil {
			c.copy.frame = msgp.AppendBytes(msgp.AppendString(c.copy.frame, column.name()), packed)
			c.copy.parts++
		}
	}
	if c.head.Kind != KindCalls {
		return nil
	}
	if err := d.Table(&c.calls, "function"); err != nil {
		return err
	}
	c.long = c.long[:0]
	err := d.ReadArgs(c.calls.Function, c.functions, nil, c.takeArgs)
	if c.copy.args("args", &c.args); len(c.long) > 0 {
		c.copy.bytes("data", c.long)
	}
	return err
}

func (c *Copier) takeArgs(r *ArgReader) {
	values := make([]uint64, MaxValues)
	for r.Next() {
		function := c.calls.Function[r.Row]
		values = values[:copy(values[:MaxValues], r.Values())]
		items, long := values[len(values)-2*len(c.hidden[function]):], r.Long()
		for _, hidden := range c.hidden[function] {
			if size := items[0] - 1; items[0] > ShortData+1 {
				if !hidden {
					c.long = append(c.long, long[:size]...)
				}
				long = long[size:]
			}
			if hidden {
				items[0], items[1] = 0, 0
			}
			items = items[2:]
		}
		c.args.add(function, values)
	}
}

// WriteCopy writes the chunk that c took last.
func (w *Writer) WriteCopy(c *Copier) error {
	_, err := w.chunk(c.head, func(e *encoder) error {
		e.frame, e.parts = append(e.frame, c.copy.frame...), c.copy.parts
		return nil
	})
	return err
}
