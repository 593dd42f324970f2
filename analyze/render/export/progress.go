package export

import (
	"ptitrace/analyze"
	"ptitrace/format"
)

// progress shows the scans of an export, one for each table and part, as one.
type progress struct {
	run           *analyze.Run
	show          func(done, total int64)
	before, total int64
}

// takeProgress takes over the run's progress report, which is silent until begin.
func takeProgress(run *analyze.Run) *progress {
	p := &progress{run: run, show: run.Progress, total: 1}
	for kind := format.KindCalls; kind <= format.KindMarks; kind++ {
		p.total += run.Rows(kind)
	}
	run.Progress = nil
	return p
}

func (p *progress) begin() {
	if p.show == nil {
		return
	}
	p.run.Progress = func(done, total int64) {
		p.show(min(p.before+done, p.total-1), p.total)
		if done == total {
			p.before += total
		}
	}
}

func (p *progress) end() {
	if p.run.Progress = p.show; p.show != nil {
		p.show(p.total, p.total)
	}
}
