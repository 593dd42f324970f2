package export

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"io"
	"math"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/metadata"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// A row group is held in memory, compressed, until it has this many rows, or
// this many bytes once a reader has decompressed it.
const (
	groupRows  = 1 << 20
	groupBytes = 128 << 20
)

const parquetMagic = "PAR1"

// parquetEncoder gathers pages into row groups, and has the library frame and
// index them. The library's own column writers take one value at a time on one
// core, and its bridge from Arrow would link gRPC into ptian.
type parquetEncoder struct {
	out    countingWriter
	footer *metadata.FileMetaDataBuilder
	groups int

	// These are of the row group that is being gathered. Its pages are by column.
	pages       [][]page
	rows, bytes int
}

// countingWriter also keeps the first failed write for Flush, since the library drops some.
type countingWriter struct {
	*bufio.Writer
	written int64
}

func (w *countingWriter) Write(b []byte) (int, error) {
	w.written += int64(len(b))
	return w.Writer.Write(b)
}

func (w *countingWriter) Tell() int64 { return w.written }

// newParquetEncoder begins a file. With keepTypes it stores the Arrow schema,
// from which readers learn that names are dictionary-coded.
func newParquetEncoder(out io.Writer, s *arrow.Schema, keepTypes bool) (encoder, error) {
	var nodes schema.FieldList
	for _, f := range s.Fields() {
		node, err := parquetNode(f)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	pairs, err := keyValues(s, keepTypes)
	if err != nil {
		return nil, err
	}
	columns, properties := schema.NewSchema(root), []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Zstd)}
	for i, f := range s.Fields() {
		if f.Type.ID() != arrow.DICTIONARY {
			properties = append(properties, parquet.WithEncodingFor(columns.Column(i).Path(), encodingOf(f.Type)))
		}
	}
	e := &parquetEncoder{
		out:    countingWriter{Writer: bufio.NewWriterSize(out, 64<<10)},
		footer: metadata.NewFileMetadataBuilder(columns, parquet.NewWriterProperties(properties...), pairs),
		pages:  make([][]page, len(nodes)),
	}
	_, err = e.out.Write([]byte(parquetMagic))
	return e, err
}

func keyValues(s *arrow.Schema, keepTypes bool) (pairs metadata.KeyValueMetadata, err error) {
	for i, key := range s.Metadata().Keys() {
		err = cmp.Or(err, pairs.Append(key, s.Metadata().Values()[i]))
	}
	if keepTypes {
		var message bytes.Buffer
		err = cmp.Or(err, ipc.NewWriter(&message, ipc.WithSchema(s)).Close())
		err = cmp.Or(err, pairs.Append("ARROW:schema", base64.StdEncoding.EncodeToString(message.Bytes())))
	}
	return pairs, err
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
		return schema.NewPrimitiveNodeLogical(f.Name, repetition, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)
	case *arrow.BooleanType:
		return schema.NewBooleanNode(f.Name, repetition, -1), nil
	case *arrow.Int64Type:
		return schema.NewInt64Node(f.Name, repetition, -1), nil
	default:
		logical := schema.NewIntLogicalType(int8(t.(arrow.FixedWidthDataType).BitWidth()), true)
		return schema.NewPrimitiveNodeLogical(f.Name, repetition, logical, parquet.Types.Int32, -1, -1)
	}
}

func (e *parquetEncoder) write(r arrow.Record, awaitTurn func() error) error {
	if r.NumRows() == 0 {
		return nil
	}
	pages := pagesOf(r)
	if err := awaitTurn(); err != nil {
		return err
	}
	for i, p := range pages {
		e.pages[i], e.bytes = append(e.pages[i], p), e.bytes+p.size
	}
	if e.rows += int(r.NumRows()); e.rows >= groupRows || e.bytes >= groupBytes {
		return e.endGroup()
	}
	return nil
}

func (e *parquetEncoder) endGroup() error {
	if e.rows == 0 {
		return nil
	}
	group := e.footer.AppendRowGroup()
	group.SetNumRows(e.rows)
	var size int64
	for i, pages := range e.pages {
		chunk := group.NextColumnChunk()
		if err := e.writeChunk(chunk, pages); err != nil {
			return cmp.Or(e.out.Flush(), err)
		}
		size += chunk.Contents().MetaData.TotalUncompressedSize
		clear(pages)
		e.pages[i] = pages[:0]
	}
	err := group.Finish(size, int16(e.groups))
	e.groups, e.rows, e.bytes = e.groups+1, 0, 0
	return cmp.Or(e.out.Flush(), err)
}

// writeChunk writes one column of a row group.
func (e *parquetEncoder) writeChunk(chunk *metadata.ColumnChunkMetaDataBuilder, pages []page) error {
	const buffered, noOrdinal = false, -1 // only encryption needs ordinals
	w, err := file.NewPageWriter(&e.out, pageCompression(), compress.DefaultCompressionLevel, chunk, noOrdinal, noOrdinal, nil, buffered, nil, nil)
	if err != nil {
		return err
	}
	names := pages[0].dictionary
	if names != nil {
		plain := memory.NewBufferBytes(appendStrings(nil, names))
		if _, err := w.WriteDictionaryPage(file.NewDictionaryPage(plain, int32(names.Len()), parquet.Encodings.Plain)); err != nil {
			return err
		}
	}
	for _, p := range pages {
		data, levels := memory.NewBufferBytes(p.data), parquet.Encodings.RLE
		if _, err := w.WriteDataPage(file.NewDataPageV1(data, int32(p.values), p.encoding, levels, levels, int32(p.size))); err != nil {
			return err
		}
	}
	chunk.SetStats(statistics(pages, chunk.Descr().PhysicalType()))
	return w.Close(names != nil, false)
}

// statistics let a query skip the row groups that cannot match it.
func statistics(pages []page, t parquet.Type) metadata.EncodedStatistics {
	stats := metadata.EncodedStatistics{Signed: true, HasNullCount: true}
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, p := range pages {
		if stats.NullCount += int64(p.nulls); p.bounded {
			least, most = min(least, p.least), max(most, p.most)
		}
	}
	if least <= most {
		stats.SetMin(binary.LittleEndian.AppendUint64(nil, uint64(least))[:t.ByteSize()])
		stats.SetMax(binary.LittleEndian.AppendUint64(nil, uint64(most))[:t.ByteSize()])
	}
	return stats
}

func (e *parquetEncoder) Close() error {
	if err := e.endGroup(); err != nil {
		return err
	}
	footer, err := e.footer.Finish()
	if err != nil {
		return err
	}
	size, err := footer.WriteTo(&e.out, nil)
	if err == nil {
		_, err = e.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), parquetMagic...))
	}
	return cmp.Or(e.out.Flush(), err)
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
