package explain

// State is what a moment of wall time was spent on. Where several hold, the first counts.
type State uint8

// The states. From Building on, no command was running or might have been.
const (
	Kernels State = iota
	Transfers
	NotCollected
	Untimed
	Recorder
	Building
	Waiting
	Calling
	OwnCode

	// States is the number of states.
	States
)

var stateNames = [States]struct{ key, title, hostOnly string }{
	Kernels:      {"kernels", "Device running kernels", ""},
	Transfers:    {"transfers", "Device transferring", ""},
	NotCollected: {"not_collected", "Not collected", "Not collected"},
	Untimed:      {"untimed", "Not known: untimed commands in flight", ""},
	Recorder:     {"recorder", "Held up by the recorder", "Held up by the recorder"},
	Building:     {"building", "Device idle, host building programs", "Host building programs"},
	Waiting:      {"waiting", "Device idle, host waiting for it", "Host waiting for the device"},
	Calling:      {"api_calls", "Device idle, host in other API calls", "Host in other API calls"},
	OwnCode:      {"own_code", "Device idle, host in its own code", "Host in its own code"},
}

// span is the time from from up to to.
type span struct{ from, to int64 }

// Profile is the breakdown over time: Bins[i] covers Step nanoseconds from Start + i*Step.
type Profile struct {
	Start, Step int64
	Bins        [][States]int64
}

// profileBins is about one for each pixel of a wide chart.
const profileBins = 1200

func newProfile(window span) Profile {
	length := max(1, window.to-window.from)
	step := (length-1)/profileBins + 1
	return Profile{window.from, step, make([][States]int64, (length-1)/step+1)}
}

// piece is free time within one bin of the profile.
type piece struct {
	span
	bin int64
}

// sweep shares one trace's time out among the states, a window at a time. Each
// state takes what it covers of the time that the states before it left.
type sweep struct {
	profile *Profile
	// left is the time that is yet to be shared out.
	left span
	// reach is, for each state, the latest end of its spans in earlier windows.
	reach      [OwnCode]int64
	free, rest []piece
}

// advance takes, for each state, the spans that begin before the horizon, in order. They may overlap.
func (s *sweep) advance(horizon int64, layers *[OwnCode]spans) {
	s.free = s.free[:0]
	for p, to := s.profile, min(horizon, s.left.to); s.left.from < to; {
		bin := (s.left.from - p.Start) / p.Step
		end := min(to, p.Start+(bin+1)*p.Step)
		s.free, s.left.from = append(s.free, piece{span{s.left.from, end}, bin}), end
	}
	for state := range Calling {
		if layer := layers[state]; len(layer.Times) > 0 || len(s.free) > 0 && s.reach[state] > s.free[0].from {
			s.subtract(state, layer)
		}
	}
	s.divide(layers[Calling])
}

// subtract gives a state its part of the free time.
func (s *sweep) subtract(state State, layer spans) {
	starts, ends := layer.Times, layer.Items[:len(layer.Times)]
	rest, reach, next := s.rest[:0], s.reach[state], 0
	for _, free := range s.free {
		at, left := max(free.from, reach), int64(0)
		for ; next < len(starts) && starts[next] < free.to; next++ {
			if starts[next] > at {
				rest, left = append(rest, piece{span{at, starts[next]}, free.bin}), left+starts[next]-at
			}
			reach = max(reach, ends[next])
			at = max(at, reach)
		}
		if at < free.to {
			rest, left = append(rest, piece{span{at, free.to}, free.bin}), left+free.to-at
		}
		s.profile.Bins[free.bin][state] += free.to - free.from - left
	}
	s.free, s.rest, s.reach[state] = rest, s.free, latest(reach, ends[next:])
}

// divide shares the time that is still free between the calls and the program's own code. It is
// subtract for the last state, whose spans are by far the most and which need leave no pieces.
func (s *sweep) divide(calls spans) {
	reach, next := s.reach[Calling], 0
	for _, free := range s.free {
		var own int64
		own, reach, next = uncovered(free.span, calls.Times, calls.Items, reach, next)
		bin := &s.profile.Bins[free.bin]
		bin[OwnCode], bin[Calling] = bin[OwnCode]+own, bin[Calling]+free.to-free.from-own
	}
	s.reach[Calling] = latest(reach, calls.Items[next:])
}

// uncovered returns how much of a span lies after reach and outside the spans from next on, and where these two then stand.
func uncovered(free span, starts, ends []int64, reach int64, next int) (left, _ int64, _ int) {
	ends = ends[:len(starts)]
	at := max(free.from, reach)
	for ; uint(next) < uint(len(starts)) && starts[next] < free.to; next++ {
		left, at = left+max(0, starts[next]-at), max(at, ends[next])
	}
	return left + max(0, free.to-at), at, next
}

func latest(reach int64, ends []int64) int64 {
	for _, end := range ends {
		reach = max(reach, end)
	}
	return reach
}
