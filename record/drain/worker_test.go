package drain

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"ptitrace/format"
	"ptitrace/record/ring"
)

func header(kind, a, b int, c uint32) uint64 {
	return uint64(kind) | uint64(a)<<8 | uint64(b)<<16 | uint64(c)<<32
}

// drained feeds each piece to a worker, and returns the trace.
func drained(t *testing.T, pieces ...[]uint64) []byte {
	t.Helper()
	var file bytes.Buffer
	writer, err := format.NewWriter(&file, &format.Header{API: format.Builtin()})
	if err != nil {
		t.Fatal(err)
	}
	d := New(nil, nil, writer, format.ChunkRows)
	w, from := d.workers[0], &thread{Ring: &ring.Ring{}}
	w.clock = line{slope: 1}
	for _, words := range pieces {
		for len(words) > 0 {
			words = words[w.read(from, words):]
		}
	}
	w.abandon(from, 0)
	d.flush()
	return file.Bytes()
}

func setArgument(i uint64) []uint64 {
	return []uint64{
		header(ring.RecordEnter, 0, format.Builtin().Lookup("clSetKernelArg"), uint32(i/300)), 100 * i, 0x5c30, i % 7 / 5, 4, 0x7ffc,
		header(ring.RecordShort, 5, 0, uint32(4+i%11/10*4)), i * i,
		header(ring.RecordLeave, 1, 0, uint32(i%97/96)), 100*i + i%13,
	}
}

// Whatever a program scribbles on its ring, the calls that come out must be readable.
func FuzzRing(f *testing.F) {
	f.Add(ring.Bytes(slices.Concat(setArgument(1), setArgument(2))))
	f.Add(ring.Bytes([]uint64{header(ring.RecordData, 0, 0, 3), 0x616161, header(ring.RecordDescribe, ring.TopicKernel, 0, 1), 7}))
	f.Add(ring.Bytes(slices.Concat(setArgument(1)[:6], []uint64{header(ring.RecordShort, 4, 0, 8), 99}, setArgument(1)[8:])))
	f.Fuzz(func(t *testing.T, data []byte) {
		words := make([]uint64, len(data)/8)
		_, _ = binary.Decode(data, binary.LittleEndian, words)
		file := drained(t, words)
		r, err := format.NewReader(bytes.NewReader(file), int64(len(file)))
		var d format.Decoder
		for i := 0; err == nil && i < len(r.Chunks); i++ {
			var calls format.Calls
			if err = d.Load(r, r.Chunks[i]); err == nil && r.Chunks[i].Kind == format.KindCalls {
				if err = d.Table(&calls); err == nil {
					err = d.Args(&format.CallArgs{}, calls.Function, r.Header.API)
				}
			}
		}
		if err != nil {
			t.Error(err)
		}
	})
}
