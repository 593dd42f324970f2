package format

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/huff0"
)

// The noise in measured times gives a search for repeats nothing but chance matches, and that search
// would be a quarter of the recorder's work. So a measured column gets zstd's Huffman stage alone.

// leastNoise is the size below which the ordinary encoder is quick enough.
const leastNoise = 1 << 12

// noiseEncoder writes zstd frames (RFC 8878) whose blocks hold only literals,
// which the zstd package has no setting for.
type noiseEncoder struct{ scratch huff0.Scratch }

func (n *noiseEncoder) appendFrame(b, raw []byte) []byte {
	const (
		frameStart      = "\x28\xb5\x2f\xfd\xa0" // the magic; one segment, whose size follows in 4 bytes
		blockSize       = 64 << 10
		lastBlock       = 1
		repeatedByte    = 1 << 1
		compressedBlock = 2 << 1
		huffmanLiterals = 2 | 3<<2 // in four streams, with 18-bit sizes
	)
	appendBits := func(v uint64, size int) { b = binary.LittleEndian.AppendUint64(b, v)[:len(b)+size] }
	b = binary.LittleEndian.AppendUint32(append(b, frameStart...), uint32(len(raw)))
	left := len(raw)
	for block := range slices.Chunk(raw, blockSize) {
		var head uint64
		left -= len(block)
		if left == 0 {
			head = lastBlock
		}
		n.scratch.Reuse = huff0.ReusePolicyNone
		packed, _, err := huff0.Compress4X(block, &n.scratch)
		if size := 5 + len(packed) + 1; err == nil && size < len(block) {
			appendBits(head|compressedBlock|uint64(size)<<3, 3)
			appendBits(huffmanLiterals|uint64(len(block))<<4|uint64(len(packed))<<22, 5)
			b = append(append(b, packed...), 0) // no sequences
		} else if errors.Is(err, huff0.ErrUseRLE) {
			appendBits(head|repeatedByte|uint64(len(block))<<3, 3)
			b = append(b, block[0])
		} else {
			appendBits(head|uint64(len(block))<<3, 3)
			b = append(b, block...)
		}
	}
	return b
}
