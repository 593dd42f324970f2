//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"ptitrace/internal/testenv"
)

var (
	firstSeed = flag.Int("first-seed", 1, "the first seed of the random calls")
	seedCount = flag.Int("seeds", 0, "how many seeds of the random calls to run, if not the usual number")
)

// The seeds take these settings of ptirec's in turn.
var randomSettings = []string{
	"--host-only=false", "--host-only=false", "--conditional-collection", "--device-sample=4", "--host-only",
}

// testdata/random/random.h describes the program. To run seeds 100 to 299 on Intel's runtime:
//
//	PTITRACE_TEST_ALL=1 go test ./internal/e2e -run RandomCalls/intel -first-seed 100 -seeds 200
func TestRandomCallsAreAnsweredAsUntraced(t *testing.T) {
	sources, err := filepath.Glob("testdata/random/*.c")
	must(t, err)
	random := testenv.CC(t, sources[0], append(sources[1:], "-lOpenCL")...)
	count := len(randomSettings)
	if os.Getenv("PTITRACE_TEST_ALL") != "" {
		count *= 2
	}
	if *seedCount != 0 {
		count = *seedCount
	}
	testenv.On(t, []testenv.Runtime{testenv.PoCL, testenv.Intel}, func(t *testing.T, cmd testenv.Cmd) {
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			setting := randomSettings[seed%len(randomSettings)]
			t.Run(fmt.Sprint(seed, setting), func(t *testing.T) {
				plain := cmd.OK(t, random, strconv.Itoa(seed))
				traced := ptirec(t, cmd, "-q", "-o", "run.ptr", setting, random, strconv.Itoa(seed))
				if traced.Code != 0 {
					t.Fatalf("traced, the exit code is %d and the signal %d\n%s", traced.Code, traced.Signal, traced.Stderr)
				}
				expectSameLines(t, traced.Stdout, plain.Stdout)
				expectCalls(t, readReport(t, cmd), callsIn(traced.Stdout, setting == "--conditional-collection"))
			})
		}
	})
}

// expectSameLines stops at the first difference, and shows the lines that led to it.
func expectSameLines(t *testing.T, traced, plain string) {
	t.Helper()
	got := strings.Split(traced, "\n")
	want := strings.Split(plain, "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			before := strings.Join(want[max(0, i-8):i], "\n")
			t.Fatalf("line %d differs, after\n%s\nuntraced: %s\ntraced:   %s", i+1, before, want[i], got[i])
		}
	}
	expect(t, "lines", len(got), len(want))
}

// callsIn counts, by function, the calls of a transcript that the recorder should have seen.
func callsIn(transcript string, conditional bool) map[string]int64 {
	calls := map[string]int64{}
	collecting := true
	for line := range strings.SplitSeq(transcript, "\n") {
		word, _, _ := strings.Cut(line, " ")
		if state, found := strings.CutPrefix(word, "PTI_ENABLE_COLLECTION="); found && conditional {
			collecting = state == "1"
		}
		if collecting && strings.HasPrefix(word, "cl") {
			calls[word]++
		}
	}
	return calls
}

func expectCalls(t *testing.T, r report, want map[string]int64) {
	t.Helper()
	expect(t, "complete", r.Complete, true)
	for function, calls := range want {
		expect(t, function, r.API.named(function).Calls, calls)
	}
	for _, row := range r.API {
		if want[row.Name] == 0 {
			t.Errorf("the trace has %d calls of %s, and the program made none", row.Calls, row.Name)
		}
	}
}
