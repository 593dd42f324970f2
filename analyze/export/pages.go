package export

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/klauspost/compress/zstd"
)

// page is one column of one record, as a Parquet data page of version 1.
type page struct {
	// data is compressed, from size bytes.
	data     []byte
	size     int
	encoding parquet.Encoding
	// values counts the nulls too, and each element of a list.
	values, nulls int
	// bounded says that it holds integers, from least to most.
	bounded     bool
	least, most int64
	dictionary  *array.String
}

func encodingOf(t arrow.DataType) parquet.Encoding {
	switch t.ID() {
	case arrow.DICTIONARY:
		return parquet.Encodings.RLEDict
	case arrow.STRING, arrow.BOOL:
		return parquet.Encodings.Plain
	default:
		return parquet.Encodings.DeltaBinaryPacked
	}
}

var pageEncoder = sync.OnceValue(func() *zstd.Encoder {
	// The options are valid, so this cannot fail.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false),
		zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(128<<10), zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), 16)))
	return encoder
})

// pageCompression is zstd. It replaces the library's codec, which sets up a new encoder for every page.
var pageCompression = sync.OnceValue(func() compress.Compression {
	codec, _ := compress.GetCodec(compress.Codecs.Zstd) // cannot fail: it is built in
	compress.RegisterCodec(compress.Codecs.Zstd, pageCodec{codec})
	return compress.Codecs.Zstd
})

type pageCodec struct{ compress.Codec }

func (pageCodec) EncodeLevel(dst, page []byte, _ int) []byte {
	return pageEncoder().EncodeAll(page, dst[:0])
}

// pager makes pages, reusing its memory.
type pager struct {
	page
	plain, packed []byte
	// memory lends the scratch columns.
	memory record
}

var pagers = sync.Pool{New: func() any { return new(pager) }}

// pagesOf makes a page of each column of a record that has rows.
func pagesOf(r arrow.Record) []page {
	p := pagers.Get().(*pager)
	defer pagers.Put(p)
	pages := make([]page, r.NumCols())
	for i, column := range r.Columns() {
		p.page, p.plain = page{encoding: encodingOf(column.DataType()), values: column.Len(), nulls: column.NullN()}, p.plain[:0]
		p.memory.reset(column.Len())
		if list, ok := column.(*array.List); ok {
			column, p.values = list.ListValues(), list.ListValues().Len()+p.nulls
			p.addListLevels(list)
		} else if r.Schema().Field(i).Nullable {
			p.plain = appendLevels(p.plain, column)
		}
		p.addValues(column)
		p.packed = pageEncoder().EncodeAll(p.plain, p.packed[:0])
		p.data, p.size = bytes.Clone(p.packed), len(p.plain)
		pages[i] = p.page
	}
	return pages
}

func (p *pager) addValues(column arrow.Array) {
	m := &p.memory
	switch a := column.(type) {
	case *array.Int64:
		addDeltas(p, present(m, a.Int64Values(), a))
	case *array.Int32:
		addDeltas(p, present(m, a.Int32Values(), a))
	case *array.Int16:
		addDeltas(p, present(m, convert[int32](m, a.Int16Values()), a))
	case *array.Boolean: // never null
		p.plain = append(p.plain, a.Data().Buffers()[1].Bytes()...)
	case *array.String:
		p.plain = appendStrings(p.plain, a)
	case *array.Dictionary:
		p.dictionary = a.Dictionary().(*array.String)
		switch codes := a.Indices().(type) {
		case *array.Int8:
			addCodes(p, present(m, codes.Int8Values(), a))
		case *array.Int16:
			addCodes(p, present(m, codes.Int16Values(), a))
		case *array.Int32:
			addCodes(p, present(m, codes.Int32Values(), a))
		}
	}
}

// present returns the values of the rows that are not null.
func present[T signed](m *record, values []T, a arrow.Array) []T {
	if a.NullN() == 0 || a.NullN() == len(values) {
		return values[a.NullN():]
	}
	kept, valid, n := scratch[T](m, len(values)), a.NullBitmapBytes(), 0
	for i, v := range values {
		kept[n] = v
		n += int(valid[i>>3] >> (i & 7) & 1)
	}
	return kept[:n]
}

func addDeltas[T int32 | int64](p *pager, values []T) {
	if p.bounded = len(values) > 0; p.bounded {
		least, most := values[0], values[0]
		if !constant(values) {
			for _, v := range values {
				least, most = min(least, v), max(most, v)
			}
		}
		p.least, p.most = int64(least), int64(most)
	}
	p.plain = appendDeltas(p.plain, values)
}

func addCodes[T signed](p *pager, codes []T) {
	width := bits.Len(uint(max(1, p.dictionary.Len()-1)))
	p.plain = appendRun(append(p.plain, byte(width)), codes, width)
}

// appendStrings appends those that are not null, each after its length.
func appendStrings(b []byte, a *array.String) []byte {
	b = slices.Grow(b, len(a.ValueBytes())+4*a.Len())
	for i := range a.Len() {
		if a.IsValid(i) {
			s := a.Value(i)
			b = append(binary.LittleEndian.AppendUint32(b, uint32(len(s))), s...)
		}
	}
	return b
}

// appendLevels says which rows are null. Arrow's bitmap is such levels already.
func appendLevels(b []byte, a arrow.Array) []byte {
	return withLength(b, func(b []byte) []byte {
		if a.NullN()%a.Len() == 0 {
			return appendRepeat(b, a.Len(), uint32(bit(a.NullN() == 0)), 1)
		}
		return append(beginPacked(b, a.Len()), a.NullBitmapBytes()...)
	})
}

// addListLevels says where lists begin, then which are null. Each of the others has three elements.
func (p *pager) addListLevels(list *array.List) {
	const follows, element = 1, 2
	repeated, defined := scratch[int8](&p.memory, p.values+2), scratch[int8](&p.memory, p.values+2)
	offsets, n := list.Offsets(), 0
	for row, end := range offsets[1:] {
		known := int8(bit(end > offsets[row]))
		*(*[3]int8)(repeated[n:]) = [3]int8{0, follows, follows}
		*(*[3]int8)(defined[n:]) = [3]int8{known * element, element, element}
		n += 1 + 2*int(known)
	}
	p.plain = withLength(p.plain, func(b []byte) []byte { return appendRun(b, repeated[:n], 1) })
	p.plain = withLength(p.plain, func(b []byte) []byte { return appendRun(b, defined[:n], 2) })
}

// withLength puts the length of what add appends before it.
func withLength(b []byte, add func([]byte) []byte) []byte {
	at := len(b)
	b = add(append(b, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(b[at:], uint32(len(b)-at-4))
	return b
}
