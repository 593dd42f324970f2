package explain

import (
	"cmp"
	"iter"
	"slices"

	"ptitrace/analyze/words"
)

// Basis says how a cost was arrived at.
type Basis string

// The bases.
const (
	Measured  Basis = "measured"
	Estimated Basis = "estimated"
	// AtLeast is measured, and leaves out a part that a trace cannot show.
	AtLeast Basis = "at-least"
	// NoTime is for a fault that costs something else.
	NoTime Basis = "none"
)

// Finding is what one rule found.
type Finding struct {
	Rule string `json:"rule"`
	// Subject is the costliest one of the evidence.
	Subject string `json:"subject"`
	CostNS  int64  `json:"cost_ns"`
	Basis   Basis  `json:"cost_basis"`
	Message string `json:"message"`
	// Evidence has the costliest subjects, and Omitted counts the others.
	Evidence []Evidence `json:"evidence"`
	Omitted  int        `json:"evidence_omitted,omitempty"`
	Fix      string     `json:"fix"`
}

// Evidence is the part of a finding that concerns one kernel, program or function.
type Evidence struct {
	Subject string `json:"subject"`
	CostNS  int64  `json:"cost_ns"`
	Text    string `json:"text"`
}

const mostEvidence = 5

func show(ns int64) string { return words.Nanoseconds.Show(ns) }

func (f *Finding) add(subject string, cost int64, text string) {
	f.CostNS, f.Evidence = f.CostNS+cost, append(f.Evidence, Evidence{subject, cost, text})
}

// given returns the finding if the condition holds, and else an empty one.
func (f *Finding) given(condition bool) Finding {
	if condition {
		return *f
	}
	return Finding{}
}

// Cost gives the cost for people, marked if it is not simply measured.
func (f *Finding) Cost() string {
	switch f.Basis {
	case Estimated:
		return "about " + show(f.CostNS) + ", estimated"
	case AtLeast:
		return "at least " + show(f.CostNS)
	case NoTime:
		return ""
	default:
		return show(f.CostNS)
	}
}

// wanted yields the operations of one kind that ran and pass the filters.
func (p *pass) wanted(state State) iter.Seq2[uint32, *operation] {
	return func(yield func(uint32, *operation) bool) {
		for i := range p.operations {
			if op := &p.operations[i]; op.state == state && op.wanted && op.count > 0 && !yield(uint32(i), op) {
				return
			}
		}
	}
}

// A cost is worth a finding from a millisecond and these shares on: of the wall
// time, and for what happens in a loop also of the time that the loop took.
const (
	leastCost      = 1_000_000
	leastOfWall    = 0.01
	leastOfActive  = 0.05
	leastStartCost = 10 * leastCost
	// unseenFactor is how many times a cost that is only a lower bound is taken to weigh.
	unseenFactor = 5
)

// slownesses applies the rules that are about time.
func (p *pass) slownesses(wall int64, states [States]int64) (found []Finding, err error) {
	keep := func(f Finding, least float64) {
		weight := float64(f.CostNS)
		if f.Basis == AtLeast {
			weight *= unseenFactor
		}
		if weight >= least {
			found = append(found, f)
		}
	}
	collected := wall - states[NotCollected] - states[Recorder]
	first := p.firstLaunch()
	// An empty kernel cache makes builds slow too, and they must not hide the first launches.
	keep(first, max(leastStartCost, leastOfActive*float64(collected-states[Building])))
	keep(p.repeatedBuild(), max(leastCost, leastOfWall*float64(collected)))

	// Compiling must not hide what is wrong with the steady state, which a longer run would show.
	// Builds and first launches can overlap, but neither is the host's own code.
	steady := max(collected-states[Building]-first.CostNS, states[OwnCode])
	least := max(leastCost, leastOfWall*float64(steady), leastOfActive*float64(min(steady, p.active-first.CostNS)))
	for _, rule := range []func() Finding{
		p.launchBound, p.syncEveryLaunch, p.poorLocalSize, p.smallTransfers, p.allocationChurn,
	} {
		keep(rule(), least)
	}
	uploads, err := p.repeatedUpload(least)
	keep(uploads, least)
	return found, err
}

// rank drops the findings without evidence, and orders the others and their evidence by cost.
func rank(findings []Finding) []Finding {
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return len(f.Evidence) == 0 })
	for i := range findings {
		f := &findings[i]
		if f.Basis != NoTime {
			slices.SortFunc(f.Evidence, func(a, b Evidence) int {
				return cmp.Or(cmp.Compare(b.CostNS, a.CostNS), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Text, b.Text))
			})
		}
		f.Subject, f.Omitted = f.Evidence[0].Subject, max(0, len(f.Evidence)-mostEvidence)
		f.Evidence = slices.Clone(f.Evidence[:len(f.Evidence)-f.Omitted])
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.CostNS, a.CostNS) })
	return findings
}
