package fasttext

import "io"

// block is how much text is written at a time. Two of them stay in the cache.
const block = 128 << 10

// Stream writes one block of text in the background while the next is made.
type Stream struct {
	// Text is what has not been handed over yet. Append to it, then call Spill.
	Text []byte

	out     io.Writer
	spare   []byte
	written chan error
	writing bool
	err     error
}

// NewStream begins a stream. It must end with Flush.
func NewStream(out io.Writer) *Stream { return &Stream{out: out, written: make(chan error, 1)} }

// Spill starts writing the text if there is a block of it. It returns the first error so far.
func (s *Stream) Spill() error {
	if len(s.Text) >= block {
		s.start()
	}
	return s.err
}

// Flush writes all the text, and waits for that.
func (s *Stream) Flush() error {
	s.start()
	s.wait()
	return s.err
}

func (s *Stream) start() {
	s.wait()
	text := s.Text
	s.Text, s.spare = s.spare[:0], text
	s.writing = s.err == nil && len(text) > 0
	if s.writing {
		go func() {
			_, err := s.out.Write(text)
			s.written <- err
		}()
	}
}

func (s *Stream) wait() {
	if s.writing {
		s.err = <-s.written
		s.writing = false
	}
}
