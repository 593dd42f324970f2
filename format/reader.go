package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Damage is a part of a trace that cannot be read. The rest still can.
type Damage struct {
	Offset  int64
	Problem string
	// Lost is the chunk, if its head was readable.
	Lost *Chunk
}

func (d *Damage) Error() string { return fmt.Sprintf("at byte %d: %s", d.Offset, d.Problem) }

// Reader is the index of a trace: its header and the heads of its chunks.
// A Decoder reads their bodies. The trace is whole if Ended is set, Damage is
// empty and every chunk loads.
type Reader struct {
	// File may be replaced by a caller that closes and reopens the file.
	File   io.ReaderAt
	Header Header
	// Chunks lists the chunks after the header, in file order.
	Chunks []Chunk
	// Damage lists the stretches of the file in which no chunk was found.
	Damage []*Damage
	// Ended is set once the end chunk has been found.
	Ended bool

	next    int64 // where the next chunk should begin
	nextSeq uint32
}

// NewReader reads the header of a trace of the given size and indexes its chunks.
func NewReader(file io.ReaderAt, size int64) (*Reader, error) {
	var start [len(magic) + 1 + headSize]byte
	n, err := file.ReadAt(start[:min(int64(len(start)), size)], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case n == 0:
		return nil, errors.New("the file is empty")
	case !strings.HasPrefix(magic, string(start[:min(n, len(magic))])):
		return nil, errors.New("not a trace: ptirec did not write this file")
	case start[len(magic)] > Version:
		return nil, fmt.Errorf("the trace has format version %d and this release reads up to %d: upgrade to read it",
			start[len(magic)], Version)
	}
	head, ok := parseHead(start[len(magic)+1:], int64(len(magic)+1))
	if n < len(start) || ok && head.end() > size {
		return nil, errors.New("the trace is cut off inside its header")
	}
	if !ok || head.Kind != KindHeader || start[len(magic)] == 0 {
		return nil, errors.New("the trace's header is damaged")
	}
	r := &Reader{File: file, next: head.end(), nextSeq: 1}
	if err := r.readHeader(head); err != nil {
		return nil, fmt.Errorf("the trace's header is damaged: %w", err)
	}
	return r, r.Extend(size)
}

func (r *Reader) readHeader(head Chunk) error {
	var d Decoder
	if err := d.Load(r, head); err != nil {
		return err
	}
	if err := d.Record(&r.Header); err != nil {
		return err
	}
	var err error
	r.Header.API, err = d.api()
	return err
}

// Extend indexes the whole chunks that a growing file has gained, now that it has this size.
func (r *Reader) Extend(size int64) error {
	for r.next < size {
		c, found, err := r.findChunk(size)
		if err != nil {
			return err
		}
		if !found || c.end() > size {
			break
		}
		switch {
		case c.Offset > r.next:
			r.damaged("%d bytes are unreadable, with %d chunks", c.Offset-r.next, c.Seq-r.nextSeq)
		case c.Seq != r.nextSeq:
			r.damaged("%d chunks are missing", c.Seq-r.nextSeq)
		}
		r.Chunks = append(r.Chunks, c)
		r.next, r.nextSeq = c.end(), c.Seq+1
		r.Ended = r.Ended || c.Kind == KindEnd
	}
	if r.Ended && r.next < size {
		r.damaged("%d bytes follow the end of the trace", size-r.next)
		r.next = size
	}
	return nil
}

// Indexed is the length of the file up to the end of its last whole chunk.
func (r *Reader) Indexed() int64 { return r.next }

func (r *Reader) damaged(format string, args ...any) {
	r.Damage = append(r.Damage, &Damage{Offset: r.next, Problem: fmt.Sprintf(format, args...)})
}

// findChunk returns the first valid head at or after r.next.
func (r *Reader) findChunk(size int64) (Chunk, bool, error) {
	window := make([]byte, headSize)
	for at := r.next; at+headSize <= size; {
		window = window[:min(int64(len(window)), size-at)]
		if _, err := io.ReadFull(io.NewSectionReader(r.File, at, size-at), window); err != nil {
			return Chunk{}, false, fmt.Errorf("at byte %d: %w", at, err)
		}
		for i := 0; ; i++ {
			skip := bytes.Index(window[i:], []byte(marker))
			if skip < 0 {
				break
			}
			i += skip
			if c, ok := parseHead(window[i:], at+int64(i)); ok && c.Seq >= r.nextSeq {
				return c, true, nil
			}
		}
		at += int64(len(window) - headSize + 1)
		if len(window) < 1<<20 {
			window = make([]byte, 2*len(window))
		}
	}
	return Chunk{}, false, nil
}

// IsTrace reports whether a file begins as a trace of any version does.
func IsTrace(file io.ReaderAt) bool {
	var start [len(magic)]byte
	n, _ := file.ReadAt(start[:], 0)
	return string(start[:n]) == magic
}
