package format

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sort"
)

const (
	blobPiece = 4 << 20
	// maxBlobAhead is the most that is allocated for a blob before its pieces have shown that it is so large.
	maxBlobAhead = 256 << 20
)

// Blob refers to bytes that are stored once however often they occur.
type Blob struct {
	// Hash is the SHA-256 of the bytes, in hex. It is empty if there are none.
	Hash string `msgpack:"hash,omitempty"`
	Size int64  `msgpack:"size,omitempty"`
	// Chunks numbers the chunks that hold the pieces. A redacted blob has none.
	Chunks []uint32 `msgpack:"chunks,omitempty"`
}

// ErrRedacted is returned for a blob whose bytes were removed from the trace.
var ErrRedacted = errors.New("the contents were redacted")

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// WriteBlob stores data, unless the trace already holds the same bytes.
func (w *Writer) WriteBlob(data []byte) (Blob, error) {
	if len(data) == 0 {
		return Blob{}, nil
	}
	blob := Blob{Hash: hashOf(data), Size: int64(len(data))}
	if blob.Size > MaxBlobSize {
		return Blob{}, fmt.Errorf("%d bytes are over the format's limit for one object", blob.Size)
	}
	w.blobMu.Lock()
	defer w.blobMu.Unlock()
	if known, ok := w.blobs[blob.Hash]; ok {
		return known, nil
	}
	for piece := range slices.Chunk(data, blobPiece) {
		seq, err := w.chunk(Chunk{Kind: KindBlob}, func(e *encoder) error {
			e.bytes("data", piece)
			return nil
		})
		if err != nil {
			return Blob{}, err
		}
		blob.Chunks = append(blob.Chunks, seq)
	}
	w.blobs[blob.Hash] = blob
	return blob, nil
}

// Blob reads a blob's bytes.
func (d *Decoder) Blob(r *Reader, blob Blob) ([]byte, error) {
	if blob.Size > 0 && len(blob.Chunks) == 0 {
		return nil, ErrRedacted
	}
	data := slices.Grow([]byte(nil), int(max(min(blob.Size, int64(len(blob.Chunks))*blobPiece, maxBlobAhead), 0)))
	for _, seq := range blob.Chunks {
		i := sort.Search(len(r.Chunks), func(i int) bool { return r.Chunks[i].Seq >= seq })
		if i == len(r.Chunks) || r.Chunks[i].Seq != seq {
			problem := fmt.Sprintf("chunk %d, which holds stored contents, is missing", seq)
			return nil, &Damage{Offset: r.next, Problem: problem}
		}
		if err := d.Load(r, r.Chunks[i]); err != nil {
			return nil, err
		}
		var err error
		data, err = d.appendBytes(data, "data")
		if err != nil {
			return nil, err
		}
		if int64(len(data)) > min(blob.Size, MaxBlobSize) {
			break
		}
	}
	if int64(len(data)) != blob.Size || blob.Size > 0 && hashOf(data) != blob.Hash {
		return nil, d.Damage(errors.New("stored contents do not match their hash"))
	}
	return data, nil
}
