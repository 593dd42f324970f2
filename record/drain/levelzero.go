package drain

import (
	"fmt"
	"math"

	"ptitrace/format"
)

// Level Zero stamps are counts of a device timer that wraps, and only for a command's
// start and end. This file makes host times of them. docs/level-zero.md has the method.

// timer is a device's counter.
type timer struct {
	nsPerTick float64
	// Kernel stamps and clock readings may differ in width. sharedBits is the lesser.
	stampBits, sharedBits uint64
}

// newTimer takes the resolution in either unit: nanoseconds per tick before version 1.2,
// ticks per second since. Their ranges are far apart, which is surer than the version.
func newTimer(resolution, clockBits, stampBits uint64) timer {
	width := func(bits uint64) uint64 {
		if bits == 0 || bits > 64 {
			return 64
		}
		return bits
	}
	t := timer{float64(resolution), width(stampBits), min(width(stampBits), width(clockBits))}
	if resolution > 30_000 {
		t.nsPerTick = 1e9 / float64(resolution)
	}
	return t
}

// between counts the ticks from one reading to another. The counter may have wrapped
// any number of times, so of the possible counts it returns the one that is nearest to about.
func (t timer) between(from, to uint64, about float64) float64 {
	guess := int64(about)
	unused := 64 - t.sharedBits
	return float64(guess + int64((to-from-uint64(guess))<<unused)>>unused)
}

// anchor is the host's clock and the device's at one moment.
type anchor struct {
	host  int64
	ticks uint64
	known bool
}

// rawStamps is what the shim reads for a command, with an anchor from about
// when it was submitted and another from about when it was seen to have ended.
type rawStamps struct {
	timer
	device        uint32
	start, end    uint64
	first, second anchor
}

// zeStampsValues is the number of values of a TopicZeStamps.
const zeStampsValues = 14

// slack is how far outside the host's bounds a command may seem to lie, for the anchors' errors.
const slack = 500_000

// locate returns the earliest time at which a command that was submitted at submit can
// have started, by the anchors, and whether it would then have ended by seen.
func (s *rawStamps) locate(first, second anchor, submit, seen, duration int64) (start int64, possible bool) {
	// Between two anchors the timer's true rate is known, drift and all.
	rate := s.nsPerTick
	if passed := float64(second.host - first.host); second.known && passed > 10*slack {
		measured := passed / s.between(first.ticks, second.ticks, passed/rate)
		if math.Abs(measured/rate-1) < 0.02 {
			rate = measured
		}
	}
	// A start is in the turn of the counter that begins just before the submission.
	// With so many bits that it never turns, it is simply the nearest.
	turn := math.Ldexp(rate, int(min(s.sharedBits, 56)))
	middle := float64(submit-first.host) - min(slack, turn/4) + turn/2
	start = first.host + int64(s.between(first.ticks, s.start, middle/rate)*rate)
	allowed := slack + (seen-submit)/50
	return start, first.known && start >= submit-slack && start <= seen+allowed-duration
}

// placer gives Level Zero commands their times.
type placer struct {
	out *output
	// agreed holds the devices whose clock has once accounted for a command's stamps.
	agreed map[uint32]bool
	// guessed stands in for the anchors of the others.
	guessed map[uint32]anchor
}

func newPlacer(out *output) placer {
	return placer{out: out, agreed: map[uint32]bool{}, guessed: map[uint32]anchor{}}
}

// place fills in the stamps of c. On entry, c.Queued is the time at which the command was
// appended to its list, if a later call submitted the list. Otherwise it is 0.
func (p *placer) place(c *format.Command, s *rawStamps) {
	ticks := (s.end - s.start) << (64 - s.stampBits) >> (64 - s.stampBits)
	length := float64(ticks) * s.nsPerTick
	passed := float64(c.Seen - c.Enqueue)
	appended := c.Queued
	c.Queued = 0
	switch {
	case s.nsPerTick == 0 || s.start == 0 && s.end == 0 || length > passed*1.02+slack:
		c.Outcome = format.NoStamps
		return
	case length+math.Ldexp(s.nsPerTick, int(s.stampBits)) <= passed:
		c.Outcome = format.Wrapped
		return
	}
	duration := int64(math.Round(length))
	start, possible := s.locate(s.first, s.second, c.Enqueue, c.Seen, duration)
	switch {
	case possible:
		p.agreed[s.device] = true
	case p.agreed[s.device] && s.first.known:
		c.Outcome = format.NoStamps // the stamps are from some other time that the event was signalled
		return
	default:
		start = p.guess(c, s, duration)
	}
	c.Flags |= format.HostClock
	c.Queued = c.Enqueue
	c.Submit = c.Enqueue
	if appended != 0 {
		c.Queued = min(appended, c.Submit)
	}
	c.Start = max(min(start, c.Seen-duration), c.Submit)
	c.End = c.Start + duration
}

// guess places a command as though some earlier one had started when it was submitted.
func (p *placer) guess(c *format.Command, s *rawStamps, duration int64) int64 {
	last := p.guessed[s.device]
	if !last.known {
		p.out.note(format.Note{Text: "a Level Zero device gave no clock that matches its stamps: " +
			"its commands' durations are the driver's, but when they started is an estimate"})
	}
	start, possible := s.locate(last, anchor{}, c.Enqueue, c.Seen, duration)
	if !possible || start < c.Enqueue {
		start = c.Enqueue
		p.guessed[s.device] = anchor{c.Enqueue, s.start, true}
	}
	return start
}

// stampedByTimer reads a TopicZeStamps.
func (j *joiner) stampedByTimer(t *thread, v []uint64, clock line) {
	j.mu.Lock()
	defer j.mu.Unlock()
	anchorAt := func(v []uint64) anchor { return anchor{clock.at(v[0]) - int64(v[1]), v[2], v[0] != 0} }
	c := j.half(t, int64(v[0]))
	c.Outcome = format.Stamped
	c.Seen = clock.at(v[1])
	c.byTimer = true
	if v[2] != 0 {
		c.Queued = clock.at(v[2])
	}
	c.raw = rawStamps{
		timer:  newTimer(v[6], v[7]>>8, v[7]&0xff),
		device: uint32(v[5]),
		start:  v[3],
		end:    v[4],
		first:  anchorAt(v[8:]),
		second: anchorAt(v[11:]),
	}
	c.stamped = true
	if c.enqueued {
		j.add(c)
	}
}

// levelZeroDevice words what a TopicZeDevice gives as numbers.
func levelZeroDevice(d format.Device, vendor, api, driver uint64) format.Device {
	d.Resolution = uint64(math.Ceil(newTimer(d.Resolution, 0, 0).nsPerTick))
	d.Platform = "Level Zero"
	d.Vendor = fmt.Sprintf("vendor %#04x", vendor)
	d.Version = fmt.Sprintf("Level Zero %d.%d", api>>16, api&0xffff)
	d.Driver = fmt.Sprintf("%#x", driver)
	if vendor == 0x8086 {
		d.Vendor = "Intel(R) Corporation"
		d.Driver = fmt.Sprintf("%d.%d.%d", driver>>24, driver>>16&0xff, driver&0xffff)
	}
	return d
}
