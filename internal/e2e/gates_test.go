//go:build linux

package e2e

import (
	"strconv"
	"testing"

	"ptitrace/internal/testenv"
)

func TestThreadsThatShareAQueueAreCleanUnderSanitizers(t *testing.T) {
	testenv.Heavy(t)
	gates := testenv.CC(t, "testdata/gates.c", append(sanitize, "-lOpenCL")...)
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		cmd = withSanitizedShim(t, cmd)

		const threads, rounds = 32, 100
		r := recordUnchanged(t, cmd, gates, strconv.Itoa(rounds))
		r.expectLaunches(t, "tick", 2*threads*rounds)
		expect(t, "releases, in callbacks too", r.API.named("clReleaseEvent").Calls, 2*threads*rounds)
	})
}
