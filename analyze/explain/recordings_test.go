package explain

import (
	"slices"
	"testing"

	"ptitrace/internal/testrun"
)

// Whether a fault is worth a finding depends on times, which a loaded machine changes. These tests
// therefore read recordings of the real programs, which testdata/record.sh makes.
func recording(t *testing.T, name string) *Explanation {
	t.Helper()
	return explained(t, testrun.Open(t, "testdata/"+name+".ptr"))
}

func (e *Explanation) finding(rule string) *Finding {
	if i := slices.IndexFunc(e.Findings, func(f Finding) bool { return f.Rule == rule }); i >= 0 {
		return &e.Findings[i]
	}
	return nil
}

func expectFinding(t *testing.T, e *Explanation, rule, subject string) {
	t.Helper()
	f := e.finding(rule)
	if f == nil || !slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Subject == subject }) {
		t.Errorf("want %s in %s, got %v", rule, subject, costs(e))
	}
}

func TestEachRecordedFaultIsFound(t *testing.T) {
	for rule, subject := range map[string]string{
		"first-launch": "twice", "repeated-build": "add, twice", "launch-bound": "add", "sync-every-launch": "add",
		"poor-local-size": "twice", "small-transfers": "clEnqueueWriteBuffer",
		"repeated-upload": "clEnqueueWriteBuffer", "allocation-churn": "clCreateBuffer",
	} {
		t.Run(rule, func(t *testing.T) { expectFinding(t, recording(t, rule), rule, subject) })
	}
}

func TestAFullKernelCacheGivesNoFinding(t *testing.T) {
	equal(t, map[string]int64{}, costs(recording(t, "first-launch-cached")))
}

func TestASampledRunGetsTheSameFinding(t *testing.T) {
	e := recording(t, "small-transfers-sampled")
	transfers := e.Breakdown[Transfers]
	f := e.finding("small-transfers")
	if f == nil || f.Basis != Estimated || !transfers.Estimated || transfers.ErrorNS == nil {
		t.Errorf("got %+v and %+v", transfers, e.Findings)
	}
}

func TestRecordedLevelZeroFaultsAreFound(t *testing.T) {
	e := recording(t, "level-zero")
	expectFinding(t, e, "sync-every-launch", "one")
	expectFinding(t, e, "repeated-upload", "zeCommandListAppendMemoryCopy")
	// The program waits for 60 kernels of a millisecond each.
	waits := waited(e)
	if waits["zeEventHostSynchronize one"] < 30*ms ||
		waits["zeEventHostSynchronize zeCommandListAppendMemoryCopy"] == 0 {
		t.Errorf("the waits are %v", waits)
	}
}
