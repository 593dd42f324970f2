package instrument

import (
	"encoding/binary"
	"math/bits"
)

// Layout says how the work-items of a launch leave their counts in the buffer.
type Layout interface {
	// size is the buffer's, in bytes.
	size(counters int, workItems uint64) uint64
	// total is one counter's sum over all work-items.
	total(buffer []byte, counter int) uint64
}

// Stripes is the layout for any kernel. Work-items add to 64-bit counters
// atomically, and each counter has several copies, so that work-items that end
// together do not fight for one word.
type Stripes struct {
	Copies int
	// CopyStep and CounterStep are distances in 64-bit words.
	CopyStep, CounterStep int
}

func (s Stripes) size(counters int, _ uint64) uint64 {
	return uint64(8 * ((s.Copies-1)*s.CopyStep + max(counters-1, 0)*s.CounterStep + 1))
}

func (s Stripes) total(buffer []byte, counter int) (sum uint64) {
	for i := range s.Copies {
		sum += binary.LittleEndian.Uint64(buffer[8*(i*s.CopyStep+counter*s.CounterStep):])
	}
	return sum
}

// Bits is the layout for a kernel without loops, whose counters stay at 0 or 1.
// Each work-item stores them as the bits of an integer of its own. Those are
// the kernels that a CPU runtime vectorises, which an atomic would prevent.
type Bits struct {
	Width int // 8, 16, 32 or 64
}

// maxBitsSize is the largest buffer that every OpenCL 1.2 device must allow.
const maxBitsSize = 128 << 20

// BitsFor returns that layout, if it serves a plan in launches of up to workItems.
func BitsFor(p *Plan, workItems uint64) (_ Bits, ok bool) {
	n := len(p.Counters)
	if n == 0 || n > 64 || p.repeats() {
		return Bits{}, false
	}
	b := Bits{max(8, 1<<bits.Len(uint(n-1)))}
	return b, workItems <= maxBitsSize/uint64(b.Width/8)
}

func (b Bits) size(_ int, workItems uint64) uint64 {
	return 8 * (workItems/uint64(64/b.Width) + 1)
}

func (b Bits) total(buffer []byte, counter int) (sum uint64) {
	var mask uint64
	for bit := counter; bit < 64; bit += b.Width {
		mask |= 1 << bit
	}
	for ; len(buffer) >= 8; buffer = buffer[8:] {
		sum += uint64(bits.OnesCount64(binary.LittleEndian.Uint64(buffer) & mask))
	}
	return sum
}
