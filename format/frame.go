package format

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// magic opens the file: a msgpack array of a string and, in the next byte, the version.
const magic = "\x92\xa8ptitrace"

// A chunk is a msgpack array whose fields all have fixed widths. Its head has a
// checksum of its own, so a reader can trust a length without reading the body,
// and can find the next chunk after damage.
const (
	marker   = "\x99\xa4PTR>"
	headSize = 51
	headSum  = 41 // where the head's checksum field begins
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Chunk is the head of one chunk.
type Chunk struct {
	Kind Kind
	// Seq numbers the chunks of a file from 0.
	Seq  uint32
	Rows int
	// From and To are the least and greatest value of a table's time column, which is the one in SetTime.
	From, To int64
	// Offset is where the chunk begins in the file, and Size is the length of its body.
	Offset int64
	Size   int

	sum uint32
}

func (c Chunk) end() int64 { return c.Offset + headSize + int64(c.Size) }

func appendHead(b []byte, c Chunk) []byte {
	be, start := binary.BigEndian, len(b)
	b = append(b, marker...)
	b = append(b, 0xcc, byte(c.Kind))
	b = be.AppendUint32(append(b, 0xce), c.Seq)
	b = be.AppendUint32(append(b, 0xce), uint32(c.Rows))
	b = be.AppendUint64(append(b, 0xd3), uint64(c.From))
	b = be.AppendUint64(append(b, 0xd3), uint64(c.To))
	b = be.AppendUint32(append(b, 0xce), c.sum)
	b = be.AppendUint32(append(b, 0xce), 0)
	b = be.AppendUint32(append(b, 0xc6), uint32(c.Size))
	be.PutUint32(b[start+headSum+1:], crc32.Checksum(b[start:], castagnoli))
	return b
}

// parseHead accepts exactly what appendHead writes, within the limits.
func parseHead(b []byte, offset int64) (Chunk, bool) {
	if len(b) < headSize {
		return Chunk{}, false
	}
	be := binary.BigEndian
	rows, size := be.Uint32(b[14:]), be.Uint32(b[47:])
	c := Chunk{
		Kind: Kind(b[7]), Seq: be.Uint32(b[9:]), Rows: int(rows),
		From: int64(be.Uint64(b[19:])), To: int64(be.Uint64(b[28:])),
		sum: be.Uint32(b[37:]), Offset: offset, Size: int(size),
	}
	var again [headSize]byte
	return c, rows <= MaxRows && size <= MaxPartSize && bytes.Equal(appendHead(again[:0], c), b[:headSize])
}
