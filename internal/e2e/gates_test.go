//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"ptitrace/internal/testenv"
	"ptitrace/record/shim"
)

func TestThreadsThatShareAQueueAreCleanUnderSanitizers(t *testing.T) {
	testenv.Heavy(t)
	sanitize := []string{"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}
	library, err := shim.Compile(append(sanitize, "-O1")...)
	must(t, err)
	gates := testenv.CC(t, "testdata/gates.c", append(sanitize, "-lOpenCL")...)
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		// The first run puts the usual shim in the cache, where the sanitized one replaces it.
		cache := t.TempDir()
		cmd = cmd.With("XDG_CACHE_HOME="+cache, "ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0")
		cmd.OK(t, testenv.Ptirec(t), "true")
		cached, _ := filepath.Glob(filepath.Join(cache, "ptirec", "*.so"))
		must(t, os.WriteFile(cached[0], library, 0o700))

		const threads, rounds = 32, 100
		r := recordUnchanged(t, cmd, gates, strconv.Itoa(rounds))
		r.expectLaunches(t, "tick", 2*threads*rounds)
		expect(t, "releases, in callbacks too", r.API.named("clReleaseEvent").Calls, 2*threads*rounds)
	})
}
