package drain

import (
	"math/rand/v2"
	"testing"
	"time"
)

// A 2.5 GHz counter, read with 30 ns of noise, against a system clock that NTP slews by 100 ppm now and then.
func TestTheLineFollowsTheSystemClockWithoutAJump(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c := &Clock{Counter: true}
	var tick uint64
	var system float64
	for elapsed := time.Duration(0); elapsed < time.Hour; {
		step := steerEvery + time.Duration(random.Int64N(int64(longestSleep)))
		slew := 100e-6 * float64(elapsed/time.Minute%2)
		elapsed, tick, system = elapsed+step, tick+uint64(step)*5/2, system+float64(step)*(1+slew)

		before := c.at(c.used)
		c.steer(point{tick, int64(system) + random.Int64N(60) - 30})
		if jump := c.at(c.used) - before; jump != 0 {
			t.Fatalf("at %s the line jumped by %d ns", elapsed, jump)
		}
		if off := c.at(tick) - int64(system); max(off, -off) > 3000 {
			t.Fatalf("at %s the line is %d ns off", elapsed, off)
		}
		c.used = tick
	}
}

func TestACounterThatRestartsKeepsItsRate(t *testing.T) {
	c := &Clock{Counter: true}
	c.steer(point{2e9, 1e9})
	c.used = 2e9
	c.steer(point{1000, 2e9})
	if got := c.at(3000); got != 2e9+1000 {
		t.Errorf("2000 ticks after the restart is %d ns, want 1000 ns later", got)
	}
}
