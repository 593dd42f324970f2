package format

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
	"github.com/vmihailenco/msgpack/v5"
)

// Decoder reads the bodies of chunks, reusing its buffers. Its zero value is
// ready; each goroutine needs its own. Every error that it returns for a
// fault in the file is a *Damage.
type Decoder struct {
	zstd      *zstd.Decoder
	chunk     Chunk
	body, raw []byte
	args      ArgReader
}

// Load reads a chunk and verifies its checksum. The other methods decode it.
func (d *Decoder) Load(r *Reader, c Chunk) error {
	d.chunk = c
	d.body = slices.Grow(d.body[:0], c.Size)[:c.Size]
	if n, err := r.File.ReadAt(d.body, c.Offset+headSize); n < c.Size {
		return d.Damage(err)
	}
	if crc32.Checksum(d.body, castagnoli) != c.sum {
		return d.Damage(errors.New("its checksum is wrong"))
	}
	return nil
}

// Damage returns err as a *Damage to the chunk that is loaded, or nil if it is nil.
func (d *Decoder) Damage(err error) error {
	if err == nil {
		return nil
	}
	c := d.chunk
	return &Damage{Offset: c.Offset, Problem: fmt.Sprintf("chunk %d is damaged: %v", c.Seq, err), Lost: &c}
}

// packed returns a part as it is stored, or nil if the chunk has none of that name.
func (d *Decoder) packed(name string) ([]byte, error) {
	n, b, err := msgp.ReadMapHeaderBytes(d.body)
	for ; err == nil && n > 0; n-- {
		var key, value []byte
		key, b, err = msgp.ReadStringZC(b)
		if err != nil {
			break
		}
		value, b, err = msgp.ReadBytesZC(b)
		if err == nil && string(key) == name {
			return value, nil
		}
	}
	return nil, err
}

// part returns a part decompressed, valid until the next call.
func (d *Decoder) part(name string) ([]byte, error) {
	packed, err := d.packed(name)
	if packed == nil {
		return nil, err
	}
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxPartSize))
		if err != nil {
			return nil, err
		}
	}
	d.raw, err = d.zstd.DecodeAll(packed, d.raw[:0])
	return d.raw, err
}

// Table decodes the named columns into t, or all of them if none is named. See Columns.
func (d *Decoder) Table(t Table, names ...string) error {
	return d.Columns(t.Columns(), func(c *Column) bool { return len(names) == 0 || slices.Contains(names, c.Name) })
}

// Columns decodes those of a table's columns that are wanted, and those that they are coded against.
// The others come back empty.
func (d *Decoder) Columns(columns []Column, wanted func(*Column) bool) error {
	needed := make(map[string]bool, len(columns))
	for i, c := range slices.Backward(columns) {
		if needed[c.Name] || wanted(&columns[i]) {
			needed[c.Name], needed[c.against] = true, true
		}
	}
	for _, c := range columns {
		if !needed[c.Name] {
			c.Values.reset()
			continue
		}
		var against Vector
		if c.against != "" {
			at := slices.IndexFunc(columns, func(other Column) bool { return other.Name == c.against })
			against = columns[at].Values
		}
		raw, err := d.part(c.Name)
		if err == nil {
			err = c.Values.decode(raw, d.chunk.Rows, c.coding, against)
		}
		if err != nil {
			return d.Damage(fmt.Errorf("column %s: %w", c.Name, err))
		}
	}
	return nil
}

// Args decodes the arguments of a chunk of calls, given its function column.
func (d *Decoder) Args(t *CallArgs, column []uint16, api *API) error {
	return d.ReadArgs(column, api.Functions, nil, t.fill)
}

// ReadArgs has read walk the rows of the wanted functions, or all rows if wanted is nil.
func (d *Decoder) ReadArgs(column []uint16, functions []Function, wanted []bool, read func(*ArgReader)) error {
	var err error
	d.args.data, err = d.appendBytes(d.args.data[:0], "data")
	if err != nil {
		return err
	}
	raw, err := d.part("args")
	if err == nil {
		err = d.args.begin(raw, column, functions, wanted)
	}
	if err != nil {
		return d.Damage(err)
	}
	read(&d.args)
	if d.args.failed {
		return d.Damage(errArgs)
	}
	return nil
}

func (d *Decoder) appendBytes(dst []byte, name string) ([]byte, error) {
	raw, err := d.part(name)
	if raw != nil && err == nil {
		raw, _, err = msgp.ReadBytesZC(raw)
	}
	return append(dst, raw...), d.Damage(err)
}

// Record decodes a chunk that holds one value into v, such as a *Descriptions.
func (d *Decoder) Record(v any) error { return d.unmarshal("value", v) }

// RecordSize is the decompressed size of the value that Record last decoded.
func (d *Decoder) RecordSize() int { return len(d.raw) }

func (d *Decoder) unmarshal(name string, v any) error {
	raw, err := d.part(name)
	if err == nil {
		err = checkRecord(raw)
	}
	if err == nil {
		err = msgpack.Unmarshal(raw, v)
	}
	return d.Damage(err)
}

// checkRecord bounds the nesting and the number of values, since decoding
// recurses and turns a one-byte value into a whole struct.
func checkRecord(b []byte) error {
	budget := maxRecordValues
	var walk func(depth int) error
	walk = func(depth int) (err error) {
		budget--
		if budget < 0 || depth > maxRecordDepth {
			return fmt.Errorf("a record has over %d values or %d levels", maxRecordValues, maxRecordDepth)
		}
		var n uint32
		each := 1
		switch msgp.NextType(b) {
		case msgp.ArrayType:
			n, b, err = msgp.ReadArrayHeaderBytes(b)
		case msgp.MapType:
			n, b, err = msgp.ReadMapHeaderBytes(b)
			each = 2
		default:
			b, err = msgp.Skip(b)
		}
		for i := 0; i < each*int(n) && err == nil; i++ {
			err = walk(depth + 1)
		}
		return err
	}
	return walk(0)
}
