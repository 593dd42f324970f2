package export

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"ptitrace/analyze/scan/columnar"
	"ptitrace/format"
)

// A row group is held in memory, compressed, until it has this many rows or bytes of text.
const (
	groupRows = 1 << 20
	groupText = 128 << 20
)

// pageSize is small enough for a page to be compressed while it is still in the cache.
const pageSize = 128 << 10

// parquetEncoder drives Parquet's column writers itself. The library's bridge
// from Arrow would link gRPC into ptian, and encodes one column at a time.
type parquetEncoder struct {
	out        *bufio.Writer
	file       *file.Writer
	group      file.BufferedRowGroupWriter
	rows, text int
	columns    []parquetColumn
}

// pageCodec replaces the library's zstd, which sets up a new encoder for every page.
type pageCodec struct {
	compress.Codec
	encoder *zstd.Encoder
}

func (c pageCodec) EncodeLevel(dst, page []byte, _ int) []byte {
	return c.encoder.EncodeAll(page, dst[:0])
}

var registerCodec = sync.OnceValue(func() error {
	codec, unknown := compress.GetCodec(compress.Codecs.Zstd)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(pageSize), zstd.WithEncoderConcurrency(encoders()))
	compress.RegisterCodec(compress.Codecs.Zstd, pageCodec{codec, encoder})
	return cmp.Or(unknown, err)
})

// encoders is how many columns are encoded at once.
func encoders() int { return min(runtime.GOMAXPROCS(0), 16) }

// newParquetEncoder begins a file. With keepTypes it stores the Arrow schema,
// from which readers learn that names are dictionary-coded.
func newParquetEncoder(out io.Writer, s *arrow.Schema, keepTypes bool) (encoder, error) {
	if err := registerCodec(); err != nil {
		return nil, err
	}
	properties := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDictionaryDefault(false),
		parquet.WithDataPageSize(pageSize),
		// With whole batches, no page ends inside a list.
		parquet.WithBatchSize(3 * format.MaxRows),
	}
	var nodes schema.FieldList
	for _, f := range s.Fields() {
		node, err := parquetNode(f)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
		properties = append(properties, codingOf(f)...)
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	pairs := metadata.NewKeyValueMetadata()
	for i, key := range s.Metadata().Keys() {
		err = cmp.Or(err, pairs.Append(key, s.Metadata().Values()[i]))
	}
	if keepTypes {
		var message bytes.Buffer
		err = cmp.Or(err, ipc.NewWriter(&message, ipc.WithSchema(s)).Close())
		err = cmp.Or(err, pairs.Append("ARROW:schema", base64.StdEncoding.EncodeToString(message.Bytes())))
	}
	e := &parquetEncoder{out: bufio.NewWriter(out), columns: make([]parquetColumn, len(nodes))}
	e.file = file.NewParquetWriter(e.out, root,
		file.WithWriterProps(parquet.NewWriterProperties(properties...)), file.WithWriteMetadata(pairs))
	return e, err
}

func parquetNode(f arrow.Field) (schema.Node, error) {
	repetition := parquet.Repetitions.Required
	if f.Nullable {
		repetition = parquet.Repetitions.Optional
	}
	switch t := f.Type.(type) {
	case *arrow.ListType:
		element, err := parquetNode(t.ElemField())
		if err != nil {
			return nil, err
		}
		return schema.ListOfWithName(f.Name, element, repetition, -1)
	case *arrow.StringType, *arrow.DictionaryType:
		logical := schema.StringLogicalType{}
		return schema.NewPrimitiveNodeLogical(f.Name, repetition, logical, parquet.Types.ByteArray, -1, -1)
	case *arrow.BooleanType:
		return schema.NewBooleanNode(f.Name, repetition, -1), nil
	case *arrow.Int64Type:
		return schema.NewInt64Node(f.Name, repetition, -1), nil
	default:
		logical := schema.NewIntLogicalType(int8(t.(arrow.FixedWidthDataType).BitWidth()), true)
		return schema.NewPrimitiveNodeLogical(f.Name, repetition, logical, parquet.Types.Int32, -1, -1)
	}
}

func codingOf(f arrow.Field) []parquet.WriterProperty {
	switch f.Type.ID() {
	case arrow.DICTIONARY:
		// The writer keeps no statistics of a column that it is given as codes.
		return []parquet.WriterProperty{parquet.WithDictionaryFor(f.Name, true), parquet.WithStatsFor(f.Name, false)}
	case arrow.STRING:
		return []parquet.WriterProperty{parquet.WithStatsFor(f.Name, false)}
	default:
		// Numbers are PLAIN. DELTA_BINARY_PACKED would be smaller, but fastparquet misreads
		// its wide differences without an error, and pandas uses fastparquet where pyarrow is missing.
		return nil
	}
}

func (e *parquetEncoder) Write(r arrow.Record) error {
	if r.NumRows() == 0 {
		return nil
	}
	fresh := e.group == nil
	if fresh {
		e.group = e.file.AppendBufferedRowGroup()
	}
	var columns errgroup.Group
	columns.SetLimit(encoders())
	for i, values := range r.Columns() {
		if text, ok := values.(*array.String); ok {
			e.text += len(text.ValueBytes())
		}
		columns.Go(func() error {
			w, err := e.group.Column(i)
			if err != nil {
				return err
			}
			return e.columns[i].write(w, values, fresh)
		})
	}
	err := columns.Wait()
	e.rows += int(r.NumRows())
	if err == nil && (e.rows >= groupRows || e.text >= groupText) {
		err = e.endGroup()
	}
	return err
}

// endGroup and Close ask the buffer for the first failed write, since the library drops some.
func (e *parquetEncoder) endGroup() (err error) {
	if e.group != nil {
		err = e.group.Close()
	}
	e.group = nil
	e.rows, e.text = 0, 0
	return cmp.Or(e.out.Flush(), err)
}

func (e *parquetEncoder) Close() error {
	if err := e.endGroup(); err != nil {
		return err
	}
	err := e.file.FlushWithFooter()
	return cmp.Or(e.out.Flush(), err)
}

// parquetColumn holds the buffers in which a column takes Parquet's shape.
type parquetColumn struct {
	defined, repeated []int16
	int32s            []int32
	int64s            []int64
	texts             []parquet.ByteArray
	flags             []bool
}

func (c *parquetColumn) write(w file.ColumnChunkWriter, values arrow.Array, fresh bool) (err error) {
	defined, repeated := c.levels(w, values)
	if list, ok := values.(*array.List); ok {
		values = list.ListValues()
	}
	switch a := values.(type) {
	case *array.Dictionary:
		if fresh {
			err = w.CurrentEncoder().(interface{ PutDictionary(arrow.Array) error }).PutDictionary(a.Dictionary())
		}
		return errors.Join(err, w.WriteDictIndices(a.Indices(), defined, nil))
	case *array.Int64:
		_, err = w.(*file.Int64ColumnChunkWriter).WriteBatch(present(&c.int64s, a.Int64Values(), a), defined, repeated)
	case *array.Int32:
		_, err = w.(*file.Int32ColumnChunkWriter).WriteBatch(present(&c.int32s, a.Int32Values(), a), defined, repeated)
	case *array.Int16:
		wide := gather(&c.int32s, a, func(i int) int32 { return int32(a.Value(i)) })
		_, err = w.(*file.Int32ColumnChunkWriter).WriteBatch(wide, defined, repeated)
	case *array.Boolean:
		_, err = w.(*file.BooleanColumnChunkWriter).WriteBatch(gather(&c.flags, a, a.Value), defined, repeated)
	case *array.String:
		text, at := a.ValueBytes(), a.ValueOffsets()
		texts := gather(&c.texts, a, func(i int) parquet.ByteArray { return text[at[i]:at[i+1]] })
		_, err = w.(*file.ByteArrayColumnChunkWriter).WriteBatch(texts, defined, repeated)
	}
	return err
}

// levels says, in Parquet's way, which rows are null and where lists begin. No list is empty.
func (c *parquetColumn) levels(w file.ColumnChunkWriter, values arrow.Array) (defined, repeated []int16) {
	full := w.Descr().MaxDefinitionLevel()
	if full == 0 {
		return nil, nil
	}
	defined, repeated = c.defined[:0], c.repeated[:0]
	list, _ := values.(*array.List)
	if n := values.Len(); list == nil && (values.NullN() == 0 || values.NullN() == n) {
		level := full
		if values.NullN() == n {
			level = 0
		}
		c.defined = columnar.Fill(slices.Grow(defined, n)[:n], level)
		return c.defined, nil
	}
	valid := values.NullBitmapBytes()
	for i := range values.Len() {
		level := full
		if len(valid) > 0 && !bitutil.BitIsSet(valid, i) {
			level = 0
		}
		defined = append(defined, level)
		if list != nil {
			repeated = append(repeated, 0)
			for from, to := list.ValueOffsets(i); from+1 < to; from++ {
				defined, repeated = append(defined, full), append(repeated, 1)
			}
		}
	}
	c.defined, c.repeated = defined, repeated
	return defined, repeated
}

// present returns the values of the rows that are not null.
func present[T any](buffer *[]T, values []T, a arrow.Array) []T {
	if a.NullN() == 0 {
		return values
	}
	return gather(buffer, a, func(i int) T { return values[i] })
}

func gather[T any](buffer *[]T, a arrow.Array, value func(int) T) []T {
	kept, valid := (*buffer)[:0], a.NullBitmapBytes()
	for i := range a.Len() {
		if len(valid) == 0 || bitutil.BitIsSet(valid, i) {
			kept = append(kept, value(i))
		}
	}
	*buffer = kept
	return kept
}

func parquetMetadata(f *os.File, key string) string {
	reader, err := file.NewParquetReader(f)
	if err != nil {
		return ""
	}
	if value := reader.MetaData().KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}
