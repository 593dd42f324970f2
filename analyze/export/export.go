// Package export writes a run as Arrow or Parquet tables, streamed from the
// batches that the reports use. docs/arrow.md describes the tables.
package export

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"ptitrace/analyze"
	"ptitrace/analyze/output"
)

// Format is a kind of file, and its extension.
type Format string

// The formats.
const (
	Arrow   Format = "arrow"
	Parquet Format = "parquet"
)

// Options say what to write.
type Options struct {
	Format Format
	// Args adds the calls' arguments.
	Args bool
	// Partition adds each trace to a Hive-partitioned dataset, in files of its
	// own that depend on no other trace. The run's traces must be of one job.
	Partition bool
}

// Write exports the run into a folder, which it makes if need be. It replaces
// the tables of an earlier export once all the new ones are written, and no other file.
func Write(run *analyze.Run, dir string, o Options) error {
	n, err := newNames(run)
	if err != nil {
		return err
	}
	whole := part{Options: o, names: n, run: run, dir: dir, traces: run.Traces, filter: run.Filter, origin: run.WallStart}
	if o.Partition {
		return whole.writeByTrace()
	}
	return whole.write()
}

// part is one file for each table: the whole run, or one trace's share of a dataset.
type part struct {
	Options
	*names
	run    *analyze.Run
	dir    string
	traces []*analyze.Trace
	filter analyze.Filter
	// origin is the Unix time of the tables' time 0.
	origin int64
}

func (p *part) holds(t *analyze.Trace) bool {
	return t != nil && (!p.Partition || t == p.traces[0])
}

func (p *part) path(table string) string {
	if p.Partition {
		table = filepath.Join(table, partitionOf(p.traces[0]), "part-0")
	}
	return filepath.Join(p.dir, table+"."+string(p.Format))
}

func (p *part) write() error {
	for {
		about := p.describe()
		tables, err := p.create(about)
		if err == nil {
			err = p.fill(tables)
		}
		// A chunk can pass its checksum and still not decode. The files then claim
		// too much, and are written again now that the damage is known.
		stale := err == nil && about.Complete && !p.describe().Complete
		if err == nil && !stale {
			err = commit(tables)
		}
		for _, t := range tables {
			t.file.Discard()
		}
		if !stale {
			return err
		}
	}
}

// An encoder writes the records of one table. It keeps none of their memory but the dictionaries.
type encoder interface {
	Write(arrow.Record) error
	Close() error
}

type table struct {
	file   *output.File
	schema *arrow.Schema
	encoder
}

func (t *table) write(r *record) error {
	return t.Write(array.NewRecord(t.schema, r.columns, int64(r.rows)))
}

// create begins the event tables, in their order, and writes the described ones after them.
func (p *part) create(about description) (tables []*table, err error) {
	r := &builder{part: p}
	open := func(name string) error {
		t, err := p.open(name, r.fields, about)
		if t != nil {
			tables = append(tables, t)
		}
		return err
	}
	for _, t := range eventTables {
		r.events(t.empty)
		if err := open(t.name); err != nil {
			return tables, err
		}
	}
	for _, t := range describedTables {
		t.fill(r)
		if err := open(t.name); err != nil {
			return tables, err
		}
		if err := tables[len(tables)-1].write(&r.record); err != nil {
			return tables, err
		}
	}
	return tables, nil
}

func (p *part) open(name string, fields []arrow.Field, about description) (*table, error) {
	path := p.path(name)
	if err := p.mayReplace(path, about); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the folder %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	file, err := output.Create(path)
	if err != nil {
		return nil, err
	}
	t := &table{file: file, schema: arrow.NewSchema(slices.Clone(fields), new(p.metadata(name, about)))}
	if p.Format == Arrow {
		t.encoder, err = newArrowEncoder(file, t.schema)
	} else {
		// Each part of a dataset would have its own categories, which Dask handles badly.
		t.encoder, err = newParquetEncoder(file, t.schema, !p.Partition)
	}
	return t, err
}

func (p *part) fill(tables []*table) error {
	q := analyze.Query{Calls: analyze.All, Commands: analyze.All, Objects: analyze.All, Marks: analyze.All, Filter: &p.filter}
	if p.Args {
		q.Calls |= analyze.Arguments
	}
	_, err := analyze.Scan(p.run, q, func() *worker { return &worker{builder{part: p}, tables} })
	return err
}

type worker struct {
	builder
	tables []*table
}

func (w *worker) Consume(b analyze.Batch) error {
	t := w.tables[w.events(b)]
	b.AwaitTurn()
	return t.write(&w.record)
}

func commit(tables []*table) error {
	var files []*output.File
	for _, t := range tables {
		if err := t.Close(); err != nil {
			return err
		}
		files = append(files, t.file)
	}
	return output.CommitAll(files...)
}
