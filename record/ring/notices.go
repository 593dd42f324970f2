package ring

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"
)

const maxNotices, maxUnknowns = 64, 128

// notice and unknown are the structs of those names in layout.h.
type notice struct {
	state                 atomic.Uint32
	number, kind, process uint32
	pid, other, status    int32
	text                  [228]byte
}

type unknown struct {
	calls atomic.Uint64
	named atomic.Uint32
	name  [116]byte
}

// Notice is a message from a process that may have no ring. layout.h says what each kind holds.
type Notice struct {
	Kind, Process      uint32
	PID, Other, Status int
	Text               string
}

// Notices takes the notices that have been sent, oldest first.
func (r *Region) Notices() []Notice {
	// A notice that is sent during this search waits for the next call. Otherwise it could
	// overtake an earlier notice, which was put in a place that the search had already passed.
	sent := r.control.noticesSent.Load()
	age := func(n *notice) int { return int(int32(sent - n.number)) }
	var open []*notice
	for i := range r.control.notices {
		if n := &r.control.notices[i]; n.state.Load() == slotOpen && age(n) >= 0 {
			open = append(open, n)
		}
	}
	slices.SortFunc(open, func(a, b *notice) int { return age(b) - age(a) })

	var taken []Notice
	for _, n := range open {
		taken = append(taken, Notice{n.kind, n.process, int(n.pid), int(n.other), int(n.status), textOf(n.text[:])})
		n.state.Store(slotFree)
	}
	return taken
}

// LostNotices counts the notices for which there was no room.
func (r *Region) LostNotices() int { return int(r.control.lostNotices.Load()) }

// UnknownCalls counts the calls of each function that the API table lacks.
func (r *Region) UnknownCalls() map[string]uint64 {
	calls := map[string]uint64{}
	for i := range min(r.control.unknownsUsed.Load(), maxUnknowns) {
		if u := &r.control.unknowns[i]; u.named.Load() != 0 && u.calls.Load() > 0 {
			calls[textOf(u.name[:])] += u.calls.Load()
		}
	}
	return calls
}

// TooManyUnknowns reports whether there were more such functions than counters.
func (r *Region) TooManyUnknowns() bool { return r.control.unknownsUsed.Load() > maxUnknowns }

func textOf(room []byte) string {
	text, _, _ := bytes.Cut(room, []byte{0})
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
