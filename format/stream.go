package format

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// A stream is the integers of one column, coded as its rows come. Rows are never
// held as values: a chunk's streams fit the processor's cache, and its values would not.
type stream struct{ b []byte }

func (s *stream) put(v int64) {
	if uint64(v+32) < 160 {
		s.b = append(s.b, byte(v))
	} else {
		s.putWide(v)
	}
}

func (s *stream) putWide(v int64) {
	switch {
	case uint64(v) <= math.MaxUint8:
		s.b = append(s.b, uint8Lead, byte(v))
	case uint64(v) <= math.MaxUint16:
		s.b = append(s.b, uint16Lead, byte(v>>8), byte(v))
	case uint64(v) <= math.MaxUint32:
		s.b = append(s.b, uint32Lead, byte(v>>24), byte(v>>16), byte(v>>8), byte(v))
	case v > 0:
		s.b = msgp.AppendUint64(s.b, uint64(v))
	default:
		s.b = msgp.AppendInt64(s.b, v)
	}
}

func (s *stream) putCopies(v int64, n int) {
	from := len(s.b)
	s.put(v)
	for end := from + n*(len(s.b)-from); len(s.b) != end; {
		s.b = append(s.b, s.b[from:]...)
		s.b = s.b[:min(len(s.b), end)]
	}
}

// putAll takes eight small integers at a time.
func (s *stream) putAll(all []int64) {
	for len(all) > 0 {
		b := slices.Grow(s.b, len(all))
		for ; len(all) >= 8 && uint64(all[0]|all[1]|all[2]|all[3]|all[4]|all[5]|all[6]|all[7]) <= math.MaxInt8; all = all[8:] {
			b = b[:len(b)+8]
			binary.LittleEndian.PutUint64(b[len(b)-8:],
				uint64(all[0]|all[1]<<8|all[2]<<16|all[3]<<24|all[4]<<32|all[5]<<40|all[6]<<48|all[7]<<56))
		}
		s.b = b
		for _, v := range all[:min(8, len(all))] {
			s.put(v)
		}
		all = all[min(8, len(all)):]
	}
}

// deltaStream has the coding delta.
type deltaStream struct {
	stream
	last int64
}

func (s *deltaStream) step(v int64) (d int64) {
	d, s.last = v-s.last, v
	return d
}

// runStream has the coding runs. Its open run holds value, from row from on.
type runStream struct {
	value       int64
	from, count int
	stream
}

func (s *runStream) set(row int, v int64) {
	if v != s.value {
		s.turn(row, v)
	}
}

func (s *runStream) turn(row int, v int64) {
	if row > s.from {
		s.put(int64(row - s.from))
		s.put(s.value)
		s.count += 2
	}
	s.from, s.value = row, v
}

// idStream has the coding ids. Rows that it is not told of have none.
type idStream struct {
	deltaStream
	rows int
}

func (s *idStream) set(row int, id int64) {
	s.skipTo(row)
	d := s.step(id)
	if d >= 0 {
		d++ // keeps 0 free to mean "none"
	}
	s.put(d)
	s.rows++
}

func (s *idStream) skipTo(row int) {
	for ; s.rows < row; s.rows++ {
		s.b = append(s.b, 0)
	}
}

// The methods below make a chunk's part of a stream, and empty the stream.
// A column whose values are all 0 is left out.

func (e *encoder) array(name string, s *stream, count int) {
	e.raw = append(binary.BigEndian.AppendUint32(append(e.raw[:0], 0xdd), uint32(count)), s.b...)
	e.part(name, e.raw)
	s.b = s.b[:0]
}

func (e *encoder) plain(name string, s *stream) (written bool) { return e.against(name, s, false) }

// against is for the codings since and after, whose zeros stand for 0 only if the other column was left out.
func (e *encoder) against(name string, s *stream, otherWritten bool) (written bool) {
	if written = otherWritten || slices.ContainsFunc(s.b, func(b byte) bool { return b != 0 }); written {
		e.array(name, s, e.rows)
	}
	s.b = s.b[:0]
	return written
}

func (e *encoder) delta(name string, s *deltaStream) (written bool) {
	s.last = 0
	return e.plain(name, &s.stream)
}

func (e *encoder) runs(name string, s *runStream) {
	if s.count > 0 || s.value != 0 {
		s.turn(e.rows, 0)
		e.array(name, &s.stream, s.count)
	}
	s.from, s.count = 0, 0
}

func (e *encoder) ids(name string, s *idStream) {
	if s.rows > 0 {
		s.skipTo(e.rows)
		e.array(name, &s.stream, e.rows)
	}
	s.last, s.rows = 0, 0
}
