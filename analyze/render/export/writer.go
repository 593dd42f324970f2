package export

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"ptitrace/analyze"
	"ptitrace/analyze/output"
	"ptitrace/analyze/scan"
	"ptitrace/format"
)

// An encoder writes the records of one table. It keeps none of their memory but the dictionaries.
type encoder interface {
	Write(arrow.Record) error
	Close() error
}

// tableWriter is what a table's workers share. Only the one whose turn it is changes it.
type tableWriter struct {
	builder
	schema *arrow.Schema
	out    encoder

	// joined gathers small batches, such as a slow program or a narrow filter gives. As
	// records of their own they would take more room for their headers than for their rows.
	joined       scan.Batch
	joinedTrace  *analyze.Trace
	joinedWeight int
}

// leastWeight is that of the smallest batch that makes a record by itself.
const leastWeight = format.ChunkRows / 8

func (p *part) writeTable(file *output.File, t table, about description) (err error) {
	w := &tableWriter{builder: builder{part: p}}
	if t.described != nil {
		t.described(&w.builder)
	} else {
		w.events(t.empty)
	}
	w.schema = arrow.NewSchema(w.fields, new(p.metadata(t.name, w.fields, about)))
	if p.Format == Arrow {
		w.out, err = newArrowEncoder(file, w.schema)
	} else {
		// Each part of a dataset would have its own categories, which Dask handles badly.
		w.out, err = newParquetEncoder(file, w.schema, !p.Partition)
	}
	if err != nil {
		return err
	}
	if t.described != nil {
		err = w.send(&w.record)
	} else {
		err = w.scan(t.query)
	}
	if err != nil {
		return err
	}
	return w.out.Close()
}

func (w *tableWriter) send(r *record) error {
	return w.out.Write(array.NewRecord(w.schema, r.columns, int64(r.rows)))
}

func (w *tableWriter) scan(q scan.Query) error {
	if q.Filter = &w.filter; w.Args && q.Calls != 0 {
		q.Calls |= scan.Arguments
	}
	newWorker := func() scan.Stage { return &worker{builder: builder{part: w.part}, table: w} }
	if err := scan.InOrder(w.run, q, scan.FileOrder, newWorker); err != nil {
		return err
	}
	return w.sendJoined()
}

func (w *tableWriter) join(b scan.Batch, weight int) error {
	if w.joinedTrace != b.Source() || w.joinedWeight+weight > format.ChunkRows {
		if err := w.sendJoined(); err != nil {
			return err
		}
	}
	w.joined, w.joinedTrace, w.joinedWeight = scan.Join(w.joined, b), b.Source(), w.joinedWeight+weight
	return nil
}

func (w *tableWriter) sendJoined() error {
	if w.joined == nil {
		return nil
	}
	w.events(w.joined)
	w.joined, w.joinedWeight = nil, 0
	return w.send(&w.record)
}

// worker builds a record while another worker writes its own.
type worker struct {
	builder
	table  *tableWriter
	weight int
}

func (w *worker) Prepare(b scan.Batch) error {
	w.weight = w.weigh(b)
	if w.weight >= leastWeight {
		w.events(b)
	}
	return nil
}

func (w *worker) Emit(turn scan.Turn) error {
	if turn.Batch == nil {
		return nil
	}
	if w.weight < leastWeight {
		return w.table.join(turn.Batch, w.weight)
	}
	if err := w.table.sendJoined(); err != nil {
		return err
	}
	return w.table.send(&w.record)
}

// weigh counts a batch's rows and, as so many more, the data of its arguments, up to leastWeight.
func (w *worker) weigh(b scan.Batch) int {
	const rowBytes = 128
	weight := b.Len()
	if calls, ok := b.(*scan.Calls); ok && w.Args {
		for i := 0; i < b.Len() && weight < leastWeight; i++ {
			weight += len(calls.Args(i).Long) / rowBytes
		}
	}
	return weight
}
