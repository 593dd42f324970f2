// Package explain says where a run's wall time went, what its waits were for,
// and what to fix. docs/explain.md defines each state and rule.
//
// One reading serves nearly all of it. Workers boil chunks down to steps and commands in
// parallel (extract.go); in their turns they walk through these in time order
// (pass.go), as far as no later chunk can reach back. The rules then judge the sums.
// Only repeated uploads (accesses.go, uploads.go) and leaks take readings of their own.
package explain

import (
	"fmt"
	"slices"

	"ptitrace/analyze"
	"ptitrace/analyze/sample"
	"ptitrace/analyze/scan"
	"ptitrace/analyze/words"
)

// Options let another analysis share the reading.
type Options struct {
	// Also makes a further consumer for each worker. Its batches have all
	// columns of commands but their IDs, and the times, threads, functions and
	// statuses of calls, with CallColumns. Only --until, --process and --rank have been applied.
	Also        func() scan.Consumer
	CallColumns scan.Columns
	// InFlight is told when untimed commands may have been running on a queue, and
	// Gap when a trace was not collected. One goroutine at a time calls them.
	InFlight func(queue uint32, from, to int64)
	Gap      func(t *analyze.Trace, from, to int64)
}

// Explanation is the result. Its JSON is a contract with users' scripts.
type Explanation struct {
	Complete bool `json:"complete"`
	// Notes are the run's, and then Remarks.
	Notes []string `json:"notes"`
	// WallNS is the sum of the Breakdown: the durations of all traces, within the filter.
	WallNS    int64      `json:"wall_ns"`
	Breakdown []Share    `json:"breakdown"`
	Devices   []Device   `json:"devices"`
	Waits     []Wait     `json:"waits"`
	Findings  []Finding  `json:"findings"`
	BuildLogs []BuildLog `json:"build_logs"`

	// Remarks say what qualifies the result.
	Remarks []string `json:"-"`
	// Profile has only what was timed: the estimates of the Breakdown lie within its Untimed.
	Profile Profile      `json:"-"`
	Run     *analyze.Run `json:"-"`
}

// Share is the wall time of one state.
type Share struct {
	State State  `json:"-"`
	Key   string `json:"state"`
	Title string `json:"title"`
	// The times add up to WallNS, and the percentages, which have one decimal, to 100.
	TimeNS  int64   `json:"time_ns"`
	Percent float64 `json:"percent"`
	// Estimated is set under --device-sample. ErrorNS is then half of the 95%
	// interval, or nil if the sample is too small to give one.
	Estimated bool   `json:"estimated,omitempty"`
	ErrorNS   *int64 `json:"error_ns,omitempty"`
}

// Time gives the time for people, with its error if it has one.
func (s *Share) Time() string {
	e := sample.Estimate{TotalNS: s.TimeNS}
	if s.ErrorNS != nil {
		e.ErrorNS = max(1, *s.ErrorNS)
	} else if s.Estimated {
		e.ErrorNS = sample.Unbounded
	}
	return e.String()
}

// Device is the time in which one process had timed commands running on one device.
type Device struct {
	Name   string `json:"name"`
	Rank   int    `json:"rank"`
	PID    int    `json:"pid"`
	BusyNS int64  `json:"busy_ns"`
}

// Build reads the run, under its filter.
func Build(run *analyze.Run, opt Options) (*Explanation, error) {
	// Damage must be known beforehand, or lost commands would be taken for idle time.
	run.Verify()
	p := newPass(run, opt)
	if err := p.read(); err != nil {
		return nil, err
	}
	e := &Explanation{Profile: p.profile, Run: run, Waits: p.waits(), Devices: []Device{}, BuildLogs: []BuildLog{}}
	var states [States]int64
	for _, bin := range p.profile.Bins {
		for state, ns := range bin {
			states[state], e.WallNS = states[state]+ns, e.WallNS+ns
		}
	}
	e.share(states, p)
	for i, d := range p.devices {
		if process := &run.Processes[run.Devices[i].Process]; d.busy > 0 {
			e.Devices = append(e.Devices, Device{run.Devices[i].Name, process.Rank, process.PID, d.busy})
		}
	}
	e.qualify(states)
	if n := p.unreturned.Load(); n > 0 {
		e.remark("%s never returned; such a call counts until its trace ends, and ptian report names it", words.Counted(n, "call"))
	}

	failed, err := e.apiErrors(p.failing)
	if err != nil {
		return nil, err
	}
	leaked, err := e.leaks()
	if err != nil {
		return nil, err
	}
	slow, err := p.slownesses(e.WallNS, states)
	if err != nil {
		return nil, err
	}
	if p.uploadsUntil > 0 {
		e.remark("repeated uploads were looked for up to %s only; add --since to look further on", show(p.uploadsUntil))
	}
	e.Findings = rank(append(slow, failed, leaked))
	e.readBuildLogs(p.window)
	e.Complete, e.Notes = run.Complete(), append(run.Notes(), e.Remarks...)
	return e, nil
}

func (e *Explanation) remark(format string, args ...any) {
	e.Remarks = append(e.Remarks, fmt.Sprintf(format, args...))
}

// share makes the breakdown. The states that every run has are there even if they had no time.
func (e *Explanation) share(states [States]int64, p *pass) {
	estimates := p.estimate(&states)
	for state, ns := range states {
		s := Share{State: State(state), Key: stateNames[state].key, Title: stateNames[state].title, TimeNS: ns}
		if allHostOnly(e.Run) {
			s.Title = stateNames[state].hostOnly
		}
		if estimate, found := estimates[s.State]; found {
			if s.Estimated = true; estimate.ErrorNS != sample.Unbounded {
				s.ErrorNS = &estimate.ErrorNS
			}
		}
		if rare := s.State >= NotCollected && s.State <= Recorder; ns > 0 || !rare && s.Title != "" {
			e.Breakdown = append(e.Breakdown, s)
		}
	}
	// Each gets its whole thousandths, and those with the largest remainders get the rest.
	const whole = 1000
	parts, left := make([]float64, len(e.Breakdown)), whole
	for i, s := range e.Breakdown {
		parts[i] = whole * float64(s.TimeNS) / float64(max(1, e.WallNS))
		e.Breakdown[i].Percent, left = float64(int(parts[i])), left-int(parts[i])
		parts[i] -= e.Breakdown[i].Percent
	}
	for ; left > 0 && e.WallNS > 0; left-- {
		i := slices.Index(parts, slices.Max(parts))
		e.Breakdown[i].Percent, parts[i] = e.Breakdown[i].Percent+1, -1
	}
	for i := range e.Breakdown {
		e.Breakdown[i].Percent /= whole / 100
	}
}

// estimate moves the likely time of the commands that were not sampled out of
// Untimed. It returns, for each state that this changed, by how much.
func (p *pass) estimate(states *[States]int64) map[State]sample.Estimate {
	moved := map[State]sample.Estimate{}
	for i := range p.operations {
		if op := &p.operations[i]; op.skipped {
			skipped := op.estimator.Total()
			skipped.TotalNS -= op.countedTime
			moved[op.state] = moved[op.state].Plus(skipped)
		}
	}
	if len(moved) == 0 {
		return moved
	}
	// Commands that overlapped add up to more than the time in which they were in flight.
	all, room := moved[Kernels].Plus(moved[Transfers]), states[Untimed]
	for state, estimate := range moved {
		if all.TotalNS > room {
			estimate.TotalNS = scale(estimate.TotalNS, room, all.TotalNS)
		}
		ns := min(estimate.TotalNS, states[Untimed])
		states[state], states[Untimed] = states[state]+ns, states[Untimed]-ns
	}
	moved[Untimed] = all
	return moved
}

// qualify says what a reader must know to take the breakdown rightly.
func (e *Explanation) qualify(states [States]int64) {
	run := e.Run
	switch {
	case allHostOnly(e.Run):
		e.remark("recorded with --host-only: what the device did is not known, and the rules on commands cannot apply")
	case slices.ContainsFunc(run.Traces, isHostOnly):
		e.remark("some traces were recorded with --host-only: their time counts as not collected")
	}
	if slices.ContainsFunc(e.Breakdown, func(s Share) bool { return s.Estimated }) {
		e.remark("recorded with --device-sample: device times are estimates, with a 95%% error bound; " +
			"time in which untimed commands were in flight is never counted as idle")
	} else if states[Untimed] > 0 {
		e.remark("some commands have no times, so the device may have been busy while they were in flight; ptian report says why")
	}
	if n := len(run.Traces); n > 1 {
		e.remark("times and costs are summed over %s", words.Counted(n, "trace"))
	}
	if run.Filter.Kernel != nil || run.Filter.Function != nil {
		e.remark("--kernel and --function choose waits and findings; the breakdown covers every command and call")
	}
}
